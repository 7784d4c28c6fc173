/* Intel since Cascade Lake, and AMD since Zen 4. */
#ifdef __x86_64__
#include <immintrin.h>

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

#define ENCODE encode_avx512_vnni
#include "encode.h"

int runs_avx512_vnni(void) { return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vnni"); }
#endif
