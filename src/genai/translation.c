#include "genai/translation.h"

static bool holds_nothing(const spb_value *value) {
    return value->type == SPB_NULL || (value->type >= SPB_STRING && !value->count);
}

const spb_value *spb_peek(const spb_value *map, const char *names) {
    for (spb_str rest = spb_cstr(names); rest.len && map->type == SPB_MAP;) {
        const spb_value *member = spb_member_named(map, spb_str_split(&rest, '|'));
        if (!holds_nothing(member))
            return member;
    }
    return &spb_null;
}

const spb_value *spb_place(spb_object *object, const spb_value *member) {
    for (uint32_t i = 0; member != &spb_null && i < spb_member_count(object->map) && i < 64; i++)
        if (spb_child(object->map, i) == member)
            object->placed |= UINT64_C(1) << i;
    return member;
}

const spb_value *spb_take_text(spb_object *object, const char *names) {
    const spb_value *member = spb_peek(object->map, names);
    return member->type == SPB_STRING ? spb_place(object, member) : &spb_null;
}

void spb_leave(spb_translation *state, const spb_value *value) {
    if (!holds_nothing(value))
        spb_push_item(state->arena, &state->unplaced, *value);
}

void spb_leave_rest(spb_translation *state, const spb_object *object) {
    spb_builder rest = {0};
    for (uint32_t i = 0; i < spb_member_count(object->map); i++) {
        const spb_member *member = &object->map->as.members[i];
        if ((i >= 64 || !(object->placed >> i & 1)) && !holds_nothing(&member->value))
            spb_push_member(state->arena, &rest, member->key, member->value);
    }
    spb_value map = spb_built_map(&rest);
    spb_leave(state, &map);
}

const spb_value *spb_exactly(const spb_value *map, const char *name) {
    spb_str key = spb_cstr(name);
    for (uint32_t i = 0; i < spb_member_count(map); i++)
        if (spb_str_eq(map->as.members[i].key, key))
            return &map->as.members[i].value;
    return &spb_null;
}

spb_value spb_compact_map(spb_arena *arena, const spb_member *members, size_t count) {
    spb_member *kept = SPB_NEW_ARRAY(arena, spb_member, count);
    uint32_t kept_count = 0;
    for (size_t i = 0; kept && i < count; i++)
        if (members[i].value.type != SPB_NULL)
            kept[kept_count++] = members[i];
    return spb_map(kept, kept_count);
}
