/* The inside of the policy, shared by its steps. */
#ifndef SPB_POLICY_GATE_H
#define SPB_POLICY_GATE_H

#include "policy/policy.h"

/* What follows from an attribute's name alone. */
typedef struct spb_name_rule {
    bool kept, kept_by_exact_name, dropped;
    bool names_content, names_a_measure, names_a_secret, names_a_url;
    bool needs_redaction;
    spb_withheld withheld;
    uint64_t seen_in_list; /* The last list of attributes that had this name. */
} spb_name_rule;

typedef struct spb_condition spb_condition;

struct spb_policy {
    const spb_policy_options *options;
    const spb_mapping *mapping;
    spb_arena arena;
    spb_redaction redaction;
    spb_condition *conditions;
    spb_table selected_ids, results;
    uint64_t sample_threshold, content_threshold;
    int blob_root;           /* An open folder, or -1. */
    const char *content_dir; /* Absolute, or NULL. */
};

struct spb_gate {
    const spb_policy *policy;
    const spb_policy_options *options;
    spb_workspace *work;
    spb_arena *arena; /* The workspace's. */
    spb_counters *counters;
    spb_redactor redactor;

    spb_name_rule key_rules[SPB_KEY_COUNT];
    spb_table name_rules[2]; /* For other names: those that stand as they are, and those under site. */
    spb_name_rule overflow;  /* For the name in hand once those tables are full. */
    spb_withheld status_messages;
    spb_arena rule_arena;
    uint64_t lists; /* How many lists of attributes have been screened. */

    /* About the trace in hand. */
    const char *reason; /* Why sampling keeps it; NULL without sampling. */
    bool capture;
    bool foreign;
    bool passing_through; /* Somebody else's trace, with no LLM span. */
    bool llm_failed;
};

/* Stands in spanbridge.content_keys for the status message. */
#define SPB_STATUS_MESSAGE_KEY "otel.status_description"

/* rules.c */
void spb_init_key_rules(spb_gate *gate);
spb_name_rule *spb_rule_for_name(spb_gate *gate, const spb_attr *attr);
static inline spb_name_rule *spb_rule_for(spb_gate *gate, const spb_attr *attr) {
    return attr->key ? &gate->key_rules[attr->key] : spb_rule_for_name(gate, attr);
}

/* select.c */
spb_status spb_prepare_selection(spb_policy *policy, spb_error *error);
bool spb_is_selected(spb_gate *gate, const spb_trace *trace, int64_t start);

/* sampling.c */
void spb_prepare_sampling(spb_policy *policy);
bool spb_sample(spb_gate *gate, spb_trace *trace, int64_t duration);
void spb_mark_sampled(spb_gate *gate, spb_trace *trace);

/* content.c. After screening, each attribute is redacted, has a name of its own, and is SPB_METADATA or
 * SPB_CONTENT that was captured. */
typedef struct spb_screening {
    bool status_is_content;    /* The status message is, and it was captured. */
    bool name_repeats_content; /* The source's name for the span repeats what was withheld. */
    bool name_is_scanned;      /* Our name for it is made of an attribute in which redaction found nothing. */
} spb_screening;
spb_screening spb_screen_span(spb_gate *gate, spb_span *span);
void spb_screen_emitter(spb_gate *gate, spb_emitter *emitter);

/* names.c */
void spb_guard_names(spb_gate *gate, spb_span *span, const spb_screening *screening);

/* blobs.c */
spb_status spb_prepare_blobs(spb_policy *policy, spb_error *error);
void spb_resolve_blobs(spb_gate *gate, spb_span *span);
spb_status spb_store_content(spb_gate *gate, spb_span *span, spb_error *error);

/* results.c */
spb_status spb_load_results(spb_policy *policy, spb_error *error);
void spb_join_results(spb_gate *gate, spb_trace *trace);

/* limits.c. `weight` is that of the span's values. */
void spb_limit_span(spb_gate *gate, spb_span *span, size_t weight, bool status_is_content);
void spb_drop_repeated_names(spb_gate *gate, spb_attrs *attrs);

/* relocate.c */
void spb_relocate(spb_gate *gate, spb_trace *trace);

#endif
