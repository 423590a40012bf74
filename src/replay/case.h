/* The case file: what one request consumed and answered, as JSON that people read and edit
 * (docs/replay.md). */
#ifndef SPB_REPLAY_CASE_H
#define SPB_REPLAY_CASE_H

#include "json/workspace.h"

#define SPB_CASE_VERSION_KEY "spanbridge_case"

enum {
    SPB_CASE_VERSION = 1,
    SPB_LARGEST_CASE = 256 << 20
};

/* A map of the given members, on the arena: SPB_OBJECT(arena, SPB_FIELD("a", one), ...). */
#define SPB_FIELD(literal, value) ((spb_member){SPB_STR(literal), (value)})
#define SPB_OBJECT(arena, ...) \
    spb_object((arena), (spb_member[]){__VA_ARGS__}, sizeof((spb_member[]){__VA_ARGS__}) / sizeof(spb_member))

static inline spb_value spb_object(spb_arena *arena, const spb_member *members, size_t count) {
    return spb_map(spb_arena_clone(arena, members, count * sizeof *members), (uint32_t)count);
}

static inline spb_value spb_text_or_null(spb_str text) {
    return text.len ? spb_string(text) : spb_null;
}

/* Reads and checks a case, onto the workspace's arena. SPB_ERR_FORMAT is for JSON that is no case. */
spb_status spb_load_case(spb_workspace *work, const char *path, spb_value *loaded, spb_error *error);

/* Bytes that are equal for values that say the same, whatever their key order or JSON quoting. */
spb_str spb_canonical(spb_workspace *work, spb_str name, const spb_value *value);

/* JSON with a line for each entry. */
void spb_write_indented(spb_buffer *out, const spb_value *value);

#endif
