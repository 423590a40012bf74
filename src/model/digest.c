#include "model/digest.h"

#include <stdlib.h>

#include "model/coerce.h"

static int compare_keys(const void *left, const void *right) {
    spb_str a = ((const spb_member *)left)->key, b = ((const spb_member *)right)->key;
    int order = a.len && b.len ? memcmp(a.ptr, b.ptr, a.len < b.len ? a.len : b.len) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static void digest_map(spb_buffer *out, spb_arena *arena, const spb_value *map) {
    spb_value sorted = spb_container_clone(arena, map);
    if (sorted.count > 1)
        qsort((spb_member *)sorted.as.members, sorted.count, sizeof(spb_member), compare_keys);
    spb_buffer_add_char(out, '{');
    for (uint32_t i = 0; i < sorted.count; i++) {
        const spb_member *member = &sorted.as.members[i];
        if (member->value.type == SPB_NULL)
            continue;
        spb_digest_text(out, member->key);
        spb_digest_value(out, arena, &member->value);
    }
    spb_buffer_add_char(out, '}');
}

static void digest_number(spb_buffer *out, const spb_value *number) {
    int64_t whole;
    uint64_t bits;
    if (spb_as_int(number, &whole)) {
        spb_digest_int(out, whole);
    } else {
        memcpy(&bits, &number->as.real, sizeof bits);
        spb_digest_tagged(out, 'd', bits, SPB_STR(""));
    }
}

void spb_digest_other(spb_buffer *out, spb_arena *arena, const spb_value *value) {
    if (value->type == SPB_MAP) {
        digest_map(out, arena, value);
    } else if (value->type == SPB_ARRAY) {
        spb_buffer_add_char(out, '[');
        for (uint32_t i = 0; i < value->count; i++)
            spb_digest_value(out, arena, &value->as.items[i]);
        spb_buffer_add_char(out, ']');
    } else if (value->type == SPB_DOUBLE) {
        digest_number(out, value);
    } else {
        spb_buffer_add_cstr(out, value->type == SPB_NULL ? "n" : value->as.boolean ? "t" : "f");
    }
}
