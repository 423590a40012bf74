#include "view/durations.h"

#include <stdlib.h>

/* Each power of two has 64 buckets. */
enum {
    STEP_BITS = 6,
    STEPS = 1 << STEP_BITS,
    SLOT_COUNT = 64 * STEPS
};

static size_t bucket_of(int64_t duration) {
    if (duration < STEPS)
        return (size_t)duration;
    int shift = 63 - __builtin_clzll((uint64_t)duration) - STEP_BITS;
    return (size_t)shift * STEPS + (size_t)(duration >> shift);
}

static int64_t middle_of(size_t bucket) {
    size_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return (int64_t)(((bucket - shift * STEPS) << shift) + (((size_t)1 << shift) >> 1));
}

void spb_durations_add(spb_durations *durations, spb_arena *arena, int64_t duration) {
    duration = duration < 0 ? 0 : duration;
    if (durations->count == SLOT_COUNT) {
        int64_t values[SLOT_COUNT];
        memcpy(values, durations->slots, sizeof values);
        memset(durations->slots, 0, sizeof values);
        for (size_t i = 0; i < SLOT_COUNT; i++)
            durations->slots[bucket_of(values[i])]++;
    } else if (durations->count == durations->capacity) {
        int64_t *grown = spb_arena_grow(arena, durations->slots, &durations->capacity, sizeof *grown);
        if (!grown)
            return;
        durations->slots = grown;
    }
    if (durations->count++ < SLOT_COUNT)
        durations->slots[durations->count - 1] = duration;
    else
        durations->slots[bucket_of(duration)]++;
}

static int compare(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int64_t spb_durations_percentile(spb_durations *durations, int percent) {
    int64_t rank = (durations->count * percent + 99) / 100;
    if (!rank)
        return 0;
    if (durations->count <= SLOT_COUNT) {
        qsort(durations->slots, (size_t)durations->count, sizeof *durations->slots, compare);
        return durations->slots[rank - 1];
    }
    size_t bucket = 0;
    while ((rank -= durations->slots[bucket]) > 0)
        bucket++;
    return middle_of(bucket);
}
