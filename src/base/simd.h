/* Sixteen bytes at a time, through the compiler's portable vectors. */
#ifndef SPB_BASE_SIMD_H
#define SPB_BASE_SIMD_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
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

/* Thirty-two at a time, in functions marked SPB_WIDE, which may run only if the processor has AVX2. */
#ifdef __x86_64__
#define SPB_WIDE __attribute__((target("avx2,bmi,popcnt")))
#define spb_has_wide_vectors() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"))
#define spb_wide_lane_bits(lanes) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(lanes)))
typedef unsigned char spb_bytes32 __attribute__((vector_size(32)));
#endif

#endif
