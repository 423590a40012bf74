/* LangSmith: finds the runs, patches and feedback in each of its containers, and keeps them as pieces. */
#include "formats/langsmith.h"

#include "formats/app_trace.h"
#include "genai/translation.h"

static spb_str id_in_entry(spb_str entry) {
    spb_str_split(&entry, 'Z');
    return entry;
}

spb_str spb_dotted_root(spb_str order) {
    return id_in_entry(spb_str_split(&order, '.'));
}

spb_str spb_dotted_id(spb_str order, int back) {
    for (size_t end = order.len, at = end; end; at--) {
        if (at && order.ptr[at - 1] != '.')
            continue;
        if (!back--)
            return id_in_entry(spb_str_from(spb_str_head(order, end), at));
        end = at ? at - 1 : 0;
    }
    return SPB_STR("");
}

static bool is_run(const spb_value *record) {
    return spb_has(record, "dotted_order") ||
           (spb_has(record, "run_type") && (spb_has(record, "start_time") || spb_has(record, "inputs"))) ||
           (spb_word_in(spb_text(spb_get(record, "operation")), "post|patch") && spb_has(record, "id"));
}

static bool is_feedback(const spb_value *record) {
    return spb_has(record, "run_id") && spb_get(record, "key")->type == SPB_STRING &&
           (spb_has(record, "score") || spb_has(record, "feedback_source") || spb_has(record, "comment") ||
            spb_has(record, "value"));
}

/* The members under which runs and feedback are listed. */
static const char *const lists[] = {"post", "patch", "runs", "feedback"};

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    if (is_run(record) || is_feedback(record))
        return true;
    for (size_t i = 0; i < SPB_COUNT(lists); i++) {
        const spb_value *first = spb_item(spb_member_named(record, spb_cstr(lists[i])), 0);
        if (first->type == SPB_MAP && (is_run(first) || is_feedback(first)))
            return true;
    }
    return false;
}

/* The run around a nested one. */
typedef struct ancestry {
    spb_str trace_id, parent_id;
} ancestry;

static spb_str trace_id_of(spb_arena *arena, const spb_value *run, spb_str id, ancestry outer) {
    spb_str found = spb_as_text(arena, spb_get(run, "trace_id"));
    if (!found.len)
        found = spb_dotted_root(spb_as_text(arena, spb_get(run, "dotted_order")));
    if (!found.len)
        found = outer.trace_id;
    if (!found.len)
        found = spb_as_text(
            arena, spb_either(spb_item(spb_get(run, "parent_run_ids"), 0), spb_get(run, "parent_run_id")));
    return found.len ? found : id;
}

static spb_status keep_run(spb_reading *reading, spb_field place, const spb_value *run, ancestry outer,
                           bool patch) {
    spb_arena *arena = reading->arena;
    int64_t time;
    if (run->type != SPB_MAP)
        return spb_bad_field(reading, place, "an object");
    spb_str id = spb_as_text(arena, spb_get(run, "id"));
    if (!id.len)
        id = spb_dotted_id(spb_as_text(arena, spb_get(run, "dotted_order")), 0);
    if (!id.len)
        id = spb_as_text(arena, spb_get(run, "run_id"));
    id = id.len ? id : spb_id_of_values(reading->work, run);
    ancestry own = {trace_id_of(arena, run, id, outer), id};
    const spb_value *children = spb_get(run, "child_runs");
    for (uint32_t i = 0; i < spb_item_count(children); i++)
        spb_count_broken(reading, keep_run(reading, (spb_field){.list = "child_runs", .index = i},
                                           &children->as.items[i], own, false));
    SPB_TRY(spb_read_time(reading, spb_field_in(place, SPB_STR("start_time")), spb_get(run, "start_time"),
                          &time));
    SPB_TRY(
        spb_read_time(reading, spb_field_in(place, SPB_STR("end_time")), spb_get(run, "end_time"), &time));
    spb_trace *trace = spb_fragment_of(reading, own.trace_id);
    spb_value piece = spb_item_count(children) ? spb_without(arena, run, children) : *run;
    if (outer.parent_id.len && spb_is_missing(spb_get(run, "parent_run_id"))) {
        spb_member link = {SPB_STR("parent_run_id"), spb_string(outer.parent_id)};
        spb_value more = spb_compact_map(arena, &link, 1);
        spb_keep_piece(arena, trace, SPB_ABOUT_SPAN, false, id, &more);
    }
    patch |= spb_word_in(spb_text(spb_get(run, "operation")), "patch");
    spb_keep_piece(arena, trace, SPB_ABOUT_SPAN, patch, id, &piece);
    return SPB_OK;
}

/* Feedback without a trace id is taken to be on a root, whose id is the trace's. */
static spb_status keep_feedback(spb_reading *reading, spb_field place, const spb_value *record) {
    spb_arena *arena = reading->arena;
    int64_t time;
    SPB_TRY(spb_read_time(reading, spb_field_in(place, SPB_STR("created_at")), spb_get(record, "created_at"),
                          &time));
    spb_str id = spb_as_text(arena, spb_get(record, "id")),
            trace_id = spb_as_text(arena, spb_peek(record, "trace_id|run_id"));
    id = id.len ? id : spb_id_of_values(reading->work, record);
    spb_keep_piece(arena, spb_fragment_of(reading, trace_id.len ? trace_id : id), SPB_ABOUT_SCORE, false, id,
                   record);
    return SPB_OK;
}

static spb_status read_langsmith(spb_reading *reading, const spb_value *record) {
    bool listed = false;
    if (is_run(record))
        return keep_run(reading, (spb_field){0}, record, (ancestry){0}, false);
    if (is_feedback(record))
        return keep_feedback(reading, (spb_field){0}, record);
    for (size_t list = 0; list < SPB_COUNT(lists); list++) {
        const spb_value *items = spb_member_named(record, spb_cstr(lists[list]));
        listed |= items->type == SPB_ARRAY;
        for (uint32_t i = 0; i < spb_item_count(items); i++) {
            const spb_value *item = &items->as.items[i];
            spb_field place = {.list = lists[list], .index = i};
            spb_count_broken(reading, is_feedback(item) ? keep_feedback(reading, place, item)
                                                        : keep_run(reading, place, item, (ancestry){0},
                                                                   strcmp(lists[list], "patch") == 0));
        }
    }
    return listed ? SPB_OK
                  : spb_bad_field(reading, (spb_field){.name = SPB_STR("the record")},
                                  "a LangSmith run, a batch of posts and patches, or feedback");
}

const spb_format spb_langsmith_format = {"langsmith",
                                         "LangSmith runs, flat, nested or as posts and patches, and feedback",
                                         recognises, read_langsmith, spb_finish_langsmith};
