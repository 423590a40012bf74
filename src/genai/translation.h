/* What the translators of messages, parts and tool definitions share: an account of the source, so that
 * whatever finds no place in the conventions' shape is still there afterwards. */
#ifndef SPB_GENAI_TRANSLATION_H
#define SPB_GENAI_TRANSLATION_H

#include "model/coerce.h"
#include "json/workspace.h"

typedef struct spb_translation {
    spb_workspace *work;
    spb_arena *arena;
    spb_builder unplaced; /* Values, and objects of left-over members, in the source's order. */
    spb_value system;     /* Instructions that a request passes apart from its messages, or null. */
    spb_builder tools;    /* Tool definitions that stood beside or among the messages. */
} spb_translation;

/* An object of the source, and which of its members have been placed. Those past the 64th always count as
 * left over, so they may be repeated but are never lost. */
typedef struct spb_object {
    const spb_value *map;
    uint64_t placed;
} spb_object;

/* The first member, of a list of names such as "a|b", that holds something; else &spb_null. */
const spb_value *spb_peek(const spb_value *map, const char *names);

/* Counts a member as placed, and gives it back. */
const spb_value *spb_place(spb_object *object, const spb_value *member);

static inline const spb_value *spb_take(spb_object *object, const char *names) {
    return spb_place(object, spb_peek(object->map, names));
}

/* Takes the member only if it is a string. */
const spb_value *spb_take_text(spb_object *object, const char *names);

/* Records the members that were not placed, but for those that hold nothing. */
void spb_leave_rest(spb_translation *state, const spb_object *object);
void spb_leave(spb_translation *state, const spb_value *value);

/* A member in just this spelling, as a schema would find it. */
const spb_value *spb_exactly(const spb_value *map, const char *name);

/* A map of those members whose value is not null. */
spb_value spb_compact_map(spb_arena *arena, const spb_member *members, size_t count);
#define SPB_MEMBER(name, value) \
    { SPB_STR_INIT(name), value }

static inline spb_value spb_list_of_one(spb_arena *arena, spb_value item) {
    return spb_array(spb_arena_clone(arena, &item, sizeof item), 1);
}

#endif
