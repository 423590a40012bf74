#include "export/batcher.h"

#include "genai/evaluation.h"
#include "otlp/encode.h"

enum {
    LARGEST_SCRATCH = 1 << 20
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
        spb_buffer_reserve(&batch->bytes, (size_t)spb_delivery_options(batcher->delivery)->batch_bytes);
    return batch;
}

static void add_span_origins(spb_batch *batch, const spb_trace *trace) {
    for (uint32_t i = 0; i < trace->span_count;) {
        spb_origin_run run = {trace->spans[i].origin, 0};
        for (; i < trace->span_count && spb_continues(&run, trace->spans[i].origin); i++)
            run.count++;
        spb_batch_add_origins(batch, run);
    }
}

static void add_log_origins(spb_batch *batch, const spb_trace *trace) {
    for (uint32_t i = 0; i < trace->span_count; i++) {
        const spb_span *span = &trace->spans[i];
        for (uint32_t k = 0, n = 0; k < span->event_count; k++)
            if (spb_is_evaluation(&span->events[k]))
                spb_batch_add_origins(batch, (spb_origin_run){spb_log_origin(span->origin, n++), 1});
    }
}

spb_status spb_batcher_add(spb_batcher *batcher, const spb_cleared *cleared, spb_signal signal,
                           spb_error *error) {
    const spb_export_options *options = spb_delivery_options(batcher->delivery);
    spb_buffer *encoded = &batcher->encoded;
    spb_buffer_clear(encoded);
    uint32_t count = spb_encode(encoded, cleared, signal);
    if (encoded->status != SPB_OK)
        return spb_fail_memory(error);
    if (!count)
        return SPB_OK;
    spb_batch *earlier = batcher->open[signal];
    bool fits = earlier && earlier->bytes.len + encoded->len <= (size_t)options->batch_bytes &&
                earlier->count + count <= options->batch_spans;
    spb_batch *batch = fits ? earlier : open_batch(batcher, signal);
    if (!batch || !spb_buffer_reserve(&batch->bytes, encoded->len)) {
        if (fits)
            batch->bytes.status = SPB_OK;
        else
            spb_batch_free(batch);
        return spb_fail_memory(error);
    }
    spb_buffer_add_str(&batch->bytes, spb_buffer_view(encoded));
    batch->count += count;
    /* Origins that are lost for want of memory only make a resumed run repeat their spans. */
    if (batcher->with_origins && batch->runs.status == SPB_OK)
        (signal == SPB_TRACES ? add_span_origins : add_log_origins)(batch, cleared->trace);
    if (encoded->capacity > LARGEST_SCRATCH)
        spb_buffer_free(encoded);
    batcher->open[signal] = batch;
    return fits ? SPB_OK : submit(batcher, earlier, error);
}

spb_status spb_batcher_flush(spb_batcher *batcher, spb_error *error) {
    spb_status status = SPB_OK;
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++) {
        if (submit(batcher, batcher->open[signal], error) != SPB_OK)
            status = SPB_ERR_STOPPED;
        batcher->open[signal] = NULL;
    }
    spb_buffer_free(&batcher->encoded);
    return status;
}
