/* One head's attention within one window. A long window's is computed in int16, which is twice as fast. */
#pragma once

#include "steps.h"

#define LEAST_ROUNDED_LENGTH 48
/* Smaller weights change no sum, and their subnormal products are slow. */
#define LEAST_POWER -60
/* In int16, a query's greatest weight is 2 to this. */
#define WEIGHT_BITS 13

typedef int16_t Shorts __attribute__((vector_size(2 * LANES), may_alias));

/* Channel c of group g is at [c * stride + g], so that a channel's tokens lie in a row. */
typedef struct {
    Floats *queries, *keys, *values;
    ptrdiff_t stride;
    int width;
} Head;

typedef struct {
    Head head;
    int start, length;
    float sharpness; /* what makes a score a power of two */
    float value_step;
    Floats *scores, *out;
    ptrdiff_t out_width;
} Attention;

INLINE Ints is_own(const Attention *window, int group) {
    Ints tokens = {0};
    EACH (lane, LANES) tokens[lane] = lane;
    return (Bits)(tokens + (group * LANES - window->start)) < (uint32_t)window->length;
}

/* From two floats to which ROUNDER has been added. */
INLINE Floats paired(Floats first, Floats second) {
    return (Floats)(((Bits)first & 0xFFFF) | (Bits)second << 16);
}

INLINE Floats sum_of(Floats bits, const Packing packing) {
    return packing == PAIRS ? __builtin_convertvector((Ints)bits, Floats) : bits;
}

/* Turns scores into weights, and gives each query's sum of them. */
INLINE void weigh(const int count, const Packing packing, const Attention *window, Floats totals[TILE]) {
    Floats *scores = window->scores, highest[TILE], sums[TILE] = {0};
    const Floats sharpness = splat(window->sharpness);
    const int length = window->length;
    EACH (g, count) highest[g] = scores[length * TILE + g] = splat(-INFINITY); /* completes a pair */
    for (int key = 0; key < length; key++)
        EACH (g, count)
            highest[g] = larger(highest[g], scores[key * TILE + g] = sum_of(scores[key * TILE + g], packing));
    for (int key = 0; key < length; key += 2)
        EACH (g, count) {
            Floats weights[2];
            EACH (i, 2) {
                Floats power =
                    multiply_add(scores[(key + i) * TILE + g] - highest[g], sharpness, splat(WEIGHT_BITS));
                weights[i] = power_of_two(larger(splat(LEAST_POWER), power), packing == PAIRS);
                if (packing == SINGLE) scores[(key + i) * TILE + g] = weights[i];
            }
            sums[g] += weights[0] + weights[1];
            if (packing == PAIRS)
                scores[key / 2 * TILE + g] = paired(weights[0] + ROUNDER, weights[1] + ROUNDER);
        }
    EACH (g, count) totals[g] = sums[g];
}

/* Lets `count` groups attend to the window, and keeps the lanes that belong to it. */
INLINE void attend_tile(const Attention *window, int group, int count, const Packing packing) {
    const Head head = window->head;
    const ptrdiff_t row_bytes = head.stride * sizeof(Floats);
    const int length = window->length, per_lane = packing == PAIRS ? 2 : 1;
    Factors keys = {
        .scalars = (char *)head.keys + 4 * window->start,
        .row_bytes = 4,
        .scalar_bytes = row_bytes,
        .vectors = head.queries + group,
        .group_step = 1,
        .vector_step = head.stride,
        .length = head.width / per_lane
    };
    for (int key = 0; key < length; key += ROWS, keys.scalars += 4 * ROWS)
        multiply(&keys, packing, count, window->scores + key * TILE);
    Floats sums[ROWS * TILE], shares[TILE];
    Ints are_own[TILE];
    WITH_COUNT(count, weigh, packing, window, shares);
    for (int g = 0; g < count; g++)
        shares[g] = window->value_step / shares[g], are_own[g] = is_own(window, group + g);
    Factors values = {
        .scalars = (char *)head.values + 4 / per_lane * window->start,
        .row_bytes = row_bytes,
        .scalar_bytes = 4,
        .vectors = window->scores,
        .group_step = 1,
        .vector_step = TILE,
        .length = (length + per_lane - 1) / per_lane
    };
    for (int c = 0; c < head.width; c += ROWS, values.scalars += ROWS * row_bytes) {
        multiply(&values, packing, count, sums);
        for (int g = 0; g < count; g++) {
            Floats *out = window->out + (group + g) * window->out_width + c;
            EACH (r, ROWS)
                out[r] = blend(are_own[g], sum_of(sums[r * TILE + g], packing) * shares[g], out[r]);
        }
    }
}

/* The step that brings the window's own values within ± `limit`. */
TARGET static float step_of(const Attention *window, const Floats *values, int first, int end, float limit) {
    Floats sizes = splat(0);
    for (int g = first; g < end; g++) {
        Floats own[4] = {0};
        for (int c = 0; c < window->head.width; c += 4)
            EACH (i, 4) own[i] = larger(own[i], size_of(values[(c + i) * window->head.stride + g]));
        sizes = larger(
            sizes, blend(is_own(window, g), larger(larger(own[0], own[1]), larger(own[2], own[3])), sizes)
        );
    }
    float size = LEAST_STEP;
    for (int lane = 0; lane < LANES; lane++) size = sizes[lane] > size ? sizes[lane] : size;
    return size / limit;
}

/* Moves the window to `rounded`, with two channels of queries and keys in each lane, and values as plain
 * int16. */
TARGET static void round_head(Attention *window, Head rounded, int first, int end) {
    const Head head = window->head;
    /* No sum may reach 2^31. */
    const float limit = floorf(sqrtf(2.1e9f / head.width)),
                value_limit = floorf(2.1e9f / (1 << WEIGHT_BITS) / window->length);
    const float query_step = step_of(window, head.queries, first, end, limit),
                key_step = step_of(window, head.keys, first, end, limit);
    window->value_step = step_of(window, head.values, first, end, value_limit);
    window->sharpness *= query_step * key_step;
    const Floats *sources[] = {head.queries, head.keys},
                 scales[] = {splat(1 / query_step), splat(1 / key_step), splat(1 / window->value_step)};
    Floats *targets[] = {rounded.queries, rounded.keys};
    for (int c = 0; c < head.width; c += 2)
        for (int g = first; g < end; g++)
            EACH (i, 2) {
                const Floats *source = sources[i] + c * head.stride + g;
                targets[i][c / 2 * head.stride + g] = paired(
                    multiply_add(source[0], scales[i], splat(ROUNDER)),
                    multiply_add(source[head.stride], scales[i], splat(ROUNDER))
                );
                Floats value =
                    multiply_add(head.values[(c + i) * head.stride + g], scales[2], splat(ROUNDER));
                ((Shorts *)(rounded.values + (c + i) * head.stride))[g] =
                    __builtin_convertvector((Ints)value, Shorts);
            }
    window->head = rounded;
}

TARGET static void attend(Attention window, Head spare) {
    const int first = window.start / LANES, end = (window.start + window.length - 1) / LANES + 1;
    window.sharpness = 1.44269504f / sqrtf(window.head.width), window.value_step = 1;
    if (window.length < LEAST_ROUNDED_LENGTH) {
        for (int group = first; group < end; group += TILE)
            attend_tile(&window, group, tile_size(end - group), SINGLE);
        return;
    }
    round_head(&window, spare, first, end);
    for (int group = first; group < end; group += TILE)
        attend_tile(&window, group, tile_size(end - group), PAIRS);
}
