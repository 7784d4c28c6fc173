/* Goes through a network's outputs. */
#include "common.h"

void sum_rows(const float *rows, i64 width, i64 count, const i64 *first, const i64 *stop, float *sums) {
    for (i64 range = 0; range < count; range++, sums += width)
        for (i64 row = first[range]; row < stop[range]; row++)
            for (i64 column = 0; column < width; column++) sums[column] += rows[row * width + column];
}

bool are_finite(i64 count, const float *values) {
    int others = 0;
    for (i64 at = 0; at < count; at++) others |= values[at] - values[at] != 0;
    return !others;
}
