/* Fills batches with cleared traces, for one thread. */
#ifndef SPB_EXPORT_BATCHER_H
#define SPB_EXPORT_BATCHER_H

#include "export/delivery.h"
#include "policy/policy.h"

/* Zero it, and set the first two. */
typedef struct spb_batcher {
    spb_delivery *delivery;
    bool with_origins;
    /* A trace is encoded here first, where the cache is this thread's, and then copied in one go. */
    spb_buffer encoded;
    spb_batch *open[SPB_SIGNAL_COUNT];
} spb_batcher;

/* The origin of a span's n-th log record. */
static inline spb_origin spb_log_origin(spb_origin span, uint32_t n) {
    return (spb_origin){span.high + 1 + n, span.low};
}

/* Adds one signal of a trace, and submits the batch once it is full. Unless it fails for memory, the
 * trace's items are then the delivery's to account for. */
spb_status spb_batcher_add(spb_batcher *batcher, const spb_cleared *cleared, spb_signal signal,
                           spb_error *error);

/* Submits what is open. Afterwards the batcher holds nothing that needs freeing. */
spb_status spb_batcher_flush(spb_batcher *batcher, spb_error *error);

#endif
