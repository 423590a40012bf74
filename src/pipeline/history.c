#include "pipeline/history.h"

#include <stdlib.h>

enum {
    SET_COUNT = 1 << 15,
    WAYS = 4
};

typedef struct spb_memory {
    uint64_t hash; /* 0 in an empty slot. */
    int64_t first_end;
    uint32_t last_used;
    bool has_llm, forced, withdrawn;
} memory;

bool spb_history_init(spb_history *history) {
    *history = (spb_history){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .slots = calloc((size_t)SET_COUNT * WAYS, sizeof(memory))};
    return history->slots != NULL;
}

void spb_history_free(spb_history *history) {
    free(history->slots);
}

/* The trace's slot. If it had none, it takes the least recently used of its set. */
static memory *slot_for(spb_history *history, const spb_trace *trace, bool *known) {
    uint64_t hash = spb_hash((spb_str){(const char *)trace->id.bytes, sizeof trace->id.bytes}, 2) | 1;
    memory *set = &history->slots[(hash >> 32) % SET_COUNT * WAYS], *slot = set;
    for (int way = 1; way < WAYS && slot->hash != hash; way++)
        if (set[way].hash == hash || history->clock - set[way].last_used > history->clock - slot->last_used)
            slot = &set[way];
    *known = slot->hash == hash;
    if (!*known)
        *slot = (memory){.hash = hash};
    slot->last_used = ++history->clock;
    return slot;
}

void spb_history_recall(spb_history *history, spb_trace *trace) {
    pthread_mutex_lock(&history->lock);
    memory *slot = slot_for(history, trace, &trace->late);
    trace->late &= !slot->withdrawn;
    slot->withdrawn = false;
    trace->has_llm |= slot->has_llm;
    trace->forced |= slot->forced;
    trace->first_end = slot->first_end;
    pthread_mutex_unlock(&history->lock);
}

void spb_history_remember(spb_history *history, const spb_trace *trace) {
    int64_t start, end;
    bool known;
    spb_trace_extent(trace, &start, &end);
    pthread_mutex_lock(&history->lock);
    memory *slot = slot_for(history, trace, &known);
    slot->has_llm |= trace->has_llm;
    slot->forced |= trace->forced;
    slot->first_end = slot->first_end ? slot->first_end : end;
    pthread_mutex_unlock(&history->lock);
}

void spb_history_withdraw(spb_history *history, const spb_trace_id *id) {
    bool known;
    pthread_mutex_lock(&history->lock);
    memory *slot = slot_for(history, &(spb_trace){.id = *id}, &known);
    slot->withdrawn = true;
    slot->first_end = 0;
    pthread_mutex_unlock(&history->lock);
}
