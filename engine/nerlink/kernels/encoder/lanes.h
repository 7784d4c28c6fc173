/* Vectors in which each lane belongs to another token.
 *
 * Every step works lane by lane, in an order that only the token's own window decides. So a window's
 * states are the same, bit for bit, in any batch, and weights are read as they are stored.
 *
 * A file for one kind of CPU defines these, includes this file, defines five operations, and includes
 * encode.h: TARGET       the attribute that allows its instructions LANES        tokens in a vector, which is
 * called a group ROWS, TILE   a product keeps ROWS × TILE vectors in registers; 8 is a multiple of ROWS, and
 * TILE is at most 3 CODE_OFFSET  128 if its instructions want activations unsigned, else 0
 */
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline)) TARGET
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));

INLINE Floats splat(float value) { return value - (Floats){0}; }
INLINE Floats size_of(Floats values) { return (Floats)((Bits)values & 0x7FFFFFFF); }
INLINE Floats blend(Ints mask, Floats yes, Floats no) {
    return (Floats)((mask & (Ints)yes) | (~mask & (Ints)no));
}

INLINE Floats multiply_add(Floats a, Floats b, Floats c);
INLINE Floats larger(Floats a, Floats b);
INLINE Floats smaller(Floats a, Floats b);
/* Adds to each lane the products of its four codes with the four weights. It never saturates. */
INLINE Ints add_products(Ints sums, Ints codes, int32_t weights);
/* The same for two int16. */
INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair);
