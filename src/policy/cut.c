#include "policy/cut.h"

#include "base/utf8.h"
#include "policy/redact.h"
#include "json/write.h"

#define ELLIPSIS "…"

enum {
    SCHEMA_DEPTH = 4,    /* Messages, a message, its parts, a part. */
    SHORTEST_USEFUL = 32 /* Entries are dropped before strings are cut below this. */
};

static bool cut_text(spb_arena *arena, spb_value *value, const spb_bounds *bounds) {
    spb_str text = {value->as.text, value->count};
    if (value->type == SPB_BYTES) {
        value->count = (uint32_t)spb_str_head(spb_str_head(text, bounds->characters), bounds->bytes).len;
        return value->count < text.len;
    }
    if (value->type != SPB_STRING || value->constant ||
        spb_utf8_prefix(text, bounds->characters, bounds->bytes).len == text.len)
        return false;
    spb_str mark =
        bounds->characters >= 1 && bounds->bytes >= sizeof ELLIPSIS - 1 ? SPB_STR(ELLIPSIS) : SPB_STR("");
    spb_str start = spb_utf8_prefix(text, bounds->characters - (mark.len > 0), bounds->bytes - mark.len);
    *value = spb_string(spb_arena_join(arena, start, mark, SPB_STR("")));
    return true;
}

static bool cut_at_depth(spb_arena *arena, spb_value *value, const spb_bounds *bounds, int depth) {
    if (!spb_is_container(value))
        return cut_text(arena, value, bounds);
    bool in_schema = bounds->has_schema && depth < SCHEMA_DEPTH && value->type == SPB_MAP;
    bool shortened = !in_schema && value->count > bounds->entries, cloned = false;
    if (shortened)
        value->count = (uint32_t)bounds->entries;
    for (uint32_t i = 0; i < value->count; i++) {
        spb_value child = *spb_child(value, i);
        if ((in_schema && child.count <= SHORTEST_USEFUL &&
             spb_word_in(value->as.members[i].key, "type|role|finish_reason|modality")) ||
            !cut_at_depth(arena, &child, bounds, depth + 1))
            continue;
        if (!cloned)
            *value = spb_container_clone(arena, value);
        cloned = true;
        if (value->type != SPB_NULL)
            *spb_writable_child(value, i) = child;
    }
    return shortened || cloned;
}

bool spb_cut(spb_arena *arena, spb_value *value, const spb_bounds *bounds) {
    return cut_at_depth(arena, value, bounds, 0);
}

typedef struct goal {
    spb_buffer *scratch;
    const spb_bounds *as_text; /* If NULL, the goal is `weight`. */
    size_t weight;
} goal;

static bool meets(const goal *target, const spb_value *value) {
    if (!target->as_text)
        return spb_value_weight(value) <= target->weight;
    spb_buffer_clear(target->scratch);
    spb_json_write(target->scratch, value);
    spb_str text = spb_buffer_view(target->scratch);
    return spb_utf8_prefix(text, target->as_text->characters, target->as_text->bytes).len == text.len;
}

static bool meets_once_cut(const goal *target, spb_value value, const spb_bounds *bounds) {
    spb_arena trial = {0};
    spb_cut(&trial, &value, bounds);
    bool met = !trial.failed && meets(target, &value);
    spb_arena_free(&trial);
    return met;
}

/* Sets `*knob`, one of the bounds, as high as meets the goal. False, leaving it lowest, if nothing does. */
static bool tune(const goal *target, const spb_value *value, const spb_bounds *bounds, size_t *knob,
                 size_t lowest, size_t highest) {
    *knob = lowest;
    if (!meets_once_cut(target, *value, bounds))
        return false;
    while (lowest < highest) {
        *knob = lowest + (highest - lowest + 1) / 2;
        if (meets_once_cut(target, *value, bounds))
            lowest = *knob;
        else
            highest = *knob - 1;
    }
    *knob = lowest;
    return true;
}

static bool cut_to_goal(spb_arena *arena, const goal *target, spb_value *value, size_t most,
                        bool has_schema) {
    spb_bounds bounds = {SIZE_MAX, SIZE_MAX, SIZE_MAX, has_schema};
    if (meets(target, value))
        return false;
    if (!tune(target, value, &bounds, &bounds.characters, SHORTEST_USEFUL, most) &&
        !tune(target, value, &bounds, &bounds.entries, 1, most) &&
        !tune(target, value, &bounds, &bounds.characters, 1, SHORTEST_USEFUL))
        bounds.entries = 0;
    return spb_cut(arena, value, &bounds);
}

bool spb_cut_to_fit_as_text(spb_workspace *work, spb_value *container, const spb_bounds *bounds) {
    size_t most = bounds->characters < bounds->bytes ? bounds->characters : bounds->bytes;
    return most != SIZE_MAX &&
           cut_to_goal(&work->arena, &(goal){&work->scratch, bounds, 0}, container, most, bounds->has_schema);
}

bool spb_cut_to_weight(spb_workspace *work, spb_value *value, size_t weight, bool has_schema) {
    return cut_to_goal(&work->arena, &(goal){.weight = weight}, value, weight, has_schema);
}
