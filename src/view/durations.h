/* Percentiles of durations in bounded memory: exact up to 4,096 values, and within 1% past that. */
#ifndef SPB_VIEW_DURATIONS_H
#define SPB_VIEW_DURATIONS_H

#include "base/arena.h"

/* A zeroed struct is empty. */
typedef struct spb_durations {
    int64_t count;
    int64_t *slots; /* The values while they fit; afterwards, a count for each bucket. */
    uint32_t capacity;
} spb_durations;

void spb_durations_add(spb_durations *durations, spb_arena *arena, int64_t duration);

/* By nearest rank. 0 if there are none. */
int64_t spb_durations_percentile(spb_durations *durations, int percent);

#endif
