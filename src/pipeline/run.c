/* Each thread takes a chunk and reads its records. The chunk then has two turns, in the input's order: to
 * hand its fragments to the assembler, and to commit its output. It waits only for a turn that it needs. */
#include "pipeline/run.h"

#include <stdlib.h>

#include "base/thread.h"
#include "base/time.h"
#include "pipeline/assembler.h"

#define PATIENCE_FOR_SOURCE (250 * SPB_MILLISECOND)
/* On a live stream, how long a fragment waits for the rest of its trace. */
#define STREAM_ASSEMBLY_TIME (10 * SPB_SECOND)

enum {
    ASSEMBLE,
    COMMIT,
    STAGE_COUNT
};
/* How far the newest chunk may be ahead of the oldest that has not had its turns. */
enum {
    MOST_AHEAD = 1024
};

typedef struct shared {
    spb_pipeline *pipeline;
    const spb_run_options *options;
    const spb_sink *sink;
    spb_source *source;      /* For whoever holds `source_busy`. */
    spb_assembler assembler; /* For whoever has the turn to assemble. */
    struct runner *runners;
    int started;

    pthread_mutex_t lock; /* Guards all below. */
    pthread_cond_t changed;
    bool source_busy, finished;
    uint64_t next_chunk, turns[STAGE_COUNT];
    bool passed[STAGE_COUNT][MOST_AHEAD]; /* For chunks whose turn has not come. */
    spb_error failure;
} shared;

typedef struct runner {
    shared *run;
    pthread_t thread;
    spb_worker worker;
    spb_chunk chunk;
    uint64_t sequence;
    spb_error error; /* After a failure the thread only passes its turns on. */
    spb_generation *fragments;
    spb_buffer problems; /* For each: an spb_problem, cut after its message's NUL. */
} runner;

static bool is_over(const shared *run) {
    return run->finished || run->failure.status != SPB_OK ||
           (run->options->interrupt && atomic_load(run->options->interrupt));
}

static bool is_sound(const runner *self) {
    return self->error.status == SPB_OK;
}

static void flush_lane(runner *self) {
    const spb_sink *sink = self->run->sink;
    spb_error error;
    if (sink->flush && sink->flush(sink->context, self->worker.lane, &error) != SPB_OK && is_sound(self))
        self->error = error;
}

/* A thread that waits long for a slow stream first hands on what it holds. */
static bool take_chunk(runner *self) {
    shared *run = self->run;
    pthread_mutex_lock(&run->lock);
    for (int64_t deadline = spb_ticks() + PATIENCE_FOR_SOURCE;
         run->source_busy || run->next_chunk - run->turns[COMMIT] == MOST_AHEAD;) {
        if (!spb_cond_wait_until(&run->changed, &run->lock, deadline)) {
            pthread_mutex_unlock(&run->lock);
            flush_lane(self);
            pthread_mutex_lock(&run->lock);
            deadline = SPB_FOREVER;
        }
    }
    bool taken = !is_over(run) && is_sound(self);
    if (taken) {
        run->source_busy = true;
        self->sequence = run->next_chunk++;
        pthread_mutex_unlock(&run->lock);
        spb_source_fill(run->source, &self->chunk, &self->worker.counters, &self->error);
        pthread_mutex_lock(&run->lock);
        run->source_busy = false;
        pthread_cond_broadcast(&run->changed);
    }
    pthread_mutex_unlock(&run->lock);
    return taken;
}

static void await_turn(runner *self, int stage) {
    shared *run = self->run;
    pthread_mutex_lock(&run->lock);
    while (run->turns[stage] != self->sequence)
        pthread_cond_wait(&run->changed, &run->lock);
    pthread_mutex_unlock(&run->lock);
}

static void note_failure(runner *self) {
    if (self->run->failure.status == SPB_OK && !is_sound(self))
        self->run->failure = self->error;
}

static void pass_turn(runner *self, int stage, bool finished) {
    shared *run = self->run;
    pthread_mutex_lock(&run->lock);
    run->passed[stage][self->sequence % MOST_AHEAD] = true;
    while (run->passed[stage][run->turns[stage] % MOST_AHEAD])
        run->passed[stage][run->turns[stage]++ % MOST_AHEAD] = false;
    run->finished |= finished;
    note_failure(self);
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->lock);
}

static void read_records(runner *self) {
    spb_worker *worker = &self->worker;
    for (uint32_t i = 0; i < self->chunk.count && is_sound(self); i++) {
        spb_problem problem;
        spb_arena_reset(&worker->work.arena);
        spb_trace *trace = spb_worker_read(worker, &self->chunk.records[i], &problem);
        if (problem.error.status != SPB_OK)
            spb_buffer_add(&self->problems, &problem,
                           offsetof(spb_problem, error.message) + strlen(problem.error.message) + 1);
        for (; trace && is_sound(self); trace = trace->next) {
            if (!trace->fragment)
                spb_worker_finish(worker, trace, &self->error);
            else if (!spb_generation_add(&self->fragments, trace))
                (void)spb_fail_memory(&self->error);
        }
    }
}

static void report_problems(runner *self) {
    const size_t fixed = offsetof(spb_problem, error.message);
    for (size_t at = 0, size; at < self->problems.len; at += size) {
        spb_problem problem;
        size = fixed + strlen(self->problems.data + at + fixed) + 1;
        memcpy(&problem, self->problems.data + at, size);
        self->run->options->on_problem(self->run->options->context, &problem);
    }
    if (is_sound(self))
        spb_buffer_check(&self->problems, &self->error);
    spb_buffer_clear(&self->problems);
}

/* After the last chunk come empty ones, each of which expires one generation, until none is left. */
static spb_generation *exchange_fragments(runner *self) {
    spb_assembler *assembler = &self->run->assembler;
    if (!self->fragments && !self->problems.len && !self->chunk.last && !self->chunk.stalled) {
        pass_turn(self, ASSEMBLE, false);
        return NULL;
    }
    await_turn(self, ASSEMBLE);
    report_problems(self);
    if (self->fragments && !spb_assembler_add(assembler, self->fragments))
        (void)spb_fail_memory(&self->error);
    self->fragments = NULL;
    int64_t born_before = self->chunk.last      ? SPB_FOREVER
                          : self->chunk.stalled ? spb_ticks() - STREAM_ASSEMBLY_TIME
                                                : 0;
    spb_generation *expired = spb_assembler_expire(assembler, born_before);
    pass_turn(self, ASSEMBLE, self->chunk.last && !assembler->oldest);
    return expired;
}

static void finish_assembled(runner *self, const spb_generation *generation) {
    spb_arena *arena = &self->worker.work.arena;
    for (; generation; generation = generation->next) {
        for (const spb_part *part = generation->first; part && is_sound(self);
             part = part->next_in_generation) {
            spb_arena_reset(arena);
            spb_trace *trace = spb_assemble(arena, part);
            if (trace)
                spb_worker_finish(&self->worker, trace, &self->error);
            else if (arena->failed)
                (void)spb_fail_memory(&self->error);
        }
    }
}

static void process_chunk(runner *self) {
    const spb_sink *sink = self->run->sink;
    read_records(self);
    spb_generation *expired = exchange_fragments(self);
    finish_assembled(self, expired);
    if (sink->seal && is_sound(self))
        sink->seal(sink->context, self->worker.lane, &self->error);
    if (sink->commit || expired)
        await_turn(self, COMMIT);
    if (sink->commit && is_sound(self))
        sink->commit(sink->context, self->worker.lane, &self->error);
    pass_turn(self, COMMIT, false);
    /* Earlier chunks' traces, which may point into these, are done by now. */
    spb_generations_free(expired);
    if (self->chunk.stalled)
        flush_lane(self);
}

static void *work(void *opaque);

static bool open_runner(shared *run, spb_error *error) {
    runner *self = &run->runners[run->started];
    self->run = run;
    if (spb_worker_open(&self->worker, run->pipeline, run->sink, error) == SPB_OK &&
        (!run->started || spb_start_thread(&self->thread, work, self))) {
        run->started++;
        return true;
    }
    spb_worker_close(&self->worker);
    return false;
}

static void *work(void *opaque) {
    runner *self = opaque;
    shared *run = self->run;
    spb_error ignored;
    while (take_chunk(self)) {
        /* The calling thread starts the others once it is clear that there is work for them. */
        while (self->sequence == 0 && !self->chunk.last && run->started < run->pipeline->settings->jobs &&
               open_runner(run, &ignored)) {
        }
        process_chunk(self);
    }
    flush_lane(self);
    pthread_mutex_lock(&run->lock);
    note_failure(self);
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

static void close_runner(runner *self, spb_run_result *result) {
    spb_counters_add(&result->counters, &self->worker.counters);
    spb_arena_reset(&self->worker.work.arena);
    spb_gate_report(self->worker.gate, &result->findings);
    spb_worker_close(&self->worker);
    spb_chunk_free(&self->chunk);
    spb_buffer_free(&self->problems);
}

spb_status spb_run(spb_pipeline *pipeline, const spb_run_options *options, const spb_sink *sink,
                   spb_run_result *result, spb_error *error) {
    shared run = {
        .pipeline = pipeline,
        .options = options,
        .sink = sink,
        .source = spb_source_new(&options->source),
        .assembler = {.history = &pipeline->history, .window = (size_t)pipeline->settings->assembly_window},
        .runners = calloc((size_t)pipeline->settings->jobs, sizeof(runner)),
        .lock = PTHREAD_MUTEX_INITIALIZER};
    spb_cond_init(&run.changed);
    if (run.source && run.runners && open_runner(&run, error))
        work(&run.runners[0]);
    else
        (void)spb_fail_memory(&run.failure);
    for (int i = 1; i < run.started; i++)
        pthread_join(run.runners[i].thread, NULL);
    for (int i = 0; i < run.started; i++)
        close_runner(&run.runners[i], result);
    result->read_all = run.finished;
    free(run.runners);
    spb_assembler_free(&run.assembler);
    spb_source_free(run.source);
    pthread_cond_destroy(&run.changed);
    *error = run.failure;
    return run.failure.status;
}
