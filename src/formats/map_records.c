/* Applies a mapping to a record: its trace and each of its steps become an array of the mapped values. */
#include "formats/app_trace.h"
#include "formats/map_rules.h"

typedef struct mapping {
    spb_reading *reading;
    spb_arena *arena;
    const spb_map_rules *rules;
    spb_trace *trace;
    int64_t trace_start;
    uint32_t step_count;
} mapping;

/* The values of one object that the mapping has used, and the objects on the way to them. */
typedef struct account {
    spb_builder used, passed; /* Of addresses, as integers. */
} account;

static void note(spb_arena *arena, spb_builder *list, const spb_value *value) {
    spb_push_item(arena, list, spb_int((intptr_t)value));
}

static bool noted(const spb_builder *list, const spb_value *value) {
    for (uint32_t i = 0; i < list->count; i++)
        if (((const spb_value *)list->entries)[i].as.integer == (intptr_t)value)
            return true;
    return false;
}

static const spb_value *follow(spb_arena *arena, const spb_pointer *pointer, const spb_value *value,
                               account *seen) {
    for (uint32_t i = 0; i < pointer->count; i++) {
        uint64_t index;
        if (i && value->type == SPB_MAP)
            note(arena, &seen->passed, value);
        if (value->type == SPB_ARRAY && spb_parse_uint(pointer->tokens[i], &index) && index < value->count)
            value = &value->as.items[index];
        else
            value = spb_member_named(value, pointer->tokens[i]);
    }
    return value;
}

static const spb_value *translated(spb_arena *arena, const spb_value *table, const spb_value *value) {
    spb_str text = table->count ? spb_as_text(arena, value) : SPB_STR("");
    const spb_value *alike = &spb_null;
    for (uint32_t i = 0; i < table->count; i++) {
        if (spb_str_eq(text, table->as.members[i].key))
            return spb_child(table, i);
        if (spb_str_ieq(text, table->as.members[i].key))
            alike = spb_child(table, i);
    }
    return alike;
}

/* `place` gets the name of the pointer that found the value. */
static spb_value look_up(spb_arena *arena, const spb_map_source *source, const spb_value *object,
                         account *seen, spb_field *place) {
    for (uint32_t i = 0; i < source->pointer_count; i++) {
        const spb_value *value = follow(arena, &source->pointers[i], object, seen);
        if (spb_is_missing(value))
            continue;
        place->name = spb_str_from(source->pointers[i].text, 1);
        const spb_value *ours = translated(arena, &source->table, value);
        if (ours == &spb_null && source->table.count && source->fallback.type != SPB_NULL)
            break;
        note(arena, &seen->used, value);
        return ours != &spb_null ? *ours : *value;
    }
    return source->fallback;
}

static spb_status read_time(const mapping *state, const spb_map_source *source, spb_field place,
                            spb_value *value) {
    int64_t time = 0;
    if (!source->unit) {
        SPB_TRY(spb_read_time(state->reading, place, value, &time));
    } else if (!spb_as_duration(value, source->unit, &time)) {
        return spb_bad_field(state->reading, place, "a number from 0, in the unit that the mapping gives");
    } else if (source->relative && !state->trace_start) {
        return spb_bad_field(state->reading, place,
                             "in a record that has the trace's start, which it counts from");
    } else if (source->relative) {
        time = spb_add_capped(time, state->trace_start);
    } else if (source->unit > SPB_MICROSECOND) { /* A double holds no finer a time since 1970. */
        time = (time + SPB_MICROSECOND / 2) / SPB_MICROSECOND * SPB_MICROSECOND;
    }
    *value = spb_int(time);
    return SPB_OK;
}

/* Times and durations become nanoseconds, and counts integers. */
static spb_status normalise(const mapping *state, int field, const spb_map_source *source, spb_field place,
                            spb_value *value) {
    int64_t number = 0;
    double cost;
    if (field == MAP_START || field == MAP_END)
        return read_time(state, source, place, value);
    if (field == MAP_COST && !spb_as_double(value, &cost))
        return spb_bad_field(state->reading, place, "a number of US dollars");
    if (field == MAP_DURATION)
        SPB_TRY(spb_read_duration(state->reading, place, value, source->unit, &number));
    else if (field >= MAP_INPUT_TOKENS)
        SPB_TRY(spb_read_count(state->reading, place, value, &number));
    else if (spb_is_container(value) && field != MAP_USAGE && (field < MAP_ERROR || field > MAP_SCORES))
        return spb_bad_field(state->reading, place, "text or a number");
    else
        return SPB_OK;
    *value = spb_int(number);
    return SPB_OK;
}

static spb_status map_section(mapping *state, const spb_map_section *section, spb_field place,
                              const spb_value *object, account *seen, spb_value **slots) {
    spb_builder extras[2] = {{0}};
    spb_value *values = *slots = spb_arena_zeroed(state->arena, MAP_SLOT_COUNT * sizeof *values);
    if (!values)
        return SPB_ERR_MEMORY;
    for (int field = 0; field < MAP_FIELD_COUNT; field++) {
        values[field] = look_up(state->arena, &section->fields[field], object, seen, &place);
        if (values[field].type != SPB_NULL)
            SPB_TRY(normalise(state, field, &section->fields[field], place, &values[field]));
        if (field == MAP_START && section == &state->rules->trace)
            state->trace_start = values[field].as.integer;
    }
    for (uint32_t i = 0; i < section->extra_count; i++) {
        const spb_map_extra *extra = &section->extras[i];
        spb_value value = look_up(state->arena, &extra->source, object, seen, &place);
        if (value.type != SPB_NULL)
            spb_push_member(state->arena, &extras[extra->slot - MAP_METADATA], extra->name, value);
    }
    values[MAP_METADATA] = spb_built_map(&extras[0]);
    values[MAP_CONTENT] = spb_built_map(&extras[1]);
    return SPB_OK;
}

static bool is_used(const account *seen, const spb_value *value) {
    uint32_t used_items = 0;
    while (used_items < spb_item_count(value) && noted(&seen->used, &value->as.items[used_items]))
        used_items++;
    return (value->type == SPB_ARRAY && used_items == value->count) || noted(&seen->used, value);
}

static void gather_unmapped(spb_arena *arena, const spb_value *object, spb_str prefix, const account *seen,
                            spb_builder *rest) {
    for (uint32_t i = 0; i < spb_member_count(object); i++) {
        const spb_member *member = &object->as.members[i];
        if (member->value.type == SPB_NULL || is_used(seen, &member->value))
            continue;
        spb_str name = prefix.len ? spb_arena_join(arena, prefix, SPB_STR("."), member->key) : member->key;
        if (noted(&seen->passed, &member->value))
            gather_unmapped(arena, &member->value, name, seen, rest);
        else
            spb_push_member(arena, rest, name, member->value);
    }
}

static spb_value unmapped(spb_arena *arena, const spb_value *object, const account *seen) {
    spb_builder rest = {0};
    gather_unmapped(arena, object, SPB_STR(""), seen, &rest);
    return spb_built_map(&rest);
}

/* Each hole takes the least text that lets the next words match; the last words must end the title. */
static bool match_title(const spb_map_title *title, spb_str rest, spb_value *slots) {
    if (!spb_str_strip(&rest, title->prefix))
        return false;
    for (uint32_t i = 0; i < title->hole_count; i++) {
        spb_str after = title->holes[i].after;
        const char *end = i + 1 < title->hole_count   ? memmem(rest.ptr, rest.len, after.ptr, after.len)
                          : spb_str_ends(rest, after) ? rest.ptr + rest.len - after.len
                                                      : NULL;
        if (!end)
            return false;
        spb_str filling = {rest.ptr, (size_t)(end - rest.ptr)};
        int field = title->holes[i].field;
        if (slots && field >= 0 && slots[field].type == SPB_NULL)
            slots[field] = spb_string(spb_str_trim(filling));
        else if (slots && field == MAP_INPUT)
            slots[MAP_TITLE_INPUT] = spb_string(filling);
        if (slots && field == MAP_INPUT) /* The title holds content, so it cannot be the name. */
            slots[MAP_NAME] = spb_null;
        rest = spb_str_from(rest, filling.len + after.len);
    }
    return !rest.len;
}

static void apply_titles(const mapping *state, spb_value *slots) {
    spb_str name = spb_as_text(state->arena, &slots[MAP_NAME]);
    for (uint32_t i = 0; name.len && i < state->rules->title_count; i++) {
        const spb_map_title *title = &state->rules->titles[i];
        if (!match_title(title, name, NULL))
            continue;
        match_title(title, name, slots);
        slots[MAP_KIND] = *spb_either(&title->kind, &slots[MAP_KIND]);
        slots[MAP_NAME] = *spb_either(&title->name, &slots[MAP_NAME]);
        return;
    }
}

static void map_steps(mapping *state, const spb_map_source *source, const spb_value *list, spb_value parent);

/* `seen` already holds what the trace took, if the step is the record itself. */
static spb_status map_step(mapping *state, spb_field place, const spb_value *step, spb_value parent,
                           account *seen) {
    const spb_map_rules *rules = state->rules;
    spb_value *slots;
    if (step->type != SPB_MAP)
        return spb_bad_field(state->reading, place, "an object");
    spb_field ignored;
    spb_value children = look_up(state->arena, &rules->children, step, seen, &ignored);
    spb_status status = map_section(state, &rules->step, place, step, seen, &slots);
    if (status == SPB_OK) {
        /* Lines have no position in their trace, but their values tell them apart. */
        if (spb_is_missing(&slots[MAP_ID]))
            slots[MAP_ID] = spb_string(state->trace->fragment
                                           ? spb_id_of_values(state->reading->work, step)
                                           : spb_arena_printf(state->arena, "#%u", state->step_count++));
        slots[MAP_PARENT] = *spb_either(&slots[MAP_PARENT], &parent);
        slots[MAP_UNMAPPED] = unmapped(state->arena, step, seen);
        apply_titles(state, slots);
        spb_value piece = spb_array(slots, MAP_SLOT_COUNT);
        spb_trace_add_piece(state->arena, state->trace, &piece, SPB_MAPPED_STEP);
    }
    map_steps(state, &rules->children, &children, status == SPB_OK ? slots[MAP_ID] : parent);
    return status;
}

/* The list may be an array, or an object whose values are the steps. */
static void map_steps(mapping *state, const spb_map_source *source, const spb_value *list, spb_value parent) {
    for (uint32_t i = 0; spb_is_container(list) && i < list->count; i++) {
        account seen = {0};
        spb_field place = {.list = source->pointers[0].text.ptr + 1, .index = i};
        spb_count_broken(state->reading, map_step(state, place, spb_child(list, i), parent, &seen));
    }
    if (!spb_is_container(list) && list->type != SPB_NULL)
        spb_count_broken(state->reading,
                         spb_bad_field(state->reading,
                                       (spb_field){.name = spb_str_from(source->pointers[0].text, 1)},
                                       "an array of steps"));
}

static spb_status refuse(spb_reading *reading, const spb_map_source *needed, const char *what) {
    return spb_fail(reading->error, SPB_ERR_INPUT, "the record has no %.*s, where %s expects %s",
                    SPB_PRINT(needed->pointers[0].text), reading->format->description, what);
}

spb_status spb_read_mapped(spb_reading *reading, const spb_value *record) {
    const spb_map_rules *rules = (const spb_map_rules *)reading->format;
    mapping state = {.reading = reading, .arena = reading->arena, .rules = rules};
    account seen = {0};
    spb_value *header;
    spb_field ignored;
    bool lists_steps = rules->steps.pointer_count, whole = lists_steps || rules->children.pointer_count;
    spb_value steps = look_up(state.arena, &rules->steps, record, &seen, &ignored);
    if (lists_steps && steps.type == SPB_NULL)
        return refuse(reading, &rules->steps, "its steps");
    SPB_TRY(map_section(&state, &rules->trace, (spb_field){0}, record, &seen, &header));
    spb_str id = spb_as_text(state.arena, &header[MAP_ID]);
    if (!whole && !id.len)
        return refuse(reading, &rules->trace.fields[MAP_ID], "the id of its trace");
    if (!(state.trace = whole ? spb_start_trace(reading) : spb_fragment_of(reading, id)))
        return SPB_ERR_MEMORY;
    if (whole)
        spb_set_trace_id(state.trace, id.len ? id : spb_id_of_values(reading->work, record));
    if (lists_steps) {
        header[MAP_UNMAPPED] = unmapped(state.arena, record, &seen);
        map_steps(&state, &rules->steps, &steps, spb_null);
    } else {
        SPB_TRY(map_step(&state, (spb_field){0}, record, spb_null, &seen));
    }
    spb_value piece = spb_array(header, MAP_SLOT_COUNT);
    spb_trace_add_piece(state.arena, state.trace, &piece, SPB_MAPPED_HEADER);
    if (whole) {
        spb_finish_mapped(reading->work, state.trace);
        state.trace->piece_count = 0;
    }
    return SPB_OK;
}
