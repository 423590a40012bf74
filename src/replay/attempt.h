/* One run of the user's program on one case, with its tool calls answered from the record. */
#ifndef SPB_REPLAY_ATTEMPT_H
#define SPB_REPLAY_ATTEMPT_H

#include "policy/redact.h"
#include "replay/child.h"

/* Its values are redacted, as the case's are, and live on the arena of the redactor's workspace. */
typedef struct spb_attempt {
    spb_value answer;
    spb_value stray_call; /* The name and arguments of a call that the record lacks; else null. */
    int64_t calls, calls_matched_redacted;
} spb_attempt;

/* `number` counts from 1. A stray call ends the run, and is no failure. */
spb_status spb_run_attempt(const spb_program *program, spb_redactor *redactor, const spb_value *recorded,
                           int64_t number, spb_attempt *attempt, spb_error *error);

#endif
