/* Any CPU. It is slower than float32, and runs only where int8 is asked for. */
#include <stdint.h>

#include "interface.h"

#define TARGET
#define LANES 4
#define ROWS 4
#define TILE 2
#define CODE_OFFSET 0
#include "lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
INLINE Floats larger(Floats a, Floats b) { return blend(a > b, a, b); }
INLINE Floats smaller(Floats a, Floats b) { return blend(a < b, a, b); }

typedef int16_t Halves __attribute__((vector_size(4 * LANES)));
typedef uint16_t HalfBits __attribute__((vector_size(4 * LANES)));

INLINE Ints add_products(Ints sums, Ints codes, int32_t weights) {
    Halves ours = (Halves)codes, theirs = (Halves)((Ints){0} + weights);
    Halves pairs = (ours >> 8) * (theirs >> 8)
        + ((Halves)((HalfBits)ours << 8) >> 8) * ((Halves)((HalfBits)theirs << 8) >> 8);
    return sums + ((Ints)pairs >> 16) + ((Ints)((Bits)pairs << 16) >> 16);
}
INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    return (Ints)((Bits)sums + (Bits)((pairs >> 16) * (pair >> 16))
                  + (Bits)(((Ints)((Bits)pairs << 16) >> 16) * (int16_t)pair));
}

#include "encode.h"

Encode portable_encoder(void) { return encode; }
