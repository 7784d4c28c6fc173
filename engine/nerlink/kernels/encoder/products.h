/* The one loop in which nearly all the time goes: rows of scalars times a tile of groups. */
#pragma once

#define PREFETCH_BYTES 8192

/* What four bytes of a factor hold: four int8, two int16, or one float. The first two give sums in int32. */
typedef enum { BYTES, PAIRS, SINGLE } Packing;

typedef struct {
    const char *scalars;
    ptrdiff_t row_bytes, scalar_bytes;
    const Floats *vectors;
    ptrdiff_t group_step, vector_step;
    int length;
} Factors;

INLINE int tile_size(int groups) { return groups < TILE ? groups : TILE; }

INLINE void multiply_tile(const int count, const Packing packing, Factors of, Floats *out) {
    Ints wholes[ROWS][TILE] = {0};
    Floats singles[ROWS][TILE] = {0};
    const char *ahead = of.scalars + PREFETCH_BYTES;
    do {
        if (packing == BYTES) __builtin_prefetch(ahead += 4 * ROWS);
        EACH (r, ROWS) {
            int32_t whole;
            float single;
            memcpy(&whole, of.scalars + r * of.row_bytes, 4),
                memcpy(&single, of.scalars + r * of.row_bytes, 4);
            EACH (g, count) {
                const Floats vector = of.vectors[g * of.group_step];
                if (packing == BYTES) wholes[r][g] = add_products(wholes[r][g], (Ints)vector, whole);
                if (packing == PAIRS) wholes[r][g] = add_pair_products(wholes[r][g], (Ints)vector, whole);
                if (packing == SINGLE) singles[r][g] = multiply_add(splat(single), vector, singles[r][g]);
            }
        }
        of.scalars += of.scalar_bytes, of.vectors += of.vector_step;
    } while (--of.length);
    EACH (r, ROWS)
        EACH (g, count)
            memcpy(
                &out[r * TILE + g], packing == SINGLE ? (void *)&singles[r][g] : &wholes[r][g], sizeof *out
            );
}

/* Calls a function with a constant count, so that what it keeps for each group stays in registers. */
#define WITH_COUNT(count, function, ...)              \
    ((count) == TILE    ? function(TILE, __VA_ARGS__) \
         : (count) == 1 ? function(1, __VA_ARGS__)    \
                        : function(2, __VA_ARGS__))

/* out[r * TILE + g] is the sum over i of row r's scalar i times group g's vector i. Inlined, GCC spills the
 * sums. */
TARGET __attribute__((noinline)) static void multiply(
    const Factors *factors, Packing packing, int count, Floats *out
) {
    if (packing == BYTES)
        WITH_COUNT(count, multiply_tile, BYTES, *factors, out);
    else if (packing == PAIRS)
        WITH_COUNT(count, multiply_tile, PAIRS, *factors, out);
    else
        WITH_COUNT(count, multiply_tile, SINGLE, *factors, out);
}
