#include "export/batch.h"

#include <stdlib.h>

#include "otlp/slice.h"

spb_batch *spb_batch_new(spb_signal signal) {
    spb_batch *batch = calloc(1, sizeof *batch);
    if (batch)
        batch->signal = signal;
    return batch;
}

void spb_batch_free(spb_batch *batch) {
    if (!batch)
        return;
    spb_buffer_free(&batch->bytes);
    spb_buffer_free(&batch->runs);
    free(batch);
}

void spb_batch_add_origins(spb_batch *batch, spb_origin_run run) {
    spb_origin_run *last =
        batch->runs.len ? (spb_origin_run *)(void *)(batch->runs.data + batch->runs.len) - 1 : NULL;
    if (last && spb_continues(last, run.first))
        last->count += run.count;
    else
        spb_buffer_add(&batch->runs, &run, sizeof run);
}

static void copy_origins(spb_batch *part, const spb_batch *batch, uint64_t first) {
    const spb_origin_run *runs = (const void *)batch->runs.data;
    uint64_t position = 0, end = first + part->count;
    for (size_t i = 0; i < batch->runs.len / sizeof *runs && position < end; position += runs[i++].count) {
        uint64_t from = first > position ? first - position : 0,
                 to = end - position < runs[i].count ? end - position : runs[i].count;
        if (from < to)
            spb_buffer_add(&part->runs,
                           &(spb_origin_run){{runs[i].first.high, runs[i].first.low + from}, to - from},
                           sizeof *runs);
    }
}

spb_batch *spb_batch_part(const spb_batch *batch, uint32_t first, uint32_t count) {
    spb_batch *part = spb_batch_new(batch->signal);
    if (!part)
        return NULL;
    part->count = count;
    part->tag = batch->tag;
    part->first = batch->first + first;
    spb_slice_request(&part->bytes, spb_buffer_view(&batch->bytes), first, count);
    copy_origins(part, batch, first);
    if (part->bytes.status == SPB_OK && part->runs.status == SPB_OK)
        return part;
    spb_batch_free(part);
    return NULL;
}
