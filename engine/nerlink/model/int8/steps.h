/* The steps of a layer. A tensor is stored group by group: channel c of group g is at [g * width + c]. */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "transformer.h"

/* A float below 2^22 plus this has the nearest integer in its low bits. */
#define ROUNDER 12582912.0f
#define LEAST_STEP (1e-6f / 127)
/* Smaller weights of attention change no sum, and their subnormal products are slow. */
#define LEAST_POWER -60
#define PREFETCH_BYTES 8192

/* Calls a function with its last argument as a constant, so that its sums stay in registers. */
#define WITH_COUNT(count, function, ...) \
    ((count) >= TILE ? function(__VA_ARGS__, TILE) : (count) == 1 ? function(__VA_ARGS__, 1) : function(__VA_ARGS__, 2))

/* A group in int8: a value is its token's centre + step * code. Each lane holds four channels' codes. */
typedef struct {
    Floats centre, step;
    Ints codes[];
} Rounded;

INLINE size_t rounded_size(int width) { return 2 + width / 4; }
INLINE Rounded *rounded_at(Floats *groups, int width, int group) { return (Rounded *)(groups + group * rounded_size(width)); }

INLINE Floats polynomial(Floats x, const float *terms, const int count) {
    Floats sum = splat(terms[0]);
    UNROLLED for (int i = 1; i < count; i++) sum = multiply_add(sum, x, splat(terms[i]));
    return sum;
}

/* 2^x for -126 < x <= 0, to float32's last digit. The terms are a least-squares fit from -1/2 to 1/2. */
INLINE Floats power_of_two(Floats x) {
    static const float terms[] = {0.00132669896f, 0.00967547904f, 0.0555074273f, 0.240221214f, 0.693146949f, 1.00000007f};
    Floats whole = x + ROUNDER;
    return (Floats)((Bits)polynomial(x - (whole - ROUNDER), terms, 6) + ((Bits)whole << 23));
}

/* x * Φ(x), within 2e-7. The terms fit log2 Φ(-x) from 0 to 5.5. */
INLINE Floats gelu(Floats x) {
    static const float terms[] = {3.02601813e-05f, -0.000742316019f, 0.00798435688f, -0.053248773f,
                                  -0.458905205f,   -1.15115329f,     -0.999998552f};
    Floats size = smaller(splat(5.5f), larger(x, -x));
    return multiply_add(-size, power_of_two(polynomial(size, terms, 7)), larger(splat(0), x));
}

TARGET static void normalize(Floats *group, int width, const Norm *norm, float epsilon) {
    Floats sums[4] = {0}, squares[4] = {0};
    for (int c = 0; c < width; c += 4) UNROLLED for (int i = 0; i < 4; i++) sums[i] += group[c + i];
    Floats mean = (sums[0] + sums[1] + sums[2] + sums[3]) / (float)width;
    for (int c = 0; c < width; c += 4)
        UNROLLED for (int i = 0; i < 4; i++) squares[i] = multiply_add(group[c + i] - mean, group[c + i] - mean, squares[i]);
    Floats scale = (squares[0] + squares[1] + squares[2] + squares[3]) / (float)width + epsilon;
    for (int lane = 0; lane < LANES; lane++) scale[lane] = 1 / sqrtf(scale[lane]);
    const float *gains = norm->gains, *biases = norm->biases;
    for (int c = 0; c < width; c++) group[c] = multiply_add((group[c] - mean) * scale, splat(gains[c]), splat(biases[c]));
}

TARGET static void round_group(const Floats *group, int width, int is_centred, Rounded *out) {
    Floats lows[4] = {0}, highs[4] = {0};
    for (int c = 0; c < width; c += 4)
        UNROLLED for (int i = 0; i < 4; i++) {
            lows[i] = smaller(lows[i], group[c + i]);
            highs[i] = larger(highs[i], group[c + i]);
        }
    Floats low = smaller(smaller(lows[0], lows[1]), smaller(lows[2], lows[3]));
    Floats high = larger(larger(highs[0], highs[1]), larger(highs[2], highs[3]));
    Floats centre = out->centre = is_centred ? (low + high) / 2 : splat(0);
    out->step = larger(high - centre, centre - low) / 127 + LEAST_STEP;
    Floats per_step = 1 / out->step;
    for (int c = 0; c < width; c += 4) {
        Bits codes = {0};
        UNROLLED for (int i = 0; i < 4; i++)
            codes |= ((Bits)multiply_add(group[c + i] - centre, per_step, splat(ROUNDER + CODE_OFFSET)) & 255) << 8 * i;
        out->codes[c / 4] = (Ints)codes;
    }
}

typedef enum { STORE, STORE_GELU, ADD } Ending;

/* Where a product goes: its row r of group g is at [r * row_step + g * group_step]. */
typedef struct {
    Floats *values;
    ptrdiff_t row_step, group_step;
    Ending ending;
} Output;

INLINE void project_tile(const Matrix *matrix, int first_row, int rows, Floats *inputs, Output out, const int count) {
    const ptrdiff_t width = matrix->columns;
    const Rounded *in[TILE];
    UNROLLED for (int g = 0; g < count; g++) in[g] = rounded_at(inputs, width, g);
    for (int row = first_row; row < first_row + rows; row += ROWS, out.values += ROWS * out.row_step) {
        const int8_t *codes = matrix->codes + row * width;
        Ints sums[ROWS][TILE];
        UNROLLED for (int r = 0; r < ROWS; r++)
            UNROLLED for (int g = 0; g < count; g++) sums[r][g] = (Ints){0} - CODE_OFFSET * matrix->sums[row + r];
        ptrdiff_t c = 0;
        do {
            __builtin_prefetch(codes + PREFETCH_BYTES + ROWS * c);
            UNROLLED for (int r = 0; r < ROWS; r++) {
                int32_t weights;
                memcpy(&weights, codes + r * width + c, sizeof weights);
                UNROLLED for (int g = 0; g < count; g++) sums[r][g] = add_products(sums[r][g], in[g]->codes[c >> 2], weights);
            }
        } while ((c += 4) < width);
        UNROLLED for (int r = 0; r < ROWS; r++) {
            Floats total = splat(matrix->sums[row + r]), scale = splat(matrix->scales[row + r]), bias = splat(matrix->biases[row + r]);
            UNROLLED for (int g = 0; g < count; g++) {
                Floats value = multiply_add(__builtin_convertvector(sums[r][g], Floats), in[g]->step, in[g]->centre * total);
                Floats *place = out.values + r * out.row_step + g * out.group_step;
                *place = multiply_add(value, scale, out.ending == ADD ? *place + bias : bias);
            }
        }
        if (out.ending == STORE_GELU)
            for (int g = 0; g < count; g++)
                UNROLLED for (int r = 0; r < ROWS; r++) {
                    Floats *place = out.values + r * out.row_step + g * out.group_step;
                    *place = gelu(*place);
                }
    }
}

/* Some rows of `matrix`, times each of `groups` rounded groups. */
TARGET static void project(const Matrix *matrix, int first_row, int rows, Floats *inputs, int groups, Output out) {
    for (int g = 0; g < groups; g += TILE, out.values += TILE * out.group_step)
        WITH_COUNT(groups - g, project_tile, matrix, first_row, rows, inputs + g * rounded_size(matrix->columns), out);
}

/* One head's queries, keys and values: channel c of group g is at [c * stride + g], so its tokens are in a row. */
typedef struct {
    Floats *queries, *keys, *values;
    ptrdiff_t stride;
    int width;
} Head;

/* sums[r][g] is the sum over i of scalars[r * row_step + i * scalar_step] * vectors[i * vector_step + g]. */
INLINE void multiply_tile(Floats sums[ROWS][TILE], const float *scalars, ptrdiff_t row_step, ptrdiff_t scalar_step,
                          const Floats *vectors, ptrdiff_t vector_step, int length, const int count) {
    UNROLLED for (int r = 0; r < ROWS; r++) UNROLLED for (int g = 0; g < count; g++) sums[r][g] = splat(0);
    do {
        UNROLLED for (int r = 0; r < ROWS; r++)
            UNROLLED for (int g = 0; g < count; g++) sums[r][g] = multiply_add(splat(scalars[r * row_step]), vectors[g], sums[r][g]);
        scalars += scalar_step, vectors += vector_step;
    } while (--length);
}

/* Lets `count` groups attend to the window of `length` tokens from `start`, and keeps the lanes of that window. */
INLINE void attend_tile(const Head *head, int start, int length, int group, Floats *scores, Floats *out,
                        ptrdiff_t group_step, const int count) {
    const ptrdiff_t tokens = head->stride * LANES;
    const float *keys = (float *)head->keys + start, *values = (float *)head->values + start;
    Floats sums[ROWS][TILE], shares[TILE];
    Ints is_own[TILE], lanes;
    for (int key = 0; key < length; key += ROWS) {
        multiply_tile(sums, keys + key, 1, tokens, head->queries + group, head->stride, head->width, count);
        UNROLLED for (int r = 0; r < ROWS; r++) UNROLLED for (int g = 0; g < count; g++) scores[(key + r) * TILE + g] = sums[r][g];
    }
    const float sharpness = 1.44269504f / sqrtf(head->width); /* log2(e), for powers of two */
    Floats highest[TILE], total[TILE] = {0};
    UNROLLED for (int g = 0; g < count; g++) highest[g] = scores[g];
    for (int key = 1; key < length; key++) UNROLLED for (int g = 0; g < count; g++) highest[g] = larger(highest[g], scores[key * TILE + g]);
    for (int key = 0; key < length; key++)
        UNROLLED for (int g = 0; g < count; g++)
            total[g] += scores[key * TILE + g] = power_of_two(larger(splat(LEAST_POWER), (scores[key * TILE + g] - highest[g]) * sharpness));
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = group * LANES + lane - start;
    UNROLLED for (int g = 0; g < count; g++) {
        shares[g] = 1 / total[g];
        is_own[g] = (Bits)(lanes + g * LANES) < (uint32_t)length;
    }
    for (int c = 0; c < head->width; c += ROWS) {
        multiply_tile(sums, values + c * tokens, tokens, 1, scores, TILE, length, count);
        UNROLLED for (int r = 0; r < ROWS; r++)
            UNROLLED for (int g = 0; g < count; g++) {
                Floats *place = out + (group + g) * group_step + c + r;
                *place = blend(is_own[g], sums[r][g] * shares[g], *place);
            }
    }
}

TARGET static void attend(const Head *head, int start, int length, Floats *scores, Floats *out, ptrdiff_t group_step) {
    const int end = (start + length - 1) / LANES + 1;
    for (int group = start / LANES; group < end; group += TILE)
        WITH_COUNT(end - group, attend_tile, head, start, length, group, scores, out, group_step);
}
