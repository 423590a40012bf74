/* The sink behind `cases`: a file for each trace that can be replayed. */
#ifndef SPB_REPLAY_PROMOTION_H
#define SPB_REPLAY_PROMOTION_H

#include "pipeline/worker.h"
#include "json/workspace.h"

/* Zero it, and set the first two. The folder must exist. */
typedef struct spb_promotion {
    const char *folder;
    spb_reporter reporter;

    int64_t written, with_gaps; /* The second are among the first. */
    int64_t kept;               /* Files that somebody has worked on, and that were left alone. */
    int64_t refused;            /* Traces that gave no case. */
    int64_t messages;
    spb_workspace work;
    spb_arena arena;
    spb_table fates; /* Of the traces so far, by id. */
} spb_promotion;

spb_sink spb_promotion_sink(spb_promotion *promotion);
void spb_promotion_free(spb_promotion *promotion);

#endif
