/* Any CPU. It is slower than float32, and runs only where int8 is asked for. */
#define TARGET
#define LANES 4
#define ROWS 4
#define TILE 2
#define CODE_OFFSET 0
#include "lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
INLINE Floats larger(Floats a, Floats b) { return blend(a > b, a, b); }
INLINE Floats smaller(Floats a, Floats b) { return blend(a < b, a, b); }

typedef int16_t Shorts __attribute__((vector_size(4 * LANES)));
typedef uint16_t ShortBits __attribute__((vector_size(4 * LANES)));

INLINE Ints add_products(Ints sums, Ints codes, int32_t weights) {
    Shorts ours = (Shorts)codes, theirs = (Shorts)((Ints){0} + weights);
    Shorts pairs = (ours >> 8) * (theirs >> 8) + ((Shorts)((ShortBits)ours << 8) >> 8) * ((Shorts)((ShortBits)theirs << 8) >> 8);
    return sums + ((Ints)pairs >> 16) + ((Ints)((Bits)pairs << 16) >> 16);
}

#define ENCODE encode_portable
#include "encode.h"

int runs_portable(void) { return 1; }
