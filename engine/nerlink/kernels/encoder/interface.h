/* A BERT-like encoder in int8. cffi reads this file too, so it has no directives. */

typedef struct {
    int32_t rows, columns;
    const int8_t *codes;
    const int32_t *sums; /* of each row's codes */
    const float *scales, *biases;
} Matrix;

typedef struct {
    const float *gains, *biases;
} Norm;

typedef struct {
    Matrix query, key, value, merge, widen, narrow;
    Norm after_attention, after_feed_forward;
} Layer;

typedef struct {
    int32_t layer_count, heads, tag_count;
    /* Whether to round as the meaning encoder's ONNX graph does, with codes around 0 and an exact GELU. */
    int32_t copies_graph;
    float epsilon;
    Norm first;
    const Layer *layers;
    const float *exit_gains; /* if set, the last states become gains * states + narrow(gelu(widen(states))) */
    const Matrix *exit_widen, *exit_narrow;
    const float *tag_weights, *tag_biases;
} Transformer;

/* Turns `rows` from each token's embedding into its state, and fills `tags` with logits. The windows lie end
 * to end, and none is empty. Returns 0 if there was no memory. */
typedef int32_t (*Encode)(
    const Transformer *model, const int32_t *lengths, int32_t windows, float *rows, float *tags
);

/* Each gives NULL on a CPU that lacks its instructions. */
Encode avx512_vnni_encoder(void);
Encode avx_vnni_encoder(void);
Encode avx2_encoder(void);
Encode arm_dot_encoder(void);
Encode portable_encoder(void);
