/* The inside of an exporter. Callers fill a queue (queue.c); one thread, the dispatcher (dispatch.c), takes
 * it through the pipeline to the delivery. While the backend is behind, that thread waits and the queue
 * fills. */
#ifndef SPB_API_EXPORTER_H
#define SPB_API_EXPORTER_H

#include <stdatomic.h>

#include "api/config.h"
#include "api/process.h"
#include "api/step.h"
#include "export/batcher.h"
#include "pipeline/assembler.h"
#include "pipeline/source.h"
#include "pipeline/worker.h"

typedef struct spb_submission {
    struct spb_submission *next;
    int64_t arrival;
    size_t size;
    char bytes[];
} spb_submission;

/* A call of flush, on its caller's stack. */
typedef struct spb_flush {
    struct spb_flush *next;
    uint64_t ticket;
    bool sealed;       /* All that it waits for is in batches, whose tags are below its ticket. */
    int64_t unsettled; /* Items in those batches. */
} spb_flush;

typedef struct spb_load {
    int64_t items, bytes;
} spb_load;

/* What the dispatcher takes off the queue at once, and gives back when it is done. */
typedef struct spb_round {
    spb_step *steps;
    spb_submission *submissions;
    uint64_t last_ticket;
    bool flushing, due, crowded, last;

    spb_step *used_steps;
    spb_load freed;
    int64_t counts[SPB_COUNT_KINDS];
} spb_round;

/* For the dispatcher's thread alone. */
typedef struct spb_dispatcher {
    pthread_t thread;
    bool started;
    spb_sink sink;
    spb_worker worker;
    spb_batcher batcher;
    spb_assembler assembler;
    spb_chunk chunk;
    spb_recording *held;
    spb_round round;
    int64_t tag;     /* For new batches. */
    int64_t batched; /* Spans and log records, ever. */
    int64_t complaints;
    uint32_t counted; /* Of the trace in hand: the spans that are in RECORDED. */
} spb_dispatcher;

struct spb_exporter {
    spb_config config;
    spb_reporter reporter;
    unsigned forks;
    spb_pipeline pipeline;
    spb_delivery *delivery;
    spb_dispatcher dispatcher;
    /* In a child of fork, where the lock may be held by a thread that is gone. */
    atomic_int_fast64_t steps_after_fork, submissions_after_fork;

    pthread_mutex_t lock; /* Guards all below. */
    pthread_cond_t work_waiting, settled;
    spb_step *steps, **steps_end, *spare_steps;
    spb_submission *submissions, **submissions_end;
    spb_load load;    /* Queued, or held by the dispatcher. */
    spb_load waiting; /* Queued. */
    int64_t wake_at;  /* So many waiting items are worth waking the dispatcher for. */
    int64_t due;      /* In ticks: when all that is held must be sent. SPB_FOREVER if nothing is. */
    int64_t open_steps, spare_count, settled_items;
    spb_flush *flushes;
    uint64_t last_ticket;
    bool closing, closed;
    int64_t counts[SPB_COUNT_KINDS];
};

static inline bool spb_is_inherited(const spb_exporter *exporter) {
    return exporter->forks != spb_forks;
}

/* So that a stream of broken records does not flood the log. */
static inline bool spb_may_complain(spb_dispatcher *dispatcher) {
    return dispatcher->complaints++ < 100;
}

/* exporter.c. Like spb_exporter_open, but takes the configuration as it is, with its arena. */
spb_status spb_exporter_adopt(spb_config *config, spb_exporter **exporter, spb_error *error);
/* Frees what is left of a closed exporter once no step is open. */
void spb_exporter_free(spb_exporter *exporter);

/* queue.c. A new step is uninitialised but for its lock; NULL has been counted as a drop. */
spb_step *spb_queue_new_step(spb_recording *recording);
void spb_queue_count_lost_step(spb_exporter *exporter);
void spb_queue_add_step(spb_step *step);
/* The dispatcher's side. `holding` says that it has something left to send. */
void spb_queue_await_round(spb_exporter *exporter, spb_round *round, bool holding);
void spb_queue_return_round(spb_exporter *exporter, spb_round *round);

/* flush.c */
void spb_seal_flushes(spb_exporter *exporter, uint64_t last_ticket, int64_t batched);
void spb_note_settled(void *exporter, const spb_batch *batch, const spb_settlement *settlement);

/* dispatch.c. Stop it after a failure too; it then says what the policy withheld. */
spb_status spb_dispatcher_start(spb_exporter *exporter, spb_error *error);
void spb_dispatcher_stop(spb_exporter *exporter);
/* Takes a trace through the pipeline, and counts its spans. `counted` says how many are in RECORDED. */
void spb_dispatch_trace(spb_exporter *exporter, spb_trace *trace, uint32_t counted);

/* submitted.c */
void spb_read_submissions(spb_exporter *exporter, spb_submission *submissions);
void spb_release_fragments(spb_exporter *exporter, int64_t born_before);

#endif
