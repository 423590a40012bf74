/* One request, or one stretch of a file, on its way through the pipeline: all of it is committed or none.
 * Intakes are pooled, and taking one waits until one is free. */
#ifndef SPB_SERVE_INTAKE_H
#define SPB_SERVE_INTAKE_H

#include "pipeline/assembler.h"
#include "serve/holding.h"

/* A worker's lane: the requests that its cleared traces make. */
typedef struct serve_lane {
    spb_buffer bytes[SPB_SIGNAL_COUNT];
    int64_t items[SPB_SIGNAL_COUNT];
    bool measures;  /* Set `shape` for the next trace. */
    uint64_t shape; /* Differs between two clearings of a trace if one withheld or masked more. */
} serve_lane;

typedef struct serve_intake {
    serve_bridge *bridge;
    bool busy;  /* These two are the bridge's to guard. */
    int wanted; /* Reports that wait for it. */

    spb_sink sink;
    spb_worker worker;
    spb_worker second; /* Clears a copy of a trace as it would be cleared if more were known. */
    spb_assembler assembler;
    spb_generation *gathered;

    /* What the commit is to store, beside the worker's lane. */
    spb_arena arena;
    serve_held *held;
    spb_buffer notes, packed;
    spb_buffer newcomers; /* The ids of traces whose first part is not committed yet. */
    ZSTD_CCtx *packer;
    bool in_transaction, has_traces;

    spb_error failure;   /* Ours, not the input's. Sticky. */
    spb_problem problem; /* The first record that was unreadable, without its file. */
} serve_intake;

spb_status serve_intake_open(serve_intake *intake, serve_bridge *bridge, spb_error *error);
void serve_intake_close(serve_intake *intake);

serve_intake *serve_intake_take(serve_bridge *bridge);
/* Forgets all that was not committed. */
void serve_intake_return(serve_intake *intake);

/* `format` may be NULL, for the user's choice. Parts of one trace are joined until the commit, unless the
 * record is `alone`. */
void serve_intake_read(serve_intake *intake, const spb_record *record, const spb_format *format, bool alone);

/* Takes a part of a trace to the lane, or to those that are held. It must lie in the worker's arena. */
void serve_intake_clear(serve_intake *intake, spb_trace *trace);

/* Starts the transaction early, for what must be read or written together with the data. */
serve_spool *serve_intake_spool(serve_intake *intake);

/* Clears the parts that were gathered. The commit does so too. */
void serve_intake_assemble(serve_intake *intake);

/* Afterwards the intake can only be returned. */
spb_status serve_intake_commit(serve_intake *intake, spb_error *error);

/* The sink that fills a serve_lane. */
spb_sink serve_lane_sink(const spb_settings *settings);

#endif
