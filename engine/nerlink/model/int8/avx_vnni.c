/* Intel's desktops and laptops since Alder Lake, which have VNNI but no AVX-512. */
#if defined(__x86_64__) && __has_include(<avxvnniintrin.h>)
#include <cpuid.h>
#include <immintrin.h>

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

#define ENCODE encode_avx_vnni
#include "encode.h"

int runs_avx_vnni(void) {
    unsigned features, unused;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) && features & bit_AVXVNNI;
}
#endif
