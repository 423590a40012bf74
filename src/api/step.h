/* The inside of a step, from its start on a caller's thread until the dispatcher has encoded it. */
#ifndef SPB_API_STEP_H
#define SPB_API_STEP_H

#include <pthread.h>

#include "api/traceparent.h"
#include "model/trace.h"
#include "json/workspace.h"

/* What the steps under one first step share. */
typedef struct spb_recording {
    spb_exporter *exporter;
    spb_context context;  /* The first step's. */
    int64_t clock_offset; /* From ticks to the time of day, so that setting the clock bends no duration. */
    bool continued;       /* The first step's parent is elsewhere. */
    bool recorded;        /* False if the steps only carry context. */

    /* Under the exporter's lock. */
    int64_t open_steps, live_steps;

    /* The dispatcher's: the ended steps that wait for the rest. */
    spb_step *first, *last;
    uint32_t held_count;
    int64_t held_since;
    bool complete, partly_sent;
    struct spb_recording *next;

    spb_str state;
    char state_text[];
} spb_recording;

/* Most steps need no other memory. */
enum {
    SPB_STEP_ROOM = 768
};

struct spb_step {
    spb_step *next;
    spb_recording *recording;
    pthread_mutex_t lock; /* Guards all below until the step ends. */
    spb_step_kind kind;
    bool closes_recording;
    bool has_other_keys; /* Some attribute's name is not in the table of keys. */
    int64_t size;        /* As the queue counted it. */
    spb_str input, output;
    spb_builder messages;
    spb_arena arena;
    spb_span span;
    uint64_t room[SPB_STEP_ROOM / sizeof(uint64_t)];
};

/* Starts a recording whose first step has the given context. `parent` is 0 for a root. */
spb_step *spb_step_start_at(spb_exporter *exporter, const spb_context *context, spb_span_id parent,
                            spb_str state, spb_step_kind kind, const char *name);

/* A copy in the step, as UTF-8. Empty for NULL. */
spb_str spb_step_own_text(spb_step *step, const char *text);

/* Adds an ended step to a trace, in the conventions' terms. The span borrows from the step. */
void spb_add_step_span(spb_workspace *work, const spb_step *step, spb_trace *trace);

#endif
