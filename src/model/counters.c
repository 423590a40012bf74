#include "model/counters.h"

const char *spb_counter_name(spb_counter counter) {
    static const char *const names[] = {
#define X(id, name) name,
        SPB_COUNTERS(X)
#undef X
    };
    return names[counter];
}

void spb_counters_cover(spb_counters *counters, int64_t start, int64_t end) {
    if (start && (!counters->earliest || start < counters->earliest))
        counters->earliest = start;
    if (end > counters->latest)
        counters->latest = end;
}

void spb_counters_add(spb_counters *total, const spb_counters *more) {
    for (int i = 0; i < SPB_COUNTER_COUNT; i++)
        total->n[i] = spb_add_capped(total->n[i], more->n[i]);
    spb_counters_cover(total, more->earliest, more->latest);
}
