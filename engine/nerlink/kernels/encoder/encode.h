/* Runs a transformer over windows that lie end to end, with no padding between them. */
#include "attention.h"
#include "steps.h"

/* Windows are taken together up to about this many tokens, whose tensors still fit in a core's cache. */
#define PASS_TOKENS 512

typedef struct {
    const Transformer *model;
    const int32_t *lengths;
    int windows, groups, width;
    Floats *states, *attended, *rounded, *hidden, *scores;
    Head head, spare;
} Pass;

INLINE void round_groups(const Pass *pass, const Floats *values, int width, int groups) {
    for (int g = 0; g < groups; g++)
        round_group(
            values + g * width, width, !pass->model->copies_graph, rounded_at(pass->rounded, width, g)
        );
}

INLINE void normalize_groups(const Pass *pass, Floats *states, int groups, const Norm *norm) {
    for (int g = 0; g < groups; g++)
        normalize(states + g * pass->width, pass->width, norm, pass->model->epsilon);
}

/* Adds `matrix` times `values` to at most a tile of states. */
INLINE void add_product(
    const Pass *pass, const Matrix *matrix, const Floats *values, Floats *states, int groups
) {
    round_groups(pass, values, matrix->columns, groups);
    project(matrix, 0, pass->width, pass->rounded, groups, (Output){states, 1, pass->width, ADD});
}

INLINE void fill_hidden(const Pass *pass, const Matrix *widen, const Floats *states, int groups) {
    const Ending ending = pass->model->copies_graph ? STORE_GELU : STORE_ROUGH_GELU;
    round_groups(pass, states, pass->width, groups);
    project(widen, 0, widen->rows, pass->rounded, groups, (Output){pass->hidden, 1, widen->rows, ending});
}

TARGET static void run_layer(const Pass *pass, const Layer *layer) {
    const Head *head = &pass->head;
    round_groups(pass, pass->states, pass->width, pass->groups);
    for (int row = 0; row < pass->width; row += head->width) {
        project(
            &layer->query, row, head->width, pass->rounded, pass->groups,
            (Output){head->queries, head->stride, 1, STORE}
        );
        project(
            &layer->key, row, head->width, pass->rounded, pass->groups,
            (Output){head->keys, head->stride, 1, STORE}
        );
        project(
            &layer->value, row, head->width, pass->rounded, pass->groups,
            (Output){head->values, head->stride, 1, STORE}
        );
        for (int window = 0, start = 0; window < pass->windows; start += pass->lengths[window++])
            attend(
                (Attention){
                    *head, start, pass->lengths[window], .scores = pass->scores, .out = pass->attended + row,
                    .out_width = pass->width
                },
                pass->spare
            );
    }
    for (int g = 0; g < pass->groups; g += TILE) {
        const int groups = tile_size(pass->groups - g);
        Floats *states = pass->states + g * pass->width;
        add_product(pass, &layer->merge, pass->attended + g * pass->width, states, groups);
        normalize_groups(pass, states, groups, &layer->after_attention);
        fill_hidden(pass, &layer->widen, states, groups);
        add_product(pass, &layer->narrow, pass->hidden, states, groups);
        normalize_groups(pass, states, groups, &layer->after_feed_forward);
    }
}

TARGET static void run_exit(const Pass *pass) {
    const Transformer *model = pass->model;
    for (int g = 0; g < pass->groups; g += TILE) {
        const int groups = tile_size(pass->groups - g);
        Floats *states = pass->states + g * pass->width;
        fill_hidden(pass, model->exit_widen, states, groups);
        for (int i = 0; i < groups; i++)
            for (int c = 0; c < pass->width; c++) states[i * pass->width + c] *= model->exit_gains[c];
        add_product(pass, model->exit_narrow, pass->hidden, states, groups);
    }
}

TARGET static void run_pass(const Pass *pass, int tokens, float *rows, float *tags) {
    const Transformer *model = pass->model;
    const ptrdiff_t width = pass->width;
    const size_t last = (pass->groups - 1) * width;
    memset(pass->states + last, 0, width * sizeof(Floats));
    memset(pass->attended + last, 0, width * sizeof(Floats));
    for (int token = 0; token < tokens; token++)
        for (int c = 0; c < width; c++)
            pass->states[token / LANES * width + c][token % LANES] = rows[token * width + c];
    normalize_groups(pass, pass->states, pass->groups, &model->first);
    for (int layer = 0; layer < model->layer_count; layer++) run_layer(pass, &model->layers[layer]);
    if (model->exit_gains) run_exit(pass);
    for (int token = 0; token < tokens; token++)
        for (int c = 0; c < width; c++)
            rows[token * width + c] = pass->states[token / LANES * width + c][token % LANES];
    for (int g = 0; g < pass->groups; g++)
        for (int tag = 0; tag < model->tag_count; tag++) {
            Floats sum = splat(model->tag_biases[tag]);
            for (int c = 0; c < width; c++)
                sum = multiply_add(
                    pass->states[g * width + c], splat(model->tag_weights[tag * width + c]), sum
                );
            for (int token = g * LANES; token < tokens && token < (g + 1) * LANES; token++)
                tags[token * model->tag_count + tag] = sum[token % LANES];
        }
}

TARGET static int32_t encode(
    const Transformer *model, const int32_t *lengths, int32_t windows, float *rows, float *tags
) {
    const int width = model->layers->query.rows, head_width = width / model->heads;
    const int hidden = model->layers->widen.rows > width ? model->layers->widen.rows : width;
    int longest = 0;
    for (int window = 0; window < windows; window++)
        longest = lengths[window] > longest ? lengths[window] : longest;
    /* `attend` reads up to ROWS keys past the last. */
    const size_t most = ((longest > PASS_TOKENS ? longest : PASS_TOKENS) + ROWS) / LANES + 2;
    Pass pass = {.model = model, .width = width, .head.width = head_width, .spare.width = head_width};
    const struct {
        Floats **place;
        size_t size;
    } parts[] = {
        {&pass.head.queries, most * head_width},
        {&pass.head.keys, most * head_width},
        {&pass.head.values, most * head_width},
        {&pass.spare.queries, most * head_width},
        {&pass.spare.keys, most * head_width},
        {&pass.spare.values, most * head_width},
        {&pass.states, most * width},
        {&pass.attended, most * width},
        {&pass.hidden, TILE * hidden},
        {&pass.rounded, most * rounded_size(width) + TILE * rounded_size(hidden)},
        {&pass.scores, TILE * (longest + 2 * ROWS)},
    };
    size_t size = 1;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) size += parts[i].size;
    /* Aligned here, because `aligned_alloc` leaves scraps that keep glibc from using the same block again. */
    char *memory = malloc(size * sizeof(Floats));
    if (!memory) return 0;
    Floats *next = (Floats *)(memory + -(uintptr_t)memory % sizeof(Floats));
    for (size_t i = 0; i < sizeof parts / sizeof *parts; next += parts[i++].size) *parts[i].place = next;
    memset(
        pass.head.keys, 0, most * head_width * sizeof(Floats)
    ); /* what is read past them must be no slow subnormal */

    for (int first = 0; first < windows; first += pass.windows) {
        int tokens = lengths[first];
        for (pass.windows = 1;
             first + pass.windows < windows && tokens + lengths[first + pass.windows] <= PASS_TOKENS;)
            tokens += lengths[first + pass.windows++];
        pass.lengths = lengths + first;
        pass.groups = (tokens + LANES - 1) / LANES;
        pass.head.stride = pass.spare.stride =
            pass.groups | 1; /* an even one would crowd a few of the cache's sets */
        run_pass(&pass, tokens, rows, tags);
        rows += (size_t)tokens * width, tags += (size_t)tokens * model->tag_count;
    }
    free(memory);
    return 1;
}
