#include "formats/reader.h"

spb_trace *spb_start_trace(spb_reading *reading) {
    spb_trace *trace = SPB_NEW(reading->arena, spb_trace);
    if (!trace)
        return NULL;
    trace->format = reading->format;
    trace->fallback_time = reading->fallback_time;
    *(reading->last ? &reading->last->next : &reading->first) = trace;
    reading->last = trace;
    return trace;
}

void spb_set_trace_id(spb_trace *trace, spb_str source_id) {
    if (!spb_trace_id_from_text(source_id, &trace->id))
        trace->source_id = source_id;
}

spb_trace *spb_fragment_with_id(spb_reading *reading, const spb_trace_id *id) {
    if (reading->last && reading->last->fragment && spb_trace_id_eq(&reading->last->id, id))
        return reading->last;
    spb_trace **slot =
        spb_table_ensure(&reading->fragments, reading->arena,
                         (spb_str){(const char *)id->bytes, sizeof id->bytes}, sizeof(spb_trace *));
    if (slot && !*slot && (*slot = spb_start_trace(reading))) {
        (*slot)->id = *id;
        (*slot)->fragment = true;
    }
    return slot ? *slot : NULL;
}

spb_trace *spb_fragment_of(spb_reading *reading, spb_str source_id) {
    spb_trace_id id;
    bool kept = spb_trace_id_from_text(source_id, &id);
    spb_trace *trace = spb_fragment_with_id(reading, &id);
    if (trace && !kept)
        trace->source_id = source_id;
    return trace;
}

spb_status spb_bad_field(spb_reading *reading, spb_field field, const char *expected) {
    if (reading->broken_parts)
        return SPB_ERR_INPUT;
    if (!field.list)
        return spb_fail(reading->error, SPB_ERR_INPUT, "%.*s must be %s", SPB_PRINT(field.name), expected);
    return spb_fail(reading->error, SPB_ERR_INPUT, "%s[%u]%s%.*s must be %s", field.list, field.index,
                    field.name.len ? "." : "", SPB_PRINT(field.name), expected);
}

bool spb_says_no_value(const spb_value *value) {
    return spb_is_missing(value) || (value->type == SPB_DOUBLE && isinf(value->as.real)) ||
           spb_word_in(spb_str_trim(spb_text(value)), "n/a|na|nan|nat|null|none|-");
}

spb_status spb_read_time(spb_reading *reading, spb_field field, const spb_value *value, int64_t *time) {
    if (spb_as_time(value, time) || spb_says_no_value(value))
        return SPB_OK;
    return spb_bad_field(reading, field,
                         "a time that cannot be misread: year first and with a numeric offset or none, as in "
                         "2026-09-23T08:20:43Z, or an epoch number");
}

spb_value spb_other_members(spb_arena *arena, const spb_value *map, const spb_value **found,
                            size_t found_count) {
    spb_builder others = {0};
    for (uint32_t i = 0; i < spb_member_count(map); i++) {
        const spb_member *member = &map->as.members[i];
        size_t at = 0;
        while (at < found_count && found[at] != &member->value)
            at++;
        if (at == found_count && member->value.type != SPB_NULL)
            spb_push_member(arena, &others, member->key, member->value);
    }
    return spb_built_map(&others);
}

void spb_add_fields(spb_arena *arena, spb_attrs *attrs, spb_str prefix, const spb_value *map) {
    for (uint32_t i = 0; i < spb_member_count(map); i++) {
        const spb_member *member = &map->as.members[i];
        spb_str name = prefix.len ? spb_arena_join(arena, prefix, member->key, SPB_STR("")) : member->key;
        spb_add_field(arena, attrs, name, &member->value);
    }
}
