/* A mapping file, checked and ready to apply (docs/map-files.md). */
#ifndef SPB_FORMATS_MAP_RULES_H
#define SPB_FORMATS_MAP_RULES_H

#include "formats/app_span.h"

/* What a mapping can say of a trace or a step. Those before MAP_ID are for traces alone, and those from
 * MAP_PARENT on for steps alone. */
#define SPB_MAP_FIELDS(X)                 \
    X(MAP_SERVICE, "service")             \
    X(MAP_ID, "id")                       \
    X(MAP_NAME, "name")                   \
    X(MAP_START, "start")                 \
    X(MAP_END, "end")                     \
    X(MAP_DURATION, "duration")           \
    X(MAP_MODEL, "model")                 \
    X(MAP_PROVIDER, "provider")           \
    X(MAP_CONVERSATION, "conversation")   \
    X(MAP_USER, "user")                   \
    X(MAP_COST, "cost")                   \
    X(MAP_STATUS, "status")               \
    X(MAP_ERROR, "error")                 \
    X(MAP_INPUT, "input")                 \
    X(MAP_OUTPUT, "output")               \
    X(MAP_SCORES, "scores")               \
    X(MAP_PARENT, "parent")               \
    X(MAP_KIND, "kind")                   \
    X(MAP_TOOL, "tool")                   \
    X(MAP_AGENT, "agent")                 \
    X(MAP_SOURCE, "source")               \
    X(MAP_USAGE, "usage")                 \
    X(MAP_INPUT_TOKENS, "input_tokens")   \
    X(MAP_OUTPUT_TOKENS, "output_tokens") \
    X(MAP_CACHED_TOKENS, "cached_tokens")

/* A trace or a step, once mapped, is an array of those fields' values and then these. */
enum {
    SPB_MAP_FIELDS(SPB_FIELD_ID) MAP_FIELD_COUNT,
    MAP_METADATA = MAP_FIELD_COUNT,
    MAP_CONTENT,
    MAP_UNMAPPED,
    MAP_TITLE_INPUT, /* What {input} matched in a title, if the step has an input besides. */
    MAP_SLOT_COUNT
};

/* A JSON Pointer. */
typedef struct spb_pointer {
    spb_str text; /* Followed by a NUL. */
    spb_str *tokens;
    uint32_t count;
} spb_pointer;

/* Where one value comes from. A zeroed struct gives nothing. */
typedef struct spb_map_source {
    spb_pointer *pointers; /* The first that finds something counts. */
    uint32_t pointer_count;
    spb_value table, fallback;
    int64_t unit;  /* In nanoseconds, or 0. */
    bool relative; /* The time counts from the trace's start. */
} spb_map_source;

typedef struct spb_map_extra {
    spb_str name;
    int slot; /* MAP_METADATA or MAP_CONTENT. */
    spb_map_source source;
} spb_map_extra;

typedef struct spb_map_section {
    spb_map_source fields[MAP_FIELD_COUNT];
    spb_map_extra *extras;
    uint32_t extra_count;
} spb_map_section;

/* A hole in a title pattern, and the text after it. */
typedef struct spb_map_hole {
    int field; /* -1 for '*'. */
    spb_str after;
} spb_map_hole;

typedef struct spb_map_title {
    spb_str prefix;
    spb_map_hole *holes;
    uint32_t hole_count;
    spb_value kind, name;
} spb_map_title;

typedef struct spb_map_rules {
    spb_format format; /* First, so that the format leads to its rules. */
    spb_map_section trace, step;
    spb_map_source steps, children;
    spb_map_title *titles;
    uint32_t title_count;
} spb_map_rules;

/* The operation that a kind stands for; SPB_OP_OTHER for a word that we do not know. */
spb_operation spb_map_operation(spb_str kind);

spb_status spb_read_mapped(spb_reading *reading, const spb_value *record);
void spb_finish_mapped(spb_workspace *work, spb_trace *trace);

/* The roles of the pieces. */
enum {
    SPB_MAPPED_HEADER,
    SPB_MAPPED_STEP
};

#endif
