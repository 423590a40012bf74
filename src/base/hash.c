#include "base/hash.h"

/* OpenSSL's low-level digest calls neither allocate nor load providers, which takes milliseconds. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <xxhash.h>
#ifdef SPB_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

uint64_t spb_hash(spb_str bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.ptr, bytes.len, seed);
}

spb_hash128 spb_hash_wide(spb_str bytes) {
    XXH128_hash_t hash = XXH3_128bits(bytes.ptr, bytes.len);
    return (spb_hash128){hash.high64, hash.low64};
}

void spb_sha256(const spb_str *parts, size_t count, uint8_t digest[SPB_SHA256_SIZE]) {
    SHA256_CTX state;
    SHA256_Init(&state);
    for (size_t i = 0; i < count; i++)
        SHA256_Update(&state, parts[i].ptr, parts[i].len);
    SHA256_Final(digest, &state);
}
