/* Verdicts on an answer: the user's judge, or else the checks that a case spells out. */
#ifndef SPB_REPLAY_JUDGE_H
#define SPB_REPLAY_JUDGE_H

#include "replay/child.h"

typedef struct spb_judge {
    spb_program program; /* Without arguments there is no judge. */
    double pass_at;      /* For a judge that gives a score alone. */
} spb_judge;

/* The verdicts on one side of a change. A zeroed struct has none. */
typedef struct spb_tally {
    int64_t passes, failures, scores;
    double score_sum;
    spb_str explanation; /* The latest, on the workspace's arena. */
} spb_tally;

/* Adds a verdict, unless there is neither a judge nor a check. No answer at all (null) fails. */
spb_status spb_judge_answer(const spb_judge *judge, spb_workspace *work, const spb_value *recorded,
                            const spb_value *answer, spb_tally *tally, spb_error *error);

/* "pass", "fail", "unstable", or null without a verdict. */
spb_value spb_tally_verdict(const spb_tally *tally);
/* The mean, or null without a score. */
spb_value spb_tally_score(const spb_tally *tally);

#endif
