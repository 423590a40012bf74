/* What a run counts. Each thread keeps its own counters, and they are added up when asked for. */
#ifndef SPB_MODEL_COUNTERS_H
#define SPB_MODEL_COUNTERS_H

#include <stdint.h>

#include "base/number.h"

/* The second column is the counter's name in reports. */
#define SPB_COUNTERS(X)                                     \
    X(FILES, "files")                                       \
    X(FILES_SKIPPED, "files_skipped")                       \
    X(FILES_UNCHANGED, "files_unchanged")                   \
    X(RECORDS_SKIPPED, "records_skipped")                   \
    X(RECORDS_UNREADABLE, "records_unreadable")             \
    X(TRACES, "traces")                                     \
    X(TRACES_KEPT, "traces_kept")                           \
    X(TRACES_FORCED, "traces_kept_as_interesting")          \
    X(TRACES_UNDATED, "traces_without_a_time")              \
    X(SPANS, "spans_read")                                  \
    X(SPANS_KEPT, "spans_kept")                             \
    X(SPANS_NOT_SAMPLED, "spans_not_sampled")               \
    X(SPANS_NOT_SELECTED, "spans_not_selected")             \
    X(SPANS_TOO_OLD, "spans_too_old")                       \
    X(SPANS_LATE, "spans_late")                             \
    X(SPANS_LATE_INTERESTING, "spans_late_and_interesting") \
    X(INPUT_TOKENS, "input_tokens")                         \
    X(OUTPUT_TOKENS, "output_tokens")                       \
    X(MISSING_PROVIDER, "missing_provider_name")            \
    X(MISSING_TOOL_NAME, "missing_tool_name")               \
    X(NAMES_REPLACED, "names_replaced")                     \
    X(VALUES_CUT, "values_cut")                             \
    X(ITEMS_DROPPED, "attributes_events_links_dropped")     \
    X(BLOBS_READ, "blobs_read")                             \
    X(BLOBS_MISSING, "blobs_missing")                       \
    X(RESULTS_JOINED, "results_joined")

typedef enum spb_counter {
#define X(id, name) SPB_N_##id,
    SPB_COUNTERS(X)
#undef X
    SPB_COUNTER_COUNT
} spb_counter;

typedef struct spb_counters {
    int64_t n[SPB_COUNTER_COUNT];
    int64_t earliest, latest; /* Of the traces that were selected, before any shift; 0 without one. */
} spb_counters;

const char *spb_counter_name(spb_counter counter);
void spb_counters_cover(spb_counters *counters, int64_t start, int64_t end);
void spb_counters_add(spb_counters *total, const spb_counters *more);

#endif
