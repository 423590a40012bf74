/* What the unit tests share: cmocka, and a seeded source of numbers. */
#ifndef SPB_TESTS_UNIT_H
#define SPB_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"

static inline uint64_t next_random(uint64_t *state) {
    ++*state;
    return spb_hash((spb_str){(const char *)state, sizeof *state}, 0);
}

static inline size_t random_below(uint64_t *state, size_t bound) {
    return (size_t)(next_random(state) % bound);
}

#endif
