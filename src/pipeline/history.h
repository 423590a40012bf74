/* What is remembered of traces that have left, for parts of them that come later. Its size is fixed, so the
 * oldest are forgotten. Thread-safe. */
#ifndef SPB_PIPELINE_HISTORY_H
#define SPB_PIPELINE_HISTORY_H

#include <pthread.h>

#include "model/trace.h"

typedef struct spb_history {
    pthread_mutex_t lock;
    struct spb_memory *slots;
    uint32_t clock;
} spb_history;

bool spb_history_init(spb_history *history);
void spb_history_free(spb_history *history);

/* If an earlier part of the trace is known, sets its `late`, and adds what that part showed: `has_llm`,
 * `forced` and `first_end`. Either way the trace is known from now on. */
void spb_history_recall(spb_history *history, spb_trace *trace);

/* Keeps `has_llm`, `forced` and the end of a trace that has been mapped and judged. */
void spb_history_remember(spb_history *history, const spb_trace *trace);

/* The trace's first part did not leave after all, so its next is not late. It keeps `has_llm` and `forced`.
 */
void spb_history_withdraw(spb_history *history, const spb_trace_id *id);

#endif
