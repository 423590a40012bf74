/* Trace and span ids, and the published formulas that derive them (docs/mapping.md). */
#ifndef SPB_BASE_IDS_H
#define SPB_BASE_IDS_H

#include "base/hash.h"

typedef struct spb_trace_id {
    uint8_t bytes[16];
} spb_trace_id;

/* The id's eight bytes read as a big-endian number. 0 is no id. */
typedef uint64_t spb_span_id;

enum {
    SPB_TRACE_ID_TEXT = 33,
    SPB_SPAN_ID_TEXT = 17
};

uint64_t spb_load_big_endian(const void *bytes);
void spb_store_big_endian(void *bytes, uint64_t number);

bool spb_trace_id_is_zero(const spb_trace_id *id);

static inline bool spb_trace_id_eq(const spb_trace_id *a, const spb_trace_id *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

/* Keeps 32 hex digits or a UUID and gives true; hashes anything else and gives false. */
bool spb_trace_id_from_text(spb_str text, spb_trace_id *id);
spb_trace_id spb_trace_id_from_hash(spb_hash128 hash);

/* Keeps 16 hex digits; hashes anything else together with the trace id. Never 0. */
spb_span_id spb_span_id_from_text(const spb_trace_id *trace, spb_str text);
/* For a span with no id of its own, by its place in the record. */
spb_span_id spb_span_id_from_position(const spb_trace_id *trace, uint64_t position);
/* For the root of a trace whose format has no root span. */
spb_span_id spb_root_span_id(const spb_trace_id *trace);
/* Another id that follows from `id`: for the n-th repeat of it, and under a salt. */
spb_span_id spb_span_id_variant(const spb_trace_id *trace, spb_span_id id, uint64_t n);

spb_trace_id spb_trace_id_salted(const spb_trace_id *id, spb_str salt);

/* Lower-case hex. These end `out` with a NUL and give it back. */
const char *spb_trace_id_text(char out[SPB_TRACE_ID_TEXT], const spb_trace_id *id);
const char *spb_span_id_text(char out[SPB_SPAN_ID_TEXT], spb_span_id id);

#endif
