/* One request's worth of encoded spans or log records. */
#ifndef SPB_EXPORT_BATCH_H
#define SPB_EXPORT_BATCH_H

#include "base/buffer.h"
#include "model/trace.h"
#include "otlp/fields.h"

/* Items whose origins follow each other. */
typedef struct spb_origin_run {
    spb_origin first;
    uint64_t count;
} spb_origin_run;

static inline bool spb_continues(const spb_origin_run *run, spb_origin next) {
    return run->first.high == next.high && run->first.low + run->count == next.low;
}

typedef struct spb_batch {
    spb_buffer bytes; /* An OTLP request, in protobuf. */
    spb_signal signal;
    uint32_t count;
    spb_buffer runs; /* spb_origin_run for the items, in order; empty if nobody tracks them. */
    /* For whoever submits it. Parts of a batch keep its tag, and `first` is their place in it. */
    int64_t tag;
    uint32_t first;
    struct spb_batch *next;
} spb_batch;

/* NULL without memory. */
spb_batch *spb_batch_new(spb_signal signal);
void spb_batch_free(spb_batch *batch);

void spb_batch_add_origins(spb_batch *batch, spb_origin_run run);

/* A new batch of some of the items, or NULL. */
spb_batch *spb_batch_part(const spb_batch *batch, uint32_t first, uint32_t count);

#endif
