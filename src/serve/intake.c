#include "serve/intake.h"

#include "base/time.h"
#include "formats/step_line.h"
#include "serve/drain.h"
#include "serve/printer.h"
#include "serve/runs.h"

enum {
    LARGEST_KEPT_BUFFER = 2 << 20
};

spb_status serve_intake_open(serve_intake *intake, serve_bridge *bridge, spb_error *error) {
    const spb_settings *settings = bridge->pipeline.settings;
    *intake = (serve_intake){
        .bridge = bridge,
        .sink = serve_lane_sink(settings),
        .assembler = {.history = &bridge->pipeline.history, .window = (size_t)settings->assembly_window}};
    SPB_TRY(spb_worker_open(&intake->worker, &bridge->pipeline, &intake->sink, error));
    return spb_worker_open(&intake->second, &bridge->pipeline, &intake->sink, error);
}

void serve_intake_close(serve_intake *intake) {
    spb_worker_close(&intake->worker);
    spb_worker_close(&intake->second);
    spb_assembler_free(&intake->assembler);
    spb_arena_free(&intake->arena);
    spb_buffer_free(&intake->notes);
    spb_buffer_free(&intake->packed);
    spb_buffer_free(&intake->newcomers);
    ZSTD_freeCCtx(intake->packer);
}

serve_intake *serve_intake_take(serve_bridge *bridge) {
    pthread_mutex_lock(&bridge->lock);
    serve_intake *intake = bridge->intakes;
    while (intake->busy || intake->wanted) {
        if (++intake == bridge->intakes + bridge->intake_count) {
            pthread_cond_wait(&bridge->changed, &bridge->lock);
            intake = bridge->intakes;
        }
    }
    intake->busy = true;
    pthread_mutex_unlock(&bridge->lock);
    return intake;
}

static void empty(spb_buffer *buffer) {
    if (buffer->capacity > LARGEST_KEPT_BUFFER)
        spb_buffer_free(buffer);
    spb_buffer_clear(buffer);
}

static void finish_part(serve_intake *intake, spb_trace *trace) {
    serve_bridge *bridge = intake->bridge;
    if (trace->fragment && !trace->late)
        spb_buffer_add(&intake->newcomers, &trace->id, sizeof trace->id);
    if (intake->failure.status != SPB_OK)
        return;
    if (bridge->printer) {
        serve_printer_add(bridge->printer, trace, &intake->failure);
        return;
    }
    if (trace->format == &spb_step_line_format)
        serve_continue_run(intake, trace);
    else if (trace->fragment && trace->format->finish)
        trace->format->finish(&intake->worker.work, trace);
    serve_intake_clear(intake, trace);
}

static void finish_generations(serve_intake *intake, spb_generation *generations) {
    spb_arena *arena = &intake->worker.work.arena;
    for (const spb_generation *generation = generations; generation; generation = generation->next) {
        for (const spb_part *part = generation->first; part; part = part->next_in_generation) {
            spb_arena_reset(arena);
            spb_trace *whole = spb_assemble(arena, part);
            if (arena->failed)
                (void)spb_fail_memory(&intake->failure);
            else if (whole)
                finish_part(intake, whole);
        }
    }
    spb_generations_free(generations);
}

void serve_intake_assemble(serve_intake *intake) {
    if (intake->gathered && !spb_assembler_add(&intake->assembler, intake->gathered))
        (void)spb_fail_memory(&intake->failure);
    intake->gathered = NULL;
    while (intake->assembler.oldest)
        finish_generations(intake, spb_assembler_expire(&intake->assembler, SPB_FOREVER));
}

/* What was refused comes again. Taken for a late part, it would lose its root or its usage. */
static void withdraw_newcomers(serve_intake *intake) {
    const spb_trace_id *ids = (const void *)intake->newcomers.data;
    for (size_t i = 0; i < intake->newcomers.len / sizeof *ids; i++)
        spb_history_withdraw(&intake->bridge->pipeline.history, &ids[i]);
    empty(&intake->newcomers);
}

void serve_intake_return(serve_intake *intake) {
    serve_bridge *bridge = intake->bridge;
    serve_lane *lane = intake->worker.lane;
    if (intake->in_transaction)
        serve_spool_abandon(&bridge->spool);
    withdraw_newcomers(intake);
    spb_generations_free(intake->gathered);
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++) {
        empty(&lane->bytes[signal]);
        lane->items[signal] = 0;
    }
    empty(&intake->notes);
    empty(&intake->packed);
    spb_arena_reset(&intake->arena);
    spb_arena_reset(&intake->worker.work.arena);
    intake->worker.counters = (spb_counters){0};
    intake->gathered = NULL;
    intake->held = NULL;
    intake->in_transaction = intake->has_traces = false;
    intake->failure.status = intake->problem.error.status = SPB_OK;
    pthread_mutex_lock(&bridge->lock);
    intake->busy = false;
    pthread_cond_broadcast(&bridge->changed);
    pthread_mutex_unlock(&bridge->lock);
}

static void note_problem(serve_intake *intake, const spb_problem *problem) {
    if (problem->error.status == SPB_ERR_MEMORY) {
        intake->failure = problem->error;
        return;
    }
    if (problem->line)
        serve_complain(intake->bridge, "%s:%llu: %s", problem->file, (unsigned long long)problem->line,
                       problem->error.message);
    else
        serve_complain(intake->bridge, "%s: %s", problem->file, problem->error.message);
    if (intake->problem.error.status == SPB_OK)
        intake->problem = (spb_problem){.line = problem->line, .error = problem->error};
}

void serve_intake_read(serve_intake *intake, const spb_record *record, const spb_format *format, bool alone) {
    spb_worker *worker = &intake->worker;
    spb_problem problem;
    spb_arena_reset(&worker->work.arena);
    /* Reading takes nothing from the pipeline but the format. */
    spb_pipeline with_format = {.format = format ? format : worker->pipeline->format};
    worker->pipeline = &with_format;
    spb_trace *traces = spb_worker_read(worker, record, &problem);
    worker->pipeline = &intake->bridge->pipeline;
    if (problem.error.status != SPB_OK)
        note_problem(intake, &problem);
    intake->has_traces |= traces != NULL;
    for (spb_trace *trace = traces; trace; trace = trace->next) {
        if (trace->fragment && alone)
            spb_history_recall(&worker->pipeline->history, trace);
        if (!trace->fragment || alone)
            finish_part(intake, trace);
        else if (!spb_generation_add(&intake->gathered, trace))
            (void)spb_fail_memory(&intake->failure);
    }
    if (intake->gathered && intake->gathered->arena.reserved > intake->assembler.window)
        serve_intake_assemble(intake);
}

serve_spool *serve_intake_spool(serve_intake *intake) {
    if (!intake->in_transaction)
        serve_spool_begin(&intake->bridge->spool);
    intake->in_transaction = true;
    return &intake->bridge->spool;
}

static spb_status store(serve_intake *intake, spb_error *error) {
    serve_bridge *bridge = intake->bridge;
    const serve_lane *lane = intake->worker.lane;
    size_t ends[SPB_SIGNAL_COUNT + 1] = {0};
    spb_buffer_clear(&intake->packed);
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++) {
        if (lane->items[signal] &&
            !serve_pack(&intake->packer, spb_buffer_view(&lane->bytes[signal]), &intake->packed))
            return spb_fail_memory(error);
        ends[signal + 1] = intake->packed.len;
    }
    if (intake->arena.failed || intake->notes.status != SPB_OK)
        return spb_fail_memory(error);
    if (!intake->packed.len && !intake->held && !intake->notes.len && !intake->in_transaction)
        return SPB_OK;
    serve_spool *spool = serve_intake_spool(intake);
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++)
        if (lane->items[signal])
            serve_spool_enqueue(spool, &(serve_packed){(spb_signal)signal,
                                                       lane->items[signal],
                                                       {intake->packed.data + ends[signal],
                                                        ends[signal + 1] - ends[signal]}});
    for (const serve_held *held = intake->held; held; held = held->next)
        serve_store_held(bridge, held);
    serve_store_notes(bridge, spb_buffer_view(&intake->notes));
    intake->in_transaction = false;
    SPB_TRY(serve_spool_commit(spool, true, error));
    serve_drain_wake(bridge->drain);
    return SPB_OK;
}

spb_status serve_intake_commit(serve_intake *intake, spb_error *error) {
    serve_bridge *bridge = intake->bridge;
    serve_intake_assemble(intake);
    if (intake->failure.status != SPB_OK) {
        *error = intake->failure;
        return error->status;
    }
    if (!bridge->printer)
        SPB_TRY(store(intake, error));
    spb_buffer_clear(&intake->newcomers);
    pthread_mutex_lock(&bridge->lock);
    spb_counters_add(&bridge->counters, &intake->worker.counters);
    pthread_mutex_unlock(&bridge->lock);
    return SPB_OK;
}
