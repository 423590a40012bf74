/* The one pipeline: reader, gen_ai mapping, policy, sink. Every entrance calls it. */
#ifndef SPB_PIPELINE_WORKER_H
#define SPB_PIPELINE_WORKER_H

#include "formats/format.h"
#include "pipeline/history.h"
#include "pipeline/record.h"
#include "pipeline/settings.h"
#include "policy/policy.h"

/* What the threads share. */
typedef struct spb_pipeline {
    const spb_settings *settings;
    spb_reporter reporter;
    spb_policy *policy;
    const spb_format *format; /* NULL to recognise each record's. */
    spb_arena arena;
    spb_history history;
    bool tracks_origins; /* Spans get their origins, which costs a hash of each record. */
    _Atomic bool warned_of_age;
} spb_pipeline;

/* The settings must be resolved, and outlive the pipeline. Close it after a failure too. */
spb_status spb_pipeline_open(spb_pipeline *pipeline, const spb_settings *settings, spb_reporter reporter,
                             spb_error *error);
void spb_pipeline_close(spb_pipeline *pipeline);

/* Where cleared traces go. Each worker has a lane of its own. Only `take` is required. */
typedef struct spb_sink {
    void *context;
    size_t lane_size; /* A lane starts as that many zero bytes. */
    /* The trace lasts for the call, in which the workspace may be used. */
    spb_status (*take)(void *context, void *lane, spb_workspace *work, const spb_cleared *cleared,
                       spb_error *error);
    /* After each chunk: first side by side, then one lane at a time and in the input's order. */
    spb_status (*seal)(void *context, void *lane, spb_error *error);
    spb_status (*commit)(void *context, void *lane, spb_error *error);
    /* When the input pauses or ends: hand on all that the lane holds. */
    spb_status (*flush)(void *context, void *lane, spb_error *error);
    /* One lane at a time. */
    void (*close_lane)(void *context, void *lane);
    /* Sees each trace record as it was parsed, before any policy. */
    void (*inspect)(void *context, void *lane, spb_workspace *work, const spb_record *record,
                    const spb_value *value);
} spb_sink;

/* One thread's pass through the pipeline. */
typedef struct spb_worker {
    spb_pipeline *pipeline;
    const spb_sink *sink;
    void *lane;
    spb_workspace work; /* The caller resets its arena between records. */
    spb_gate *gate;
    spb_counters counters;
} spb_worker;

/* The worker must not move. Close it after a failure too. */
spb_status spb_worker_open(spb_worker *worker, spb_pipeline *pipeline, const spb_sink *sink,
                           spb_error *error);
void spb_worker_close(spb_worker *worker);

/* What is wrong with a record, and where. */
typedef struct spb_problem {
    const char *file;
    uint64_t line;
    spb_error error; /* SPB_OK if nothing is. */
} spb_problem;

/* Gives the record's traces, linked by `next`; they last until the next record or the arena's reset. A
 * record can have both traces and a problem. Both are counted. */
spb_trace *spb_worker_read(spb_worker *worker, const spb_record *record, spb_problem *problem);

/* Takes a whole trace, or all that will be had of one, to the sink. For a fragment, call
 * spb_history_recall first. A failure is the sink's or the machine's, never the trace's. */
spb_status spb_worker_finish(spb_worker *worker, spb_trace *trace, spb_error *error);

#endif
