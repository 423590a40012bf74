/* Runs a set of inputs through the pipeline on several threads. The result does not depend on how many. */
#ifndef SPB_PIPELINE_RUN_H
#define SPB_PIPELINE_RUN_H

#include "pipeline/source.h"
#include "pipeline/worker.h"

typedef struct spb_run_options {
    spb_source_options source;
    /* Called in the input's order, one at a time. */
    void (*on_problem)(void *context, const spb_problem *problem);
    void *context;
    const atomic_bool *interrupt; /* Optional: ends the run after the chunks in hand. */
} spb_run_options;

/* A zeroed struct is empty. */
typedef struct spb_run_result {
    spb_counters counters;
    spb_findings findings;
    bool read_all; /* The run reached the end of its inputs. */
} spb_run_result;

/* Adds to the result also when it fails. Broken input is no failure. */
spb_status spb_run(spb_pipeline *pipeline, const spb_run_options *options, const spb_sink *sink,
                   spb_run_result *result, spb_error *error);

static inline void spb_run_result_free(spb_run_result *result) {
    spb_arena_free(&result->findings.arena);
}

#endif
