/* What the user decided about what may leave. Text is borrowed, and must outlive the policy. */
#ifndef SPB_POLICY_OPTIONS_H
#define SPB_POLICY_OPTIONS_H

#include "base/list.h"
#include "base/number.h"

typedef enum spb_content_form {
    SPB_FORM_STRUCTURED,
    SPB_FORM_JSON_STRING
} spb_content_form;

/* An unset count is the specification's 128, but does not apply to a trace that only passes through.
 * An unset length is no limit. */
typedef struct spb_limits {
    int64_t attributes, events, links, event_attributes, link_attributes;
    int64_t value_length;       /* Characters in each string of a span's attribute, at any depth. */
    int64_t other_value_length; /* The same for events and links. */
    int64_t string_bytes;       /* Bytes in an attribute that is itself a string. */
    int64_t span_bytes;         /* So that a span fits in a request. */
} spb_limits;

typedef struct spb_policy_options {
    /* Selection. Times are 0 when unset. */
    spb_list ids, conditions;
    int64_t since, until;
    int64_t max_age; /* Negative when unset. It follows the clock, for a process that runs for weeks. */
    int64_t shard, shard_count; /* The first counts from 1. */
    int64_t oldest_usable;      /* The age past which the backend drops a span, or unset. */

    /* Sampling. The shares are negative when unset. */
    double sample, content_sample, keep_costlier_than;
    int64_t keep_slower_than;

    int capture_content; /* 1, 0 or unset. */
    int content_form;    /* An spb_content_form. */
    spb_list keep, drop;
    const char *blob_root, *content_dir;

    spb_list redact_patterns, unredacted_kinds;
    const char *redact_key_file;

    const char *id_salt;
    int64_t shift_to; /* Each trace is moved to end at this time; 0 moves none. */
    spb_list resource;
    spb_list result_paths;
    spb_limits limits;
    bool list_withheld; /* Fill each span's `withheld`. */
} spb_policy_options;

#endif
