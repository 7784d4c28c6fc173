/* What an x86 CPU can run. With Zig as the compiler, `__builtin_cpu_supports` denies everything. */
#include <cpuid.h>
#include <immintrin.h>

typedef struct {
    int avx2, avx_vnni, avx512_vnni;
} Features;

static inline Features features(void) {
    unsigned a, b, c, d, saved;
    const unsigned basics = 1 << 12 | 1 << 27 | 1 << 28; /* FMA, OSXSAVE and AVX */
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basics) != basics) return (Features){0};
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0)); /* which registers the system preserves */
    if ((saved & 0x06) != 0x06 || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & 1 << 5))
        return (Features){0};
    const int avx512_vnni = (saved & 0xE0) == 0xE0 && b & 1 << 16 && c & 1 << 11;
    const int avx_vnni = a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & 1 << 4;
    return (Features){1, avx_vnni, avx512_vnni};
}
