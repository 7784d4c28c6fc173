/* Sums ranges of a matrix's rows. */
#include "common.h"

void sum_rows(const float *rows, i64 width, i64 count, const i64 *first, const i64 *stop, float *sums) {
    for (i64 range = 0; range < count; range++, sums += width)
        for (i64 row = first[range]; row < stop[range]; row++)
            for (i64 column = 0; column < width; column++) sums[column] += rows[row * width + column];
}
