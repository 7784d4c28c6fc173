/* x86 without VNNI. */
#include <stdint.h>

#include "interface.h"

#ifdef __x86_64__
#include "x86.h"

#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define ROWS 4
#define TILE 2
#define CODE_OFFSET 0
#include "lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
INLINE Ints add_products(Ints sums, Ints codes, int32_t weights) {
    /* Two products are added in 16 bits. Unsigned codes would overflow them, so the weights take the codes'
     * signs. */
    __m256i signed_weights = _mm256_sign_epi8(_mm256_set1_epi32(weights), (__m256i)codes);
    __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)codes), signed_weights);
    return sums + (Ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}
INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    return (Ints)_mm256_add_epi32((__m256i)sums, _mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi32(pair)));
}

#include "encode.h"

Encode avx2_encoder(void) { return features().avx2 ? encode : NULL; }
#else
Encode avx2_encoder(void) { return 0; }
#endif
