/* A BERT-like encoder's weights, as kernels.py describes them to ctypes. */
#include <stdint.h>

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
    int32_t is_centred; /* whether a token's codes span its least to its greatest value, and not ± its largest */
    float epsilon;
    Norm first;
    const Layer *layers;
    const float *exit_gains; /* if set, the last states become gains * states + narrow(gelu(widen(states))) */
    Matrix exit_widen, exit_narrow;
    const float *tag_weights, *tag_biases;
} Transformer;
