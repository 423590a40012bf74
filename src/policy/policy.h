/* The policy: which traces leave, and with what. It is the only way to the encoder, which takes nothing
 * but an spb_cleared. */
#ifndef SPB_POLICY_POLICY_H
#define SPB_POLICY_POLICY_H

#include "base/table.h"
#include "genai/mapping.h"
#include "policy/options.h"
#include "policy/redact.h"

/* Constant once opened, so threads share it. */
typedef struct spb_policy spb_policy;
/* One thread's use of a policy. */
typedef struct spb_gate spb_gate;

/* A trace that has passed the policy. Only the policy makes one. */
typedef struct spb_cleared {
    const spb_trace *trace;
    spb_str site_prefix;
} spb_cleared;

typedef enum spb_verdict {
    SPB_KEEP,
    SPB_NOT_SELECTED,
    SPB_NOT_SAMPLED,
    SPB_TOO_OLD
} spb_verdict;

/* What the policy held back. A zeroed struct is empty. */
typedef struct spb_findings {
    spb_arena arena;
    spb_table withheld; /* From a key's redacted name to an spb_withheld. */
    int64_t redactions[SPB_SECRET_COUNT];
} spb_findings;

typedef struct spb_withheld {
    int64_t count;
    bool unknown; /* Not known to be content, so a --keep pattern would let it through. */
} spb_withheld;

/* Both arguments must outlive the policy. */
spb_status spb_policy_open(const spb_policy_options *options, const spb_mapping *mapping, spb_policy **policy,
                           spb_error *error);
void spb_policy_close(spb_policy *policy);
const spb_redaction *spb_policy_redaction(const spb_policy *policy);

/* The workspace and the counters must outlive the gate. NULL without memory. */
spb_gate *spb_gate_new(const spb_policy *policy, spb_workspace *work, spb_counters *counters);
void spb_gate_free(spb_gate *gate);

/* Selects and samples a mapped trace. It sets `forced` on one that is interesting. */
spb_verdict spb_gate_judge(spb_gate *gate, spb_trace *trace);

/* Takes out of the trace just judged all that must not leave. The result lasts as long as the trace and
 * the workspace's arena. */
spb_status spb_gate_clear(spb_gate *gate, spb_trace *trace, spb_cleared *cleared, spb_error *error);

/* The same trace without the spans that `left_out` marks. False without memory. */
bool spb_cleared_subset(spb_arena *arena, const spb_cleared *whole, const bool *left_out,
                        spb_cleared *subset);

/* Adds all that this gate has held back so far. */
void spb_gate_report(spb_gate *gate, spb_findings *findings);

#endif
