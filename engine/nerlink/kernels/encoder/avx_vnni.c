/* Intel's desktops and laptops since Alder Lake, which have VNNI but no AVX-512. */
#include <stdint.h>

#include "interface.h"

#if defined(__x86_64__) && __has_include(<avxvnniintrin.h>)
#include "x86.h"

#define TARGET __attribute__((target("avx2,fma,avxvnni")))
#define LANES 8
#define ROWS 4
#define TILE 3
#define CODE_OFFSET 128
#include "lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
INLINE Ints add_products(Ints sums, Ints codes, int32_t weights) {
    /* With the intrinsic, GCC copies each sum to another register and back. */
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(codes), "x"(_mm256_set1_epi32(weights)));
    return sums;
}
INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(pairs), "x"(_mm256_set1_epi32(pair)));
    return sums;
}

#include "encode.h"

Encode avx_vnni_encoder(void) { return features().avx_vnni ? encode : NULL; }
#else
Encode avx_vnni_encoder(void) { return 0; }
#endif
