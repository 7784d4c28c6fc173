/* Arm with dot products: Apple's chips, and Graviton since the second. */
#include <stdint.h>

#include "interface.h"

#ifdef __aarch64__
#include <arm_neon.h>
#ifdef __linux__
#include <sys/auxv.h>
#define HAS_DOT (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
#else
#define HAS_DOT 1
#endif

#ifdef __clang__
#define TARGET __attribute__((target("dotprod")))
#else
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define LANES 4
#define ROWS 8
#define TILE 2
#define CODE_OFFSET 0
#include "lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
INLINE Floats larger(Floats a, Floats b) { return vmaxq_f32(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return vminq_f32(a, b); }
INLINE Ints add_products(Ints sums, Ints codes, int32_t weights) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(codes), "w"(vdupq_n_s32(weights)));
    return sums;
}
INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    int16x8_t ours = (int16x8_t)pairs, theirs = (int16x8_t)vdupq_n_s32(pair);
    return vaddq_s32(
        sums, vpaddq_s32(vmull_s16(vget_low_s16(ours), vget_low_s16(theirs)), vmull_high_s16(ours, theirs))
    );
}

#include "encode.h"

Encode arm_dot_encoder(void) { return HAS_DOT ? encode : NULL; }
#else
Encode arm_dot_encoder(void) { return 0; }
#endif
