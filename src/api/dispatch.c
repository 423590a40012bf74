/* The dispatcher: gathers ended steps into traces, and takes those through the pipeline. */
#include "api/exporter.h"
#include "base/thread.h"
#include "base/time.h"
#include "genai/evaluation.h"
#include "genai/vocabulary.h"

/* How long ended steps wait for the rest of their trace when sampling needs to see it whole. */
#define SAMPLING_PATIENCE SPB_MINUTE
/* How long a submitted part of a trace waits for the others. */
#define FRAGMENT_PATIENCE (10 * SPB_SECOND)

enum {
    MOST_KEYS_NAMED = 12
};

static int64_t count_items(const spb_trace *trace, spb_signal signal) {
    int64_t count = signal == SPB_TRACES ? trace->span_count : 0;
    for (uint32_t i = 0; signal == SPB_LOGS && i < trace->span_count; i++)
        for (uint32_t k = 0; k < trace->spans[i].event_count; k++)
            count += spb_is_evaluation(&trace->spans[i].events[k]);
    return count;
}

static spb_status add_to_batch(spb_dispatcher *self, const spb_cleared *cleared, spb_signal signal,
                               spb_error *error) {
    /* A delivery that has stopped still accounts for what it is given. */
    if (spb_batcher_add(&self->batcher, cleared, signal, error) == SPB_ERR_MEMORY)
        return SPB_ERR_MEMORY;
    self->batched += count_items(cleared->trace, signal);
    if (self->batcher.open[signal])
        self->batcher.open[signal]->tag = self->tag;
    return SPB_OK;
}

static spb_status take(void *context, void *lane, spb_workspace *work, const spb_cleared *cleared,
                       spb_error *error) {
    spb_exporter *exporter = context;
    spb_dispatcher *self = &exporter->dispatcher;
    (void)lane;
    (void)work;
    /* Submitted spans are counted before the backend can answer for them. */
    if (self->counted != cleared->trace->span_count) {
        pthread_mutex_lock(&exporter->lock);
        exporter->counts[SPB_COUNT_RECORDED] += (int64_t)cleared->trace->span_count - self->counted;
        pthread_mutex_unlock(&exporter->lock);
        self->counted = cleared->trace->span_count;
    }
    SPB_TRY(add_to_batch(self, cleared, SPB_TRACES, error));
    if (exporter->config.settings.events_as_logs && add_to_batch(self, cleared, SPB_LOGS, error) != SPB_OK)
        spb_say(&exporter->reporter, SPB_PROBLEM, "log records were dropped: %s", error->message);
    return SPB_OK;
}

void spb_dispatch_trace(spb_exporter *exporter, spb_trace *trace, uint32_t counted) {
    spb_dispatcher *self = &exporter->dispatcher;
    int64_t *counts = self->round.counts;
    const int64_t *n = self->worker.counters.n;
    const int64_t too_old = n[SPB_N_SPANS_TOO_OLD], kept = n[SPB_N_SPANS_KEPT];
    spb_error error;
    self->counted = counted;
    spb_status status = spb_worker_finish(&self->worker, trace, &error);
    /* Memory may have run out before all the spans were made. */
    uint32_t spans = status != SPB_OK && counted > trace->span_count ? counted : trace->span_count;
    counts[SPB_COUNT_RECORDED] += (int64_t)spans - self->counted;
    if (status != SPB_OK || n[SPB_N_SPANS_TOO_OLD] != too_old)
        counts[SPB_COUNT_DROPPED] += spans;
    else if (n[SPB_N_SPANS_KEPT] == kept)
        counts[SPB_COUNT_SAMPLED_OUT] += spans;
    if (status != SPB_OK && spb_may_complain(self))
        spb_say(&exporter->reporter, SPB_PROBLEM, "a trace was dropped: %s", error.message);
}

/* Callers may use the keys of any vocabulary. In a whole trace without an LLM span, the others are metadata
 * whatever they hold; a part of a trace may yet turn out to have one. */
static void classify_other_keys(spb_exporter *exporter, spb_trace *trace) {
    spb_translate_vocabularies(&exporter->dispatcher.worker.work, &exporter->config.settings.mapping, trace);
    bool ordinary = !trace->fragment && !trace->has_llm;
    for (uint32_t i = 0; ordinary && i < trace->span_count; i++) {
        const spb_attrs *attrs = &trace->spans[i].attrs;
        for (uint32_t k = 0; k < attrs->count; k++)
            if (attrs->items[k].class == SPB_FOREIGN && !attrs->items[k].key)
                attrs->items[k].class = SPB_METADATA;
    }
}

static void release(spb_exporter *exporter, spb_recording *recording) {
    spb_dispatcher *self = &exporter->dispatcher;
    spb_workspace *work = &self->worker.work;
    spb_trace trace = {.id = recording->context.trace_id,
                       .fragment = recording->continued || recording->partly_sent || !recording->complete};
    bool has_other_keys = false;
    spb_arena_reset(&work->arena);
    spb_trace_reserve(&work->arena, &trace, recording->held_count);
    for (const spb_step *step = recording->first; step; step = step->next) {
        spb_add_step_span(work, step, &trace);
        has_other_keys |= step->has_other_keys;
    }
    if (trace.fragment)
        spb_history_recall(&exporter->pipeline.history, &trace);
    if (has_other_keys && !work->arena.failed)
        classify_other_keys(exporter, &trace);
    spb_dispatch_trace(exporter, &trace, recording->held_count);

    for (spb_step *step = recording->first; step; step = step->next) {
        spb_arena_free(&step->arena);
        self->round.freed.bytes += step->size;
    }
    self->round.freed.items += recording->held_count;
    recording->last->next = self->round.used_steps;
    self->round.used_steps = recording->first;
    recording->first = recording->last = NULL;
    recording->held_count = 0;
    recording->partly_sent = true;
}

/* Adds the steps to their recordings, and new recordings to the end of the held ones. */
static void hold(spb_dispatcher *self, spb_step *steps) {
    spb_recording **end = &self->held;
    int64_t now = spb_ticks();
    while (*end)
        end = &(*end)->next;
    for (spb_step *step = steps, *next; step; step = next) {
        spb_recording *recording = step->recording;
        next = step->next;
        step->next = NULL;
        if (!recording->held_count++) {
            recording->held_since = now;
            *end = recording;
            *(end = &recording->next) = NULL;
        }
        *(recording->last ? &recording->last->next : &recording->first) = step;
        recording->last = step;
        recording->complete = step->closes_recording;
    }
}

static void release_held(spb_exporter *exporter, int64_t held_before) {
    spb_round *round = &exporter->dispatcher.round;
    for (spb_recording **link = &exporter->dispatcher.held, *recording; (recording = *link);) {
        if (!recording->complete && recording->held_since >= held_before) {
            link = &recording->next;
            continue;
        }
        *link = recording->next;
        release(exporter, recording);
        if (round->freed.items >= exporter->wake_at)
            spb_queue_return_round(exporter, round);
    }
}

static void run_round(spb_exporter *exporter) {
    spb_dispatcher *self = &exporter->dispatcher;
    const spb_round *round = &self->round;
    const spb_settings *settings = &exporter->config.settings;
    bool samples = settings->policy.sample >= 0 || settings->policy.content_sample >= 0;
    spb_error ignored;
    hold(self, round->steps);
    release_held(exporter, round->flushing || round->crowded || (round->due && !samples)
                               ? SPB_FOREVER
                               : spb_ticks() - SAMPLING_PATIENCE);
    spb_read_submissions(exporter, round->submissions);
    spb_release_fragments(exporter, round->flushing ? SPB_FOREVER : spb_ticks() - FRAGMENT_PATIENCE);
    spb_queue_return_round(exporter, &self->round);

    const spb_batch *open = self->batcher.open[SPB_TRACES];
    if (round->flushing || round->due || (open && open->count >= settings->export.batch_spans))
        spb_batcher_flush(&self->batcher, &ignored);
    if (round->flushing) {
        spb_seal_flushes(exporter, round->last_ticket, self->batched);
        self->tag = (int64_t)round->last_ticket;
    }
}

static void *dispatch(void *opaque) {
    spb_exporter *exporter = opaque;
    spb_dispatcher *self = &exporter->dispatcher;
    while (!self->round.last) {
        spb_queue_await_round(exporter, &self->round, self->held || self->assembler.oldest);
        run_round(exporter);
    }
    return NULL;
}

spb_status spb_dispatcher_start(spb_exporter *exporter, spb_error *error) {
    spb_dispatcher *self = &exporter->dispatcher;
    self->sink = (spb_sink){.context = exporter, .take = take};
    self->batcher.delivery = exporter->delivery;
    self->assembler.history = &exporter->pipeline.history;
    self->assembler.window = (size_t)exporter->config.settings.assembly_window;
    SPB_TRY(spb_worker_open(&self->worker, &exporter->pipeline, &self->sink, error));
    self->started = spb_start_thread(&self->thread, dispatch, exporter);
    return self->started ? SPB_OK : spb_fail(error, SPB_ERR_MEMORY, "cannot start a thread");
}

static void name_withheld_keys(spb_exporter *exporter) {
    spb_worker *worker = &exporter->dispatcher.worker;
    spb_findings findings = {0};
    spb_buffer keys = {0};
    spb_arena_reset(&worker->work.arena);
    spb_gate_report(worker->gate, &findings);
    for (uint32_t i = 0; i < findings.withheld.count && i < MOST_KEYS_NAMED; i++) {
        const spb_table_entry *entry = &findings.withheld.entries[i];
        spb_buffer_printf(&keys, "%s%.*s (%lld)", i ? ", " : "", SPB_PRINT(entry->key),
                          (long long)((const spb_withheld *)entry->value)->count);
    }
    if (keys.len)
        spb_say(&exporter->reporter, SPB_NOTE, "withheld as content, unless capture is on: %s%s",
                spb_buffer_cstr(&keys), findings.withheld.count > MOST_KEYS_NAMED ? " and more" : "");
    spb_buffer_free(&keys);
    spb_arena_free(&findings.arena);
}

void spb_dispatcher_stop(spb_exporter *exporter) {
    spb_dispatcher *self = &exporter->dispatcher;
    pthread_mutex_lock(&exporter->lock);
    exporter->closing = true;
    pthread_cond_signal(&exporter->work_waiting);
    pthread_mutex_unlock(&exporter->lock);
    if (self->started) {
        spb_delivery_stop(exporter->delivery, true);
        pthread_join(self->thread, NULL);
        name_withheld_keys(exporter);
    }
    spb_chunk_free(&self->chunk);
    spb_assembler_free(&self->assembler);
    spb_worker_close(&self->worker);
}
