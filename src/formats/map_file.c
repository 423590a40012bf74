/* Loads a mapping file, and says where a mistake in it is. */
#include "formats/map_file.h"

#include "base/file.h"
#include "formats/map_rules.h"

enum {
    LARGEST_MAP = 1 << 20
};

#define KINDS "model, tool, retrieval, embeddings, agent, workflow or code"

static const spb_str field_names[MAP_FIELD_COUNT] = {SPB_MAP_FIELDS(SPB_FIELD_NAME)};

typedef struct loading {
    spb_arena *arena;
    const char *path;
    spb_error *error;
} loading;

/* `place` is a JSON Pointer into the mapping file. */
static spb_status mistake(const loading *state, spb_str place, const char *what) {
    return spb_fail(state->error, SPB_ERR_CONFIG, "%s: %.*s %s", state->path,
                    SPB_PRINT(place.len ? place : SPB_STR("the mapping")), what);
}

static spb_str inside(const loading *state, spb_str place, spb_str key) {
    return spb_arena_join(state->arena, place, SPB_STR("/"), key);
}

static spb_str at_index(const loading *state, spb_str place, uint32_t index) {
    return spb_arena_printf(state->arena, "%.*s/%u", SPB_PRINT(place), index);
}

/* `keys` is a list such as "a|b". */
static spb_status check_keys(const loading *state, spb_str place, const spb_value *object, const char *keys) {
    if (object->type != SPB_MAP)
        return mistake(state, place, "must be an object");
    for (uint32_t i = 0; i < object->count; i++) {
        spb_str key = object->as.members[i].key;
        if (!spb_word_in(key, keys))
            return spb_fail(state->error, SPB_ERR_CONFIG,
                            "%s: %.*s is no key that belongs here; use one of %s", state->path,
                            SPB_PRINT(inside(state, place, key)), keys);
        if (spb_member_named(object, key) != spb_child(object, i))
            return mistake(state, inside(state, place, key), "is given twice");
    }
    return SPB_OK;
}

/* Undoes ~0 and ~1. */
static bool unescape(spb_arena *arena, spb_str *token) {
    spb_str copy = spb_arena_copy(arena, *token);
    char *out = (char *)copy.ptr;
    size_t len = 0;
    for (size_t i = 0; i < copy.len; i++) {
        bool escape = out[i] == '~';
        if (escape && !spb_is_one_of(out[++i], "01"))
            return false;
        out[len++] = (char)(!escape ? out[i] : out[i] == '0' ? '~' : '/');
    }
    *token = (spb_str){out, len};
    return true;
}

static spb_status load_pointer(const loading *state, spb_str place, const spb_value *value,
                               spb_pointer *pointer) {
    spb_str text = spb_text(value), rest = text;
    if (value->type != SPB_STRING || !spb_str_strip(&rest, SPB_STR("/")))
        return mistake(
            state, place,
            "must be a JSON Pointer, which starts with \"/\"; for a fixed value write {\"default\": ...}");
    *pointer = (spb_pointer){.text = spb_arena_copy(state->arena, text)};
    for (size_t i = 0; i < text.len; i++)
        pointer->count += text.ptr[i] == '/';
    if (!(pointer->tokens = SPB_NEW_ARRAY(state->arena, spb_str, pointer->count)) || !pointer->text.len)
        return spb_fail_memory(state->error);
    for (uint32_t i = 0; i < pointer->count; i++) {
        pointer->tokens[i] = spb_str_split(&rest, '/');
        if (!unescape(state->arena, &pointer->tokens[i]))
            return mistake(state, place, "has a \"~\" that starts neither ~0 (for \"~\") nor ~1 (for \"/\")");
    }
    return SPB_OK;
}

static spb_status load_pointers(const loading *state, spb_str place, const spb_value *value,
                                spb_map_source *source) {
    bool list = spb_item_count(value);
    source->pointer_count = list ? value->count : 1;
    if (!(source->pointers = SPB_NEW_ARRAY(state->arena, spb_pointer, source->pointer_count)))
        return spb_fail_memory(state->error);
    for (uint32_t i = 0; i < source->pointer_count; i++)
        SPB_TRY(load_pointer(state, list ? at_index(state, place, i) : place,
                             list ? spb_item(value, i) : value, &source->pointers[i]));
    return SPB_OK;
}

static spb_status load_unit(const loading *state, spb_str place, const spb_value *value,
                            spb_map_source *source) {
    static const int64_t units[] = {SPB_SECOND, SPB_MILLISECOND, SPB_MICROSECOND, 1};
    const spb_value *unit = spb_get(value, "unit"), *relative = spb_get(value, "relative");
    int index = spb_word_index(spb_text(unit), "s|ms|us|ns");
    if (relative->type != SPB_NULL && !spb_as_bool(relative, &source->relative))
        return mistake(state, inside(state, place, SPB_STR("relative")), "must be true or false");
    if (index < 0 && (unit->type != SPB_NULL || source->relative))
        return mistake(state, inside(state, place, SPB_STR("unit")),
                       "must be \"s\", \"ms\", \"us\" or \"ns\"");
    source->unit = index < 0 ? 0 : units[index];
    return SPB_OK;
}

static spb_status load_source(const loading *state, spb_str place, const spb_value *value, int field,
                              spb_map_source *source) {
    if (value->type != SPB_MAP)
        return load_pointers(state, place, value, source);
    SPB_TRY(check_keys(state, place, value,
                       field == MAP_START || field == MAP_END ? "from|unit|relative"
                       : field == MAP_DURATION                ? "from|unit|default"
                                                              : "from|values|default"));
    source->table = *spb_get(value, "values");
    source->fallback = *spb_get(value, "default");
    if (source->table.type != SPB_MAP && source->table.type != SPB_NULL)
        return mistake(state, inside(state, place, SPB_STR("values")),
                       "must be an object from your values to ours");
    if (spb_has(value, "from") || source->fallback.type == SPB_NULL)
        SPB_TRY(load_pointers(state, inside(state, place, SPB_STR("from")), spb_get(value, "from"), source));
    return load_unit(state, place, value, source);
}

static spb_status check_kind(const loading *state, spb_str place, const spb_value *kind) {
    if (kind->type == SPB_NULL ||
        (kind->type == SPB_STRING && spb_map_operation(spb_text(kind)) != SPB_OP_OTHER))
        return SPB_OK;
    return mistake(state, place, "must be " KINDS);
}

static spb_status load_field(const loading *state, spb_str place, const spb_value *value, int field,
                             spb_map_source *source) {
    SPB_TRY(load_source(state, place, value, field, source));
    if (field == MAP_DURATION && !source->unit)
        return mistake(state, place, "needs a unit, as in {\"from\": \"/took\", \"unit\": \"ms\"}");
    if (field != MAP_KIND)
        return SPB_OK;
    for (uint32_t i = 0; i < spb_member_count(&source->table); i++)
        SPB_TRY(check_kind(
            state, inside(state, inside(state, place, SPB_STR("values")), source->table.as.members[i].key),
            spb_child(&source->table, i)));
    return check_kind(state, inside(state, place, SPB_STR("default")), &source->fallback);
}

static spb_status load_extras(const loading *state, spb_str place, const spb_value *named, int slot,
                              spb_map_section *section) {
    if (named->type != SPB_MAP && named->type != SPB_NULL)
        return mistake(state, place, "must be an object from attribute names to pointers");
    for (uint32_t i = 0; i < named->count; i++) {
        spb_map_extra *extra = &section->extras[section->extra_count++];
        *extra = (spb_map_extra){.name = named->as.members[i].key, .slot = slot};
        spb_str own = inside(state, place, extra->name);
        spb_key key = spb_key_named(extra->name);
        if (!extra->name.len || spb_str_starts(extra->name, SPB_STR("spanbridge.")))
            return mistake(state, own, "is not a name that a mapping can set");
        if (key && slot == MAP_METADATA && spb_keys[key].class == SPB_CONTENT)
            return mistake(state, own, "is content by the conventions; move it under \"content\"");
        SPB_TRY(load_source(state, own, spb_child(named, i), -1, &extra->source));
    }
    return SPB_OK;
}

static spb_status load_section(const loading *state, spb_str place, const spb_value *object, int first,
                               int end, spb_map_section *section) {
    const spb_value *metadata = spb_get(object, "metadata"), *content = spb_get(object, "content");
    spb_str keys = SPB_STR("metadata|content");
    for (int field = end; field-- > first;)
        keys = spb_arena_join(state->arena, field_names[field], SPB_STR("|"), keys);
    section->extras =
        SPB_NEW_ARRAY(state->arena, spb_map_extra, spb_member_count(metadata) + spb_member_count(content));
    if (state->arena->failed)
        return spb_fail_memory(state->error);
    SPB_TRY(check_keys(state, place, object, spb_arena_copy(state->arena, keys).ptr));
    for (int field = first; field < end; field++) {
        const spb_value *value = spb_member_named(object, field_names[field]);
        if (value->type != SPB_NULL)
            SPB_TRY(load_field(state, inside(state, place, field_names[field]), value, field,
                               &section->fields[field]));
    }
    SPB_TRY(load_extras(state, inside(state, place, SPB_STR("metadata")), metadata, MAP_METADATA, section));
    return load_extras(state, inside(state, place, SPB_STR("content")), content, MAP_CONTENT, section);
}

static spb_str take_literal(spb_str *rest) {
    spb_str literal = {rest->ptr, 0};
    while (literal.len < rest->len && !spb_is_one_of(rest->ptr[literal.len], "{*"))
        literal.len++;
    *rest = spb_str_from(*rest, literal.len);
    return literal;
}

static spb_status load_pattern(const loading *state, spb_str place, spb_str rest, spb_map_title *title) {
    static const int fields[] = {MAP_TOOL, MAP_MODEL, MAP_AGENT, MAP_SOURCE, MAP_INPUT};
    if (!rest.len)
        return mistake(state, place, "must be a pattern, such as \"Run tool: {tool}\"");
    if (!(title->holes = SPB_NEW_ARRAY(state->arena, spb_map_hole, rest.len)))
        return spb_fail_memory(state->error);
    for (title->prefix = take_literal(&rest); rest.len;) {
        spb_map_hole *hole = &title->holes[title->hole_count++];
        hole->field = -1;
        if (!spb_str_strip(&rest, SPB_STR("*"))) {
            bool closed = memchr(rest.ptr, '}', rest.len);
            int index = spb_word_index(spb_str_split(&rest, '}'), "{tool|{model|{agent|{source|{input");
            if (index < 0 || !closed)
                return mistake(state, place,
                               "may hold only {tool}, {model}, {agent}, {source}, {input} and *");
            hole->field = fields[index];
        }
        hole->after = take_literal(&rest);
        if (rest.len && !hole->after.len)
            return mistake(state, place, "needs some text between two placeholders");
    }
    return SPB_OK;
}

static spb_status load_titles(const loading *state, const spb_value *titles, spb_map_rules *rules) {
    if (titles->type != SPB_ARRAY && titles->type != SPB_NULL)
        return mistake(state, SPB_STR("/titles"), "must be an array");
    if (!(rules->titles = SPB_NEW_ARRAY(state->arena, spb_map_title, titles->count)))
        return spb_fail_memory(state->error);
    for (uint32_t i = 0; i < titles->count; i++) {
        const spb_value *entry = spb_item(titles, i);
        spb_str place = at_index(state, SPB_STR("/titles"), i);
        spb_map_title *title = &rules->titles[rules->title_count++];
        *title = (spb_map_title){.kind = *spb_get(entry, "kind"), .name = *spb_get(entry, "name")};
        SPB_TRY(check_keys(state, place, entry, "match|kind|name"));
        SPB_TRY(check_kind(state, inside(state, place, SPB_STR("kind")), &title->kind));
        if (title->name.type != SPB_STRING && title->name.type != SPB_NULL)
            return mistake(state, inside(state, place, SPB_STR("name")), "must be text");
        SPB_TRY(load_pattern(state, inside(state, place, SPB_STR("match")), spb_text(spb_get(entry, "match")),
                             title));
    }
    return SPB_OK;
}

/* Mistakes that no single key shows. */
static spb_status check_whole(const loading *state, const spb_map_rules *rules) {
    const spb_map_source *trace = rules->trace.fields, *step = rules->step.fields;
    if (!rules->steps.pointer_count && !rules->children.pointer_count && !trace[MAP_ID].pointer_count)
        return mistake(
            state, SPB_STR(""),
            "needs /steps, where a record lists its steps, or /trace/id, if each record is one step");
    if (trace[MAP_START].relative)
        return mistake(state, SPB_STR("/trace/start/relative"),
                       "cannot be true: other times count from this one");
    if ((step[MAP_START].relative || step[MAP_END].relative || trace[MAP_END].relative) &&
        !trace[MAP_START].pointer_count)
        return mistake(state, SPB_STR("/trace/start"), "is needed, since a time is relative to it");
    if (step[MAP_PARENT].pointer_count && !step[MAP_ID].pointer_count)
        return mistake(state, SPB_STR("/step/id"), "is needed, since /step/parent refers to it");
    if (rules->title_count && !step[MAP_NAME].pointer_count)
        return mistake(state, SPB_STR("/step/name"), "is needed, since /titles are matched against it");
    return SPB_OK;
}

static spb_status load_rules(const loading *state, const spb_value *document, spb_map_rules *rules) {
    int64_t version;
    SPB_TRY(check_keys(state, SPB_STR(""), document, "version|description|trace|steps|children|step|titles"));
    if (!spb_as_int(spb_get(document, "version"), &version) || version != 1)
        return mistake(state, SPB_STR("/version"), "must be 1");
    if (spb_has(document, "steps"))
        SPB_TRY(load_pointers(state, SPB_STR("/steps"), spb_get(document, "steps"), &rules->steps));
    if (spb_has(document, "children"))
        SPB_TRY(load_pointers(state, SPB_STR("/children"), spb_get(document, "children"), &rules->children));
    if (spb_has(document, "trace"))
        SPB_TRY(
            load_section(state, SPB_STR("/trace"), spb_get(document, "trace"), 0, MAP_PARENT, &rules->trace));
    SPB_TRY(load_section(state, SPB_STR("/step"), spb_get(document, "step"), MAP_ID, MAP_FIELD_COUNT,
                         &rules->step));
    SPB_TRY(load_titles(state, spb_get(document, "titles"), rules));
    return check_whole(state, rules);
}

static spb_status parse_file(const loading *state, spb_value *document) {
    spb_buffer text = {.limit = LARGEST_MAP};
    spb_json json = {0};
    spb_error cause;
    spb_status status = spb_read_file(state->path, &text, &cause);
    if (status != SPB_OK)
        spb_error_set(state->error, SPB_ERR_CONFIG, "--map: %s", cause.message);
    else if ((status = spb_json_parse(&json, state->arena, spb_buffer_view(&text), document, &cause)) !=
             SPB_OK)
        spb_error_set(state->error, SPB_ERR_CONFIG, "%s: %s", state->path, cause.message);
    spb_json_free(&json);
    spb_buffer_free(&text);
    return status == SPB_OK ? SPB_OK : SPB_ERR_CONFIG;
}

spb_status spb_load_map(spb_arena *arena, const char *path, const spb_format **format, spb_error *error) {
    loading state = {arena, path, error};
    spb_value document;
    spb_map_rules *rules = SPB_NEW(arena, spb_map_rules);
    if (!rules)
        return spb_fail_memory(error);
    SPB_TRY(parse_file(&state, &document));
    spb_status status = load_rules(&state, &document, rules);
    /* It is never asked to recognise a record: the user has named it. */
    rules->format = (spb_format){"map", path, NULL, spb_read_mapped, spb_finish_mapped};
    *format = &rules->format;
    return arena->failed ? spb_fail_memory(error) : status;
}
