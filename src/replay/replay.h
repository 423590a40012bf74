/* Replaying a set of cases, and what came of each. */
#ifndef SPB_REPLAY_REPLAY_H
#define SPB_REPLAY_REPLAY_H

#include <pthread.h>

#include "base/list.h"
#include "policy/redact.h"
#include "replay/judge.h"

typedef enum spb_outcome {
    SPB_FAIL_TO_PASS,
    SPB_PASS_TO_FAIL,
    SPB_UNCHANGED,
    SPB_UNSTABLE,
    SPB_OFF_TRACE,
    SPB_ERRORED,
    SPB_OUTCOME_COUNT
} spb_outcome;

/* As in the JSON report: "fail_to_pass". */
spb_str spb_outcome_name(spb_outcome outcome);

typedef struct spb_replayed {
    const char *path;
    bool named;    /* On the command line, rather than found in a folder. */
    bool finished; /* False for JSON in a folder that is no case, and after an interruption. */
    spb_outcome outcome;
    spb_value report; /* The case's entry in the JSON report (docs/replay.md). */
} spb_replayed;

/* Zero it, and set the first group. */
typedef struct spb_replay {
    spb_program program;
    spb_judge judge;
    const spb_redaction *redaction;
    int64_t repeat, jobs;
    void (*on_progress)(uint32_t done, uint32_t count); /* Optional. Called one at a time. */

    spb_replayed *cases; /* In the order of their paths. */
    uint32_t count, capacity, started, done;
    int64_t outcomes[SPB_OUTCOME_COUNT];
    spb_error failure; /* What ended the run early. */
    spb_arena arena;
    pthread_mutex_t lock;
} spb_replay;

/* Replays the files named, and the .json files in the folders named. A case's failure is its outcome; this
 * fails if the run as a whole cannot go on. */
spb_status spb_replay_run(spb_replay *replay, const spb_list *paths, spb_error *error);

#endif
