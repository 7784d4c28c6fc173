/* Intel since Cascade Lake, and AMD since Zen 4. */
#include <stdint.h>

#include "interface.h"

#ifdef __x86_64__
#include "x86.h"

#define TARGET __attribute__((target("avx512f,avx512vnni")))
#define LANES 16
#define ROWS 8
#define TILE 3
#define CODE_OFFSET 128
#include "lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return _mm512_min_ps(a, b); }
INLINE Ints add_products(Ints sums, Ints codes, int32_t weights) {
    /* With the intrinsic, GCC copies each sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(_mm512_set1_epi32(weights)));
    return sums;
}
INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(pairs), "v"(_mm512_set1_epi32(pair)));
    return sums;
}

#include "encode.h"

Encode avx512_vnni_encoder(void) { return features().avx512_vnni ? encode : NULL; }
#else
Encode avx512_vnni_encoder(void) { return 0; }
#endif
