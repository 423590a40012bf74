/* The hashes that ids, tables and digests use. */
#ifndef SPB_BASE_HASH_H
#define SPB_BASE_HASH_H

#include "base/str.h"

typedef struct spb_hash128 {
    uint64_t high, low;
} spb_hash128;

enum {
    SPB_SHA256_SIZE = 32
};

/* XXH3, in its 64-bit and 128-bit forms. */
uint64_t spb_hash(spb_str bytes, uint64_t seed);
spb_hash128 spb_hash_wide(spb_str bytes);

void spb_sha256(const spb_str *parts, size_t count, uint8_t digest[SPB_SHA256_SIZE]);

#endif
