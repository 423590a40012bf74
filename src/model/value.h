/* The one value type, for parsed JSON and for attributes.
 *
 * A value borrows what it points to, which is shared and never changed in place. Text is valid UTF-8:
 * every entrance checks or repairs it. */
#ifndef SPB_MODEL_VALUE_H
#define SPB_MODEL_VALUE_H

#include "base/arena.h"

/* No entrance lets a value nest deeper than this, so walks may recurse. */
enum {
    SPB_MAX_DEPTH = 512
};

typedef enum spb_type {
    SPB_NULL,
    SPB_BOOL,
    SPB_INT,
    SPB_DOUBLE,
    SPB_STRING,
    SPB_BYTES,
    SPB_ARRAY,
    SPB_MAP
} spb_type;

typedef struct spb_member spb_member;

typedef struct spb_value {
    uint16_t type;
    uint16_t constant; /* Text of our own, which needs no redaction. */
    uint32_t count;    /* Bytes, items or members. */
    union {
        bool boolean;
        int64_t integer;
        double real;
        const char *text;
        const struct spb_value *items;
        const spb_member *members;
    } as;
} spb_value;

struct spb_member {
    spb_str key;
    spb_value value;
};

#ifndef __cplusplus

/* What lookups give for something that is absent, so that they can be chained. */
extern const spb_value spb_null;

static inline spb_value spb_bool(bool boolean) {
    return (spb_value){.type = SPB_BOOL, .as.boolean = boolean};
}

static inline spb_value spb_int(int64_t integer) {
    return (spb_value){.type = SPB_INT, .as.integer = integer};
}

static inline spb_value spb_double(double real) {
    return (spb_value){.type = SPB_DOUBLE, .as.real = real};
}

static inline spb_value spb_string(spb_str text) {
    return (spb_value){.type = SPB_STRING, .count = (uint32_t)text.len, .as.text = text.ptr};
}

static inline spb_value spb_constant(spb_str text) {
    return (spb_value){
        .type = SPB_STRING, .constant = true, .count = (uint32_t)text.len, .as.text = text.ptr};
}

#define SPB_CONSTANT(literal) spb_constant(SPB_STR(literal))

static inline spb_value spb_bytes(spb_str bytes) {
    return (spb_value){.type = SPB_BYTES, .count = (uint32_t)bytes.len, .as.text = bytes.ptr};
}

/* Items that could not be allocated (NULL) give an empty container. */
static inline spb_value spb_array(const spb_value *items, uint32_t count) {
    return (spb_value){.type = SPB_ARRAY, .count = items ? count : 0, .as.items = items};
}

static inline spb_value spb_map(const spb_member *members, uint32_t count) {
    return (spb_value){.type = SPB_MAP, .count = members ? count : 0, .as.members = members};
}

static inline bool spb_is_container(const spb_value *value) {
    return value->type == SPB_ARRAY || value->type == SPB_MAP;
}

/* These four give nothing, or 0, for a value of another type. */
static inline int64_t spb_integer(const spb_value *value) {
    return value->type == SPB_INT ? value->as.integer : 0;
}

static inline spb_str spb_text(const spb_value *value) {
    return value->type == SPB_STRING ? (spb_str){value->as.text, value->count} : SPB_STR("");
}

static inline uint32_t spb_item_count(const spb_value *value) {
    return value->type == SPB_ARRAY ? value->count : 0;
}

static inline uint32_t spb_member_count(const spb_value *value) {
    return value->type == SPB_MAP ? value->count : 0;
}

static inline const spb_value *spb_item(const spb_value *array, uint32_t index) {
    return index < spb_item_count(array) ? &array->as.items[index] : &spb_null;
}

/* An array's item or a map's value; the index must be below the container's count. */
static inline const spb_value *spb_child(const spb_value *container, uint32_t index) {
    return container->type == SPB_MAP ? &container->as.members[index].value : &container->as.items[index];
}

/* A member by name. If none is spelled just so, one that spb_same_name accepts. */
const spb_value *spb_member_named(const spb_value *map, spb_str name);
#define spb_get(map, literal) spb_member_named((map), SPB_STR(literal))
/* Whether the member is there, even as null. */
#define spb_has(map, literal) (spb_get((map), literal) != &spb_null)

/* Looks up many names in one pass: found[i] is the member names[i], or &spb_null. Gives the number of
 * other members. Quickest when the names are in the order in which producers write them. */
uint32_t spb_pick(const spb_value *map, const spb_str *names, size_t count, const spb_value **found);

/* Grows an array or a map, on an arena. A zeroed struct is empty. */
typedef struct spb_builder {
    void *entries;
    uint32_t count, capacity;
} spb_builder;

void spb_push_item(spb_arena *arena, spb_builder *array, spb_value item);
void spb_push_member(spb_arena *arena, spb_builder *map, spb_str key, spb_value value);

static inline spb_value spb_built_array(const spb_builder *array) {
    return spb_array(array->entries, array->count);
}

static inline spb_value spb_built_map(const spb_builder *map) {
    return spb_map(map->entries, map->count);
}

/* The same types and the same entries in the same order. */
bool spb_value_eq(const spb_value *a, const spb_value *b);

/* A copy that borrows nothing from the original. */
spb_value spb_value_copy(spb_arena *arena, const spb_value *value);

/* A container with entries of its own, which the caller may change through spb_writable_child. Null
 * without memory. */
spb_value spb_container_clone(spb_arena *arena, const spb_value *container);

static inline spb_value *spb_writable_child(const spb_value *clone, uint32_t index) {
    return (spb_value *)spb_child(clone, index);
}

#endif
#endif
