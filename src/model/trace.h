/* The trace model. Everything in it lives on an arena or is borrowed from the parsed record. */
#ifndef SPB_MODEL_TRACE_H
#define SPB_MODEL_TRACE_H

#include "base/ids.h"
#include "model/value.h"

/* What is known about an attribute; the policy decides from this whether it may leave. */
typedef enum spb_class {
    SPB_CONTENT, /* Known to be written by a person or a model. */
    SPB_UNKNOWN, /* A field of an application's record: content unless declared otherwise. */
    SPB_FOREIGN, /* Put on a span by someone's instrumentation: metadata unless it looks like content. */
    SPB_METADATA /* Known not to be content. */
} spb_class;

enum {
    SPB_ATTR_SITE = 1, /* The name goes under the site namespace. */
    SPB_ATTR_RAW = 2   /* The value is still in the source's shape; see spb_offer. */
};

typedef struct spb_attr {
    const char *name;
    uint32_t name_len;
    uint16_t key; /* An spb_key, or 0 for a name that is not in the table. */
    uint8_t class;
    uint8_t flags;
    spb_value value;
} spb_attr;

/* Names may repeat until the policy, which keeps the first. */
typedef struct spb_attrs {
    spb_attr *items;
    uint32_t count, capacity, dropped;
} spb_attrs;

typedef struct spb_event {
    spb_str name;
    int64_t time;
    spb_attrs attrs;
} spb_event;

typedef struct spb_link {
    spb_trace_id trace_id;
    spb_span_id span_id;
    spb_str trace_state;
    uint32_t flags;
    spb_attrs attrs;
} spb_link;

/* A resource and a scope. Spans share these, also across traces, so later stages change only copies. */
typedef struct spb_emitter {
    spb_attrs resource, scope_attrs;
    spb_str resource_schema_url, scope_name, scope_version, scope_schema_url;
    bool own; /* The source has no scope, so the scope is ours and the user's settings name the resource. */
} spb_emitter;

/* The numbers are OTLP's. */
typedef enum spb_span_kind {
    SPB_KIND_UNSPECIFIED,
    SPB_KIND_INTERNAL,
    SPB_KIND_SERVER,
    SPB_KIND_CLIENT,
    SPB_KIND_PRODUCER,
    SPB_KIND_CONSUMER
} spb_span_kind;

typedef enum spb_span_status {
    SPB_STATUS_UNSET,
    SPB_STATUS_OK,
    SPB_STATUS_ERROR
} spb_span_status;

/* Which input a span came from, so that a resumed run knows it again: the record's hash, with the
 * span's place among that record's spans added to `low`. The pipeline sets it. */
typedef spb_hash128 spb_origin;

typedef struct spb_span {
    spb_span_id id, parent; /* A root's parent is 0. */
    int64_t start, end;
    spb_str name, status_message, trace_state;
    spb_attrs attrs;
    spb_event *events;
    spb_link *links;
    uint32_t event_count, event_capacity, dropped_events;
    uint32_t link_count, link_capacity, dropped_links;
    uint32_t flags;
    uint8_t kind, status;
    bool name_is_ours;     /* Made by the convention, from attributes; not the source's own words. */
    bool llm;              /* Of an LLM operation, in any vocabulary. */
    spb_builder *withheld; /* The names that the policy took off, as strings, if it was asked to list them. */
    const spb_emitter *emitter;
    spb_origin origin;
} spb_span;

/* Part of a source record that can be read only once its trace is assembled, such as a later patch. */
typedef struct spb_piece {
    spb_value value;
    int role; /* For the format's own use. */
    spb_origin origin;
} spb_piece;

typedef struct spb_trace {
    spb_trace_id id;
    spb_str source_id; /* The source's spelling of the id, if ours replaces it. */
    spb_span *spans;
    spb_piece *pieces;
    uint32_t span_count, span_capacity, piece_count, piece_capacity;
    const struct spb_format *format;
    int64_t fallback_time; /* The file's modification time, or the time of arrival. */
    int64_t first_end;     /* When the first part that we saw of this trace ended; 0 if this is it. */
    bool fragment;         /* More of it may be in other records. */
    bool foreign;          /* Its spans were made by someone's OpenTelemetry, Jaeger or Zipkin tracer. */
    bool late;             /* An earlier part has already left. */
    bool has_llm;          /* It, or an earlier part, has a span of an LLM operation. */
    bool forced;           /* It, or an earlier part, was kept as interesting. */
    bool used_fallback_time;
    struct spb_trace *next; /* For whoever holds a list of traces. */
} spb_trace;

static inline spb_str spb_attr_name(const spb_attr *attr) {
    return (spb_str){attr->name, attr->name_len};
}

/* Makes room for `count` more entries, so that adding them moves nothing. */
bool spb_attrs_reserve(spb_arena *arena, spb_attrs *attrs, uint32_t count);
bool spb_trace_reserve(spb_arena *arena, spb_trace *trace, uint32_t span_count);

/* Each of these gives a new entry at the end, or NULL. Earlier entries may move. */
SPB_HOT spb_attr *spb_attrs_append(spb_arena *arena, spb_attrs *attrs) {
    return attrs->count < attrs->capacity || spb_attrs_reserve(arena, attrs, 1)
               ? &attrs->items[attrs->count++]
               : NULL;
}
spb_span *spb_trace_add_span(spb_arena *arena, spb_trace *trace);
spb_piece *spb_trace_add_piece(spb_arena *arena, spb_trace *trace, const spb_value *value, int role);
spb_event *spb_span_add_event(spb_arena *arena, spb_span *span, spb_str name, int64_t time);
spb_link *spb_span_add_link(spb_arena *arena, spb_span *span);

/* Closes the gap; the order of the others stays. */
void spb_attrs_remove(spb_attrs *attrs, spb_attr *attr);

/* The first span without a parent, else the earliest. The trace must have a span. */
spb_span *spb_trace_root(const spb_trace *trace);

/* The earliest start and the latest end. Spans without a time do not count. */
void spb_trace_extent(const spb_trace *trace, int64_t *start, int64_t *end);

/* Adds the spans and pieces of `part` to `whole`. What they point to is shared, not copied. */
void spb_trace_absorb(spb_arena *arena, spb_trace *whole, const spb_trace *part);

/* The same, but what is added borrows nothing from `part`. */
void spb_trace_absorb_copy(spb_arena *arena, spb_trace *whole, const spb_trace *part);

/* A copy that borrows nothing from the original, or NULL. */
spb_trace *spb_trace_copy(spb_arena *arena, const spb_trace *trace);

/* Either may be NULL. */
bool spb_emitter_eq(const spb_emitter *a, const spb_emitter *b);

#endif
