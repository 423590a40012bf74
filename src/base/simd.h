/* Sixteen bytes at a time, through the compiler's portable vectors. */
#ifndef SPB_BASE_SIMD_H
#define SPB_BASE_SIMD_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Compiles one function twice, for x86-64 as such and with AVX2; the loader picks. Sanitizers cannot run
 * as early as that choice is made. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__)
#define SPB_FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define SPB_FOR_EACH_PROCESSOR
#endif

typedef unsigned char spb_bytes16 __attribute__((vector_size(16)));
/* What a comparison gives: each lane is all ones or zero. */
typedef signed char spb_lanes16 __attribute__((vector_size(16)));

static inline spb_bytes16 spb_load16(const char *bytes) {
    spb_bytes16 loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* Bit i is set where lane i is. */
static inline uint64_t spb_lane_bits(spb_lanes16 lanes) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)lanes);
#else
    uint64_t halves[2];
    memcpy(halves, &lanes, sizeof halves);
    const uint64_t tops = 0x8080808080808080U, gather = 0x0002040810204081U;
    return ((halves[0] & tops) * gather) >> 56 | (((halves[1] & tops) * gather) >> 56) << 8;
#endif
}

#endif
