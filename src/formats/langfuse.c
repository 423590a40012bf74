/* Langfuse: finds the traces, observations and scores in each of its containers, and keeps them as pieces. */
#include "formats/langfuse.h"

#include "formats/app_trace.h"

typedef enum shape {
    NOTHING,
    OBSERVATION,
    SCORE,
    TRACE,    /* With or without its observations and scores. */
    DOWNLOAD, /* {trace, observations} or {observations, scores}. */
    EVENT,    /* One entry of an ingestion batch. */
    BATCH,
    PAGE /* The API's {data, meta}. */
} shape;

static bool is_event(const spb_value *record) {
    spb_str type = spb_text(spb_get(record, "type"));
    return (spb_str_ends(type, SPB_STR("-create")) || spb_str_ends(type, SPB_STR("-update")) ||
            spb_word_in(type, "sdk-log")) &&
           spb_has(record, "body");
}

static shape shape_of_row(const spb_value *record) {
    spb_str type = spb_text(spb_get(record, "type"));
    if (type.len && spb_has(record, "startTime") && spb_has(record, "traceId") &&
        (spb_has(record, "parentObservationId") ||
         (spb_word_in(type, SPB_LANGFUSE_TYPES) && spb_has(record, "id"))))
        return OBSERVATION;
    if (type.len && is_event(record))
        return EVENT;
    if (!spb_has(record, "timestamp") || !spb_has(record, "id"))
        return NOTHING;
    if (spb_has(record, "dataType") || spb_has(record, "observationId"))
        return SCORE;
    if (spb_has(record, "traceId") || spb_has(record, "spans"))
        return NOTHING;
    return spb_has(record, "observations") || spb_has(record, "htmlPath") || spb_has(record, "bookmarked") ||
                   (spb_has(record, "userId") && spb_has(record, "sessionId") && spb_has(record, "release"))
               ? TRACE
               : NOTHING;
}

static shape shape_of(const spb_value *record) {
    shape row = shape_of_row(record);
    if (row)
        return row;
    const spb_value *observations = spb_get(record, "observations");
    if (spb_has(spb_item(observations, 0), "startTime") || shape_of_row(spb_get(record, "trace")) == TRACE)
        return DOWNLOAD;
    if (is_event(spb_item(spb_get(record, "batch"), 0)))
        return BATCH;
    return shape_of_row(spb_item(spb_get(record, "data"), 0)) ? PAGE : NOTHING;
}

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    return shape_of(record) != NOTHING;
}

static spb_str text_of(spb_reading *reading, const spb_value *record, spb_str name) {
    return spb_as_text(reading->arena, spb_member_named(record, name));
}

/* `finish` cannot complain, so times are checked here. */
static spb_status check_time(spb_reading *reading, spb_field place, const spb_value *record, spb_str name) {
    int64_t time;
    return spb_read_time(reading, spb_field_in(place, name), spb_member_named(record, name), &time);
}

/* `trace_id` is that of the record around this one, if there is one. */
static spb_status keep_observation(spb_reading *reading, spb_field place, const spb_value *record,
                                   spb_str trace_id, bool update) {
    spb_str id = text_of(reading, record, SPB_STR("id")), own = text_of(reading, record, SPB_STR("traceId"));
    if (record->type != SPB_MAP)
        return spb_bad_field(reading, place, "an object");
    SPB_TRY(check_time(reading, place, record, SPB_STR("startTime")));
    SPB_TRY(check_time(reading, place, record, SPB_STR("endTime")));
    id = id.len ? id : spb_id_of_values(reading->work, record);
    spb_trace *trace = spb_fragment_of(reading, own.len ? own : trace_id.len ? trace_id : id);
    spb_keep_piece(reading->arena, trace, SPB_ABOUT_SPAN, update, id, record);
    return SPB_OK;
}

/* A score on a session or a dataset run names no trace, and becomes one of its own. */
static spb_status keep_score(spb_reading *reading, spb_field place, const spb_value *record,
                             spb_str trace_id) {
    spb_str id = text_of(reading, record, SPB_STR("id")), own = text_of(reading, record, SPB_STR("traceId"));
    if (record->type != SPB_MAP)
        return spb_bad_field(reading, place, "an object");
    SPB_TRY(check_time(reading, place, record, SPB_STR("timestamp")));
    id = id.len ? id : spb_id_of_values(reading->work, record);
    spb_trace *trace = spb_fragment_of(reading, own.len ? own : trace_id.len ? trace_id : id);
    spb_keep_piece(reading->arena, trace, SPB_ABOUT_SCORE, false, id, record);
    return SPB_OK;
}

/* The API's lists of traces have ids, not objects, in these lists. */
static void keep_lists(spb_reading *reading, const spb_value *owner, spb_str trace_id) {
    const spb_value *observations = spb_get(owner, "observations"), *scores = spb_get(owner, "scores");
    for (uint32_t i = 0; i < spb_item_count(observations); i++)
        if (observations->as.items[i].type != SPB_STRING)
            spb_count_broken(reading,
                             keep_observation(reading, (spb_field){.list = "observations", .index = i},
                                              &observations->as.items[i], trace_id, false));
    for (uint32_t i = 0; i < spb_item_count(scores); i++)
        if (scores->as.items[i].type != SPB_STRING)
            spb_count_broken(reading, keep_score(reading, (spb_field){.list = "scores", .index = i},
                                                 &scores->as.items[i], trace_id));
}

static spb_status keep_trace(spb_reading *reading, spb_field place, const spb_value *record, spb_str id) {
    spb_arena *arena = reading->arena;
    const spb_value *observations = spb_get(record, "observations"), *scores;
    SPB_TRY(check_time(reading, place, record, SPB_STR("timestamp")));
    id = id.len ? id : spb_id_of_values(reading->work, record);
    spb_value header = spb_without(arena, record, observations->type == SPB_ARRAY ? observations : &spb_null);
    scores = spb_get(&header, "scores");
    header = spb_without(arena, &header, scores->type == SPB_ARRAY ? scores : &spb_null);
    spb_keep_piece(arena, spb_fragment_of(reading, id), SPB_ABOUT_TRACE, false, SPB_STR(""), &header);
    keep_lists(reading, record, id);
    return SPB_OK;
}

/* What stands beside the trace in a download is kept as one more of its fields. */
static spb_status keep_download(spb_reading *reading, spb_field place, const spb_value *record) {
    const spb_value *known[] = {spb_get(record, "trace"), spb_get(record, "observations"),
                                spb_get(record, "scores")};
    spb_str id = text_of(reading, known[0], SPB_STR("id"));
    if (!id.len)
        id = text_of(reading, spb_item(known[1], 0), SPB_STR("traceId"));
    if (!id.len)
        id = text_of(reading, record, SPB_STR("id"));
    id = id.len ? id : spb_id_of_values(reading->work, record);
    spb_member beside = {SPB_STR("download"),
                         spb_other_members(reading->arena, record, known, SPB_COUNT(known))};
    spb_value others = spb_map(spb_arena_clone(reading->arena, &beside, sizeof beside), 1);
    if (beside.value.count)
        spb_keep_piece(reading->arena, spb_fragment_of(reading, id), SPB_ABOUT_TRACE, false, SPB_STR(""),
                       &others);
    if (known[0]->type == SPB_MAP)
        spb_count_broken(reading, keep_trace(reading, place, known[0], id));
    keep_lists(reading, record, id);
    return SPB_OK;
}

static spb_value with_member(spb_arena *arena, const spb_value *map, spb_str key, spb_value value) {
    spb_builder members = {(void *)map->as.members, map->count, map->count};
    const spb_value *present = spb_member_named(map, key);
    if (!spb_is_missing(present) || value.type == SPB_NULL)
        return *map;
    spb_push_member(arena, &members, key, value); /* A full builder copies before it writes. */
    return spb_built_map(&members);
}

/* `owners` maps the ids of a batch's observations to their traces, which an update need not repeat. */
static spb_status keep_event(spb_reading *reading, spb_field place, const spb_value *event,
                             spb_table *owners) {
    spb_arena *arena = reading->arena;
    spb_str action = spb_text(spb_get(event, "type")), type = spb_str_split(&action, '-');
    spb_value body = *spb_get(event, "body"), sent = *spb_get(event, "timestamp");
    if (spb_word_in(type, "sdk|dataset")) /* Logs and dataset links are not part of a trace. */
        return SPB_OK;
    if (body.type != SPB_MAP)
        return spb_bad_field(reading, spb_field_in(place, SPB_STR("body")), "an object");
    spb_str id = text_of(reading, &body, SPB_STR("id"));
    if (spb_word_in(type, "trace|score")) {
        body = with_member(arena, &body, SPB_STR("timestamp"), sent);
        return spb_word_in(type, "trace") ? keep_trace(reading, place, &body, id)
                                          : keep_score(reading, place, &body, SPB_STR(""));
    }
    bool update = spb_word_in(action, "update");
    spb_str *owner = spb_table_ensure(owners, arena, id, sizeof *owner);
    if (!owner)
        return SPB_ERR_MEMORY;
    if (!owner->len)
        *owner = text_of(reading, &body, SPB_STR("traceId"));
    if (!update || !spb_word_in(type, "span|observation")) /* These two update observations of any type. */
        body = with_member(arena, &body, SPB_STR("type"), spb_string(type));
    if (!update)
        body = with_member(arena, &body, SPB_STR("startTime"), sent);
    return keep_observation(reading, place, &body, id.len ? *owner : SPB_STR(""), update);
}

static spb_status keep(spb_reading *reading, spb_field place, const spb_value *record, shape found,
                       spb_table *owners) {
    switch (found) {
    case OBSERVATION:
        return keep_observation(reading, place, record, SPB_STR(""), false);
    case SCORE:
        return keep_score(reading, place, record, SPB_STR(""));
    case TRACE:
        return keep_trace(reading, place, record, text_of(reading, record, SPB_STR("id")));
    case DOWNLOAD:
        return keep_download(reading, place, record);
    case EVENT:
        return keep_event(reading, place, record, owners);
    default:
        place.name = place.list ? SPB_STR("") : SPB_STR("the record");
        return spb_bad_field(reading, place, "a Langfuse trace, observation, score or ingestion event");
    }
}

static spb_status read_langfuse(spb_reading *reading, const spb_value *record) {
    spb_table owners = {0};
    shape found = shape_of(record);
    if (found == BATCH || found == PAGE) {
        const char *list = found == BATCH ? "batch" : "data";
        const spb_value *items = spb_member_named(record, spb_cstr(list));
        for (uint32_t i = 0; i < items->count; i++)
            spb_count_broken(reading, keep(reading, (spb_field){.list = list, .index = i}, spb_item(items, i),
                                           shape_of_row(spb_item(items, i)), &owners));
        return SPB_OK;
    }
    SPB_TRY(keep(reading, (spb_field){0}, record, found, &owners));
    /* A trace that comes with its observations is whole, so it need not be copied to wait for more. */
    spb_trace *trace = reading->first;
    if (trace && !trace->next && (found == TRACE || found == DOWNLOAD) &&
        spb_item(spb_get(record, "observations"), 0)->type == SPB_MAP) {
        spb_finish_langfuse(reading->work, trace);
        trace->fragment = false;
        trace->piece_count = 0;
    }
    return SPB_OK;
}

const spb_format spb_langfuse_format = {
    "langfuse", "Langfuse downloads, API traces, JSON Lines exports and ingestion batches", recognises,
    read_langfuse, spb_finish_langfuse};
