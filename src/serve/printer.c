#include "serve/printer.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/time.h"
#include "formats/step_line.h"
#include "view/waterfall.h"

enum {
    MOST_OPEN_TRACES = 256,
    LARGEST_OPEN_TRACE = 1 << 20
};

typedef struct open_trace {
    spb_arena arena;
    spb_trace *trace;  /* NULL in a free slot. */
    int64_t last_part; /* In ticks. */
} open_trace;

struct serve_printer {
    serve_bridge *bridge;
    pthread_mutex_t lock;
    spb_waterfall style;
    spb_writing writing;
    spb_sink sink;
    spb_worker worker;
    open_trace slots[MOST_OPEN_TRACES];
};

spb_status serve_printer_open(serve_bridge *bridge, serve_printer **opened, spb_error *error) {
    serve_printer *printer = *opened = calloc(1, sizeof *printer);
    if (!printer)
        return spb_fail_memory(error);
    printer->bridge = bridge;
    pthread_mutex_init(&printer->lock, NULL);
    printer->style.with_attributes = bridge->options->with_attributes;
    spb_waterfall_fit(&printer->style, STDOUT_FILENO);
    printer->writing = (spb_writing){.render = spb_render_waterfall,
                                     .context = &printer->style,
                                     .fd = STDOUT_FILENO,
                                     .name = "standard output"};
    printer->sink = spb_writing_sink(&printer->writing);
    return spb_worker_open(&printer->worker, &bridge->pipeline, &printer->sink, error);
}

void serve_printer_close(serve_printer *printer) {
    if (!printer)
        return;
    for (int i = 0; i < MOST_OPEN_TRACES; i++)
        spb_arena_free(&printer->slots[i].arena);
    spb_worker_close(&printer->worker);
    free(printer);
}

static void release(open_trace *slot) {
    spb_arena_free(&slot->arena);
    *slot = (open_trace){0};
}

static void draw(serve_printer *printer, open_trace *slot) {
    spb_error error;
    spb_arena_reset(&printer->worker.work.arena);
    if (spb_worker_finish(&printer->worker, slot->trace, &error) != SPB_OK ||
        printer->sink.commit(printer->sink.context, printer->worker.lane, &error) != SPB_OK)
        serve_complain(printer->bridge, "%s", error.message);
    release(slot);
}

/* The trace's slot; else a free one, for which the trace that has waited longest is drawn if need be. */
static open_trace *slot_for(serve_printer *printer, const spb_trace *part) {
    open_trace *oldest = printer->slots;
    for (open_trace *slot = oldest; slot < printer->slots + MOST_OPEN_TRACES; slot++) {
        if (slot->trace && spb_trace_id_eq(&slot->trace->id, &part->id) &&
            slot->trace->format == part->format)
            return slot;
        oldest = slot->last_part < oldest->last_part ? slot : oldest;
    }
    if (oldest->trace)
        draw(printer, oldest);
    return oldest;
}

static bool completes(const spb_trace *part) {
    return !part->fragment || spb_has_closing_line(part) ||
           (part->span_count && !spb_trace_root(part)->parent);
}

void serve_printer_add(serve_printer *printer, const spb_trace *part, spb_error *error) {
    pthread_mutex_lock(&printer->lock);
    open_trace *slot = slot_for(printer, part);
    if (slot->trace) {
        spb_trace_absorb_copy(&slot->arena, slot->trace, part);
        slot->trace->fallback_time = part->fallback_time;
    } else {
        slot->trace = spb_trace_copy(&slot->arena, part);
    }
    slot->last_part = spb_ticks();
    if (slot->arena.failed) {
        (void)spb_fail_memory(error);
        release(slot); /* Half copied, it cannot be drawn. */
    } else if (completes(part) || slot->arena.reserved > LARGEST_OPEN_TRACE) {
        draw(printer, slot);
    }
    pthread_mutex_unlock(&printer->lock);
}

void serve_printer_tick(serve_printer *printer, bool all) {
    const serve_options *options = printer->bridge->options;
    int64_t pause = options->idle < options->grace ? options->idle : options->grace;
    pthread_mutex_lock(&printer->lock);
    for (open_trace *slot = printer->slots; slot < printer->slots + MOST_OPEN_TRACES; slot++)
        if (slot->trace && (all || spb_ticks() - slot->last_part >= pause))
            draw(printer, slot);
    pthread_mutex_unlock(&printer->lock);
}

void serve_printer_report(serve_printer *printer, spb_run_result *result) {
    pthread_mutex_lock(&printer->lock);
    spb_counters_add(&result->counters, &printer->worker.counters);
    spb_gate_report(printer->worker.gate, &result->findings);
    pthread_mutex_unlock(&printer->lock);
}
