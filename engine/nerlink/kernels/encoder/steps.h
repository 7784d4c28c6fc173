/* The steps of a layer. A tensor is stored group by group: channel c of group g is at [g * width + c]. */
#pragma once

#include "products.h"

/* A float below 2^22 plus this has the nearest integer in its low bits. */
#define ROUNDER 12582912.0f
#define LEAST_STEP (1e-6f / 127)

/* A group in int8: a value is its token's centre + step * code. Each lane holds four channels' codes. */
typedef struct {
    Floats centre, step;
    Floats codes[];
} Rounded;

INLINE size_t rounded_size(int width) { return 2 + width / 4; }
INLINE Rounded *rounded_at(Floats *groups, int width, int group) {
    return (Rounded *)(groups + group * rounded_size(width));
}

INLINE Floats polynomial(Floats x, const float *terms, const int count) {
    Floats sum = splat(terms[0]);
    EACH (i, count - 1) sum = multiply_add(sum, x, splat(terms[i + 1]));
    return sum;
}

/* 2^x for -126 < x < 127, to float32's last digit or else within 1e-4. The terms are least-squares fits. */
INLINE Floats power_of_two(Floats x, const int is_rough) {
    static const float fine[] = {0.00132669896f, 0.00967547904f, 0.0555074273f,
                                 0.240221214f,   0.693146949f,   1.00000007f};
    static const float rough[] = {0.0550888511f, 0.242605261f, 0.693276325f, 0.999928869f};
    Floats whole = x + ROUNDER, part = x - (whole - ROUNDER);
    return (Floats)((Bits)(is_rough ? polynomial(part, rough, 4) : polynomial(part, fine, 6))
                    + ((Bits)whole << 23));
}

/* x * Φ(x), within 2e-7. The terms fit log2 Φ(-x) from 0 to 5.5. */
INLINE Floats gelu(Floats x) {
    static const float terms[] = {3.02601813e-05f, -0.000742316019f, 0.00798435688f, -0.053248773f,
                                  -0.458905205f,   -1.15115329f,     -0.999998552f};
    Floats size = smaller(splat(5.5f), size_of(x));
    return multiply_add(-size, power_of_two(polynomial(size, terms, 7), 0), larger(splat(0), x));
}

/* The same within 4e-4, far less than the rounding that follows, in half the steps. The terms fit the fourth
 * root of Φ(-x). */
INLINE Floats rough_gelu(Floats x) {
    static const float terms[] = {0.0123109233f, -0.0521978659f, -0.171959772f, 0.84271237f};
    Floats size = smaller(splat(4.0f), size_of(x)), root = polynomial(size, terms, 4), square = root * root;
    return multiply_add(-size, square * square, larger(splat(0), x));
}

TARGET static void normalize(Floats *group, int width, const Norm *norm, float epsilon) {
    Floats sums[4] = {0}, squares[4] = {0};
    for (int c = 0; c < width; c += 4)
        EACH (i, 4) sums[i] += group[c + i];
    Floats mean = (sums[0] + sums[1] + sums[2] + sums[3]) / (float)width;
    for (int c = 0; c < width; c += 4)
        EACH (i, 4) squares[i] = multiply_add(group[c + i] - mean, group[c + i] - mean, squares[i]);
    Floats scale = (squares[0] + squares[1] + squares[2] + squares[3]) / (float)width + epsilon;
    for (int lane = 0; lane < LANES; lane++) scale[lane] = 1 / sqrtf(scale[lane]);
    const float *gains = norm->gains, *biases = norm->biases;
    for (int c = 0; c < width; c++)
        group[c] = multiply_add((group[c] - mean) * scale, splat(gains[c]), splat(biases[c]));
}

TARGET static void round_group(const Floats *group, int width, int is_centred, Rounded *out) {
    Floats lows[4] = {0}, highs[4] = {0};
    for (int c = 0; c < width; c += 4)
        EACH (i, 4) {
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
        EACH (i, 4)
            codes |= ((Bits)multiply_add(group[c + i] - centre, per_step, splat(ROUNDER + CODE_OFFSET)) & 255)
                << 8 * i;
        out->codes[c / 4] = (Floats)codes;
    }
}

typedef enum { STORE, STORE_GELU, STORE_ROUGH_GELU, ADD } Ending;

/* Where a product goes: its row r of group g is at [r * row_step + g * group_step]. */
typedef struct {
    Floats *values;
    ptrdiff_t row_step, group_step;
    Ending ending;
} Output;

/* Some rows of `matrix`, times each of `groups` rounded groups. */
TARGET static void project(
    const Matrix *matrix, int first_row, int rows, Floats *inputs, int groups, Output out
) {
    const ptrdiff_t width = matrix->columns;
    for (int group = 0; group < groups; group += TILE) {
        const int count = tile_size(groups - group);
        Factors factors = {
            .row_bytes = width,
            .scalar_bytes = 4,
            .vectors = rounded_at(inputs, width, group)->codes,
            .group_step = rounded_size(width),
            .vector_step = 1,
            .length = width / 4
        };
        for (int row = first_row; row < first_row + rows; row += ROWS) {
            Floats sums[ROWS * TILE];
            factors.scalars = (const char *)matrix->codes + row * width;
            multiply(&factors, BYTES, count, sums);
            for (int g = 0; g < count; g++) {
                const Rounded *in = rounded_at(inputs, width, group + g);
                const Floats step = in->step, centre = in->centre;
                Floats values[ROWS],
                    *places = out.values + (row - first_row) * out.row_step + (group + g) * out.group_step;
                EACH (r, ROWS) {
                    const int32_t total = matrix->sums[row + r];
                    Floats sum =
                        __builtin_convertvector((Ints)sums[r * TILE + g] - CODE_OFFSET * total, Floats);
                    values[r] = multiply_add(
                        multiply_add(sum, step, centre * (float)total), splat(matrix->scales[row + r]),
                        splat(matrix->biases[row + r])
                    );
                }
                if (out.ending == STORE_GELU)
                    EACH (r, ROWS) values[r] = gelu(values[r]);
                if (out.ending == STORE_ROUGH_GELU)
                    EACH (r, ROWS) values[r] = rough_gelu(values[r]);
                if (out.ending == ADD)
                    EACH (r, ROWS) values[r] += places[r * out.row_step];
                EACH (r, ROWS) places[r * out.row_step] = values[r];
            }
        }
    }
}
