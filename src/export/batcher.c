#include "export/batcher.h"

#include "genai/evaluation.h"
#include "otlp/encode.h"

/* Room for the trace that takes a batch past its aim, so that the buffer seldom moves. */
enum {
    SLACK = 64 << 10
};

static spb_status submit(spb_batcher *batcher, spb_batch *batch, spb_error *error) {
    if (batch && batch->count)
        return spb_delivery_submit(batcher->delivery, batch) == SPB_OK
                   ? SPB_OK
                   : spb_fail(error, SPB_ERR_STOPPED, "the delivery has stopped");
    spb_batch_free(batch);
    return SPB_OK;
}

static spb_batch *open_batch(spb_batcher *batcher, spb_signal signal) {
    spb_batch *batch = spb_delivery_new_batch(batcher->delivery, signal);
    if (batch && signal == SPB_TRACES)
        spb_buffer_reserve(&batch->bytes,
                           (size_t)spb_delivery_options(batcher->delivery)->batch_bytes + SLACK);
    return batch;
}

static void add_origins(spb_batch *batch, const spb_trace *trace) {
    for (uint32_t i = 0; i < trace->span_count; i++) {
        const spb_span *span = &trace->spans[i];
        if (batch->signal == SPB_TRACES)
            spb_batch_add_origin(batch, span->origin);
        for (uint32_t k = 0, n = 0; batch->signal == SPB_LOGS && k < span->event_count; k++)
            if (spb_is_evaluation(&span->events[k]))
                spb_batch_add_origin(batch, spb_log_origin(span->origin, n++));
    }
}

/* Moves the bytes from `start` on to a new open batch, and gives the old one. NULL without memory. */
static spb_batch *split_off(spb_batcher *batcher, spb_signal signal, size_t start) {
    spb_batch *full = batcher->open[signal], *next = open_batch(batcher, signal);
    if (next)
        spb_buffer_add_str(&next->bytes, spb_str_from(spb_buffer_view(&full->bytes), start));
    if (!next || next->bytes.status != SPB_OK) {
        spb_batch_free(next);
        return NULL;
    }
    full->bytes.len = start;
    batcher->open[signal] = next;
    return full;
}

spb_status spb_batcher_add(spb_batcher *batcher, const spb_cleared *cleared, spb_signal signal,
                           spb_error *error) {
    const spb_export_options *options = spb_delivery_options(batcher->delivery);
    if (!batcher->open[signal] && !(batcher->open[signal] = open_batch(batcher, signal)))
        return spb_fail_memory(error);
    spb_batch *batch = batcher->open[signal], *full = NULL;
    size_t start = batch->bytes.len;
    uint32_t count = spb_encode(&batch->bytes, cleared, signal);
    bool overfull = batch->count && (batch->bytes.len > (size_t)options->batch_bytes ||
                                     batch->count + count > options->batch_spans);
    if (batch->bytes.status != SPB_OK || (overfull && !(full = split_off(batcher, signal, start)))) {
        batch->bytes.len = start;
        batch->bytes.status = SPB_OK;
        return spb_fail_memory(error);
    }
    batch = batcher->open[signal];
    batch->count += count;
    /* Origins that are lost for want of memory only make a resumed run repeat their spans. */
    if (batcher->with_origins && batch->runs.status == SPB_OK)
        add_origins(batch, cleared->trace);
    return submit(batcher, full, error);
}

spb_status spb_batcher_flush(spb_batcher *batcher, spb_error *error) {
    spb_status status = SPB_OK;
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++) {
        if (submit(batcher, batcher->open[signal], error) != SPB_OK)
            status = SPB_ERR_STOPPED;
        batcher->open[signal] = NULL;
    }
    return status;
}
