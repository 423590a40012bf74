/* The span tree: a header, spans with parents and durations, and what was learnt later. */
#include "formats/layout.h"
#include "formats/reader.h"
#include "formats/scores.h"
#include "formats/span_fields.h"
#include "model/digest.h"

enum {
    TRACE_ID,
    FEATURE,
    STARTED_AT,
    DURATION,
    OUTCOME,
    COST,
    INPUT,
    SPANS,
    SCORES,
    LATER,
    HEADER_COUNT
};
static const spb_str header_names[HEADER_COUNT] = {SPB_STR_INIT("trace_id"),   SPB_STR_INIT("feature"),
                                                   SPB_STR_INIT("started_at"), SPB_STR_INIT("duration_ms"),
                                                   SPB_STR_INIT("outcome"),    SPB_STR_INIT("cost_usd"),
                                                   SPB_STR_INIT("input"),      SPB_STR_INIT("spans"),
                                                   SPB_STR_INIT("scores"),     SPB_STR_INIT("later")};

enum {
    SPAN_ID,
    PARENT_ID,
    NAME,
    SPAN_DURATION,
    ATTRIBUTES,
    SPAN_STARTED_AT,
    ENDED_AT,
    SPAN_FIELD_COUNT
};
static const spb_str span_names[SPAN_FIELD_COUNT] = {SPB_STR_INIT("span_id"),    SPB_STR_INIT("parent_id"),
                                                     SPB_STR_INIT("name"),       SPB_STR_INIT("duration_ms"),
                                                     SPB_STR_INIT("attributes"), SPB_STR_INIT("started_at"),
                                                     SPB_STR_INIT("ended_at")};

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    const spb_value *spans = spb_get(record, "spans"), *first = spb_item(spans, 0);
    if (spans->type != SPB_ARRAY)
        return false;
    /* Dumps of an SDK's spans have absolute times under other names. */
    if (spb_has(first, "start_time") || spb_has(first, "start_time_unix_nano") || spb_has(first, "context"))
        return false;
    return spb_has(first, "duration_ms") || spb_has(record, "feature") || spb_has(record, "started_at") ||
           (spb_has(first, "span_id") && spb_has(first, "name"));
}

/* A span's fields stand beside its ids or inside `attributes`, and mean the same in both places. */
static spb_value gather_fields(spb_arena *arena, const spb_value *source, const spb_value **found,
                               uint32_t other_count) {
    const spb_value *attributes = found[ATTRIBUTES];
    if (attributes->type != SPB_MAP && attributes->type != SPB_NULL) {
        found[ATTRIBUTES] = attributes = &spb_null;
        other_count++;
    }
    if (!other_count)
        return *attributes;
    spb_value others = spb_other_members(arena, source, found, SPAN_FIELD_COUNT);
    spb_member *all = SPB_NEW_ARRAY(arena, spb_member, attributes->count + others.count);
    for (uint32_t i = 0; all && i < attributes->count + others.count; i++)
        all[i] = i < attributes->count ? attributes->as.members[i] : others.as.members[i - attributes->count];
    return spb_map(all, attributes->count + others.count);
}

static spb_status read_placement(spb_reading *reading, uint32_t index, const spb_value **found,
                                 spb_placement *placement) {
    int64_t end = 0;
    *placement = (spb_placement){.duration = -1, .parent_id = spb_as_text(reading->arena, found[PARENT_ID])};
    SPB_TRY(spb_read_time(reading, (spb_field){"spans", index, span_names[SPAN_STARTED_AT]},
                          found[SPAN_STARTED_AT], &placement->start));
    SPB_TRY(spb_read_time(reading, (spb_field){"spans", index, span_names[ENDED_AT]}, found[ENDED_AT], &end));
    SPB_TRY(spb_read_duration(reading, (spb_field){"spans", index, span_names[SPAN_DURATION]},
                              found[SPAN_DURATION], SPB_MILLISECOND, &placement->duration));
    if (placement->duration < 0 && placement->start && end >= placement->start)
        placement->duration = end - placement->start;
    else if (!placement->start && placement->duration >= 0 && end > placement->duration)
        placement->start = end - placement->duration;
    return SPB_OK;
}

static spb_status add_span(spb_reading *reading, spb_trace *trace, const spb_value *source,
                           spb_placement *placement) {
    spb_arena *arena = reading->arena;
    uint32_t index = trace->span_count;
    const spb_value *found[SPAN_FIELD_COUNT];
    if (source->type != SPB_MAP)
        return spb_bad_field(reading, (spb_field){.list = "spans", .index = index}, "an object");
    uint32_t other_count = spb_pick(source, span_names, SPAN_FIELD_COUNT, found);
    SPB_TRY(read_placement(reading, index, found, placement));
    spb_span *span = spb_trace_add_span(arena, trace);
    if (!span)
        return SPB_ERR_MEMORY;
    spb_str id = spb_as_text(arena, found[SPAN_ID]);
    span->id = id.len ? spb_span_id_from_text(&trace->id, id) : spb_span_id_from_position(&trace->id, index);
    span->parent = placement->parent_id.len ? spb_span_id_from_text(&trace->id, placement->parent_id) : 0;
    span->name = spb_as_text(arena, found[NAME]);
    spb_value fields = gather_fields(arena, source, found, other_count);
    spb_describe_span(arena, span, &fields, SPB_OP_NONE);
    return SPB_OK;
}

static spb_status set_id(spb_reading *reading, spb_trace *trace, const spb_value *record,
                         const spb_value *given) {
    spb_str source_id = spb_as_text(reading->arena, given);
    if (source_id.len) {
        spb_set_trace_id(trace, source_id);
        return SPB_OK;
    }
    spb_buffer *digest = &reading->work->scratch;
    spb_buffer_clear(digest);
    spb_digest_value(digest, reading->arena, record);
    trace->id = spb_trace_id_from_hash(spb_hash_wide(spb_buffer_view(digest)));
    return spb_buffer_check(digest, reading->error);
}

static spb_status place_spans(spb_reading *reading, spb_trace *trace, const spb_value **header,
                              spb_placement *placements) {
    int64_t start = 0, duration = -1, earliest = 0;
    SPB_TRY(
        spb_read_time(reading, (spb_field){.name = header_names[STARTED_AT]}, header[STARTED_AT], &start));
    SPB_TRY(spb_read_duration(reading, (spb_field){.name = header_names[DURATION]}, header[DURATION],
                              SPB_MILLISECOND, &duration));
    spb_placement *root = &placements[spb_trace_root(trace) - trace->spans];
    if (root->duration < 0)
        root->duration = duration;
    for (uint32_t i = 0; i < trace->span_count; i++)
        if (placements[i].start && (!earliest || placements[i].start < earliest))
            earliest = placements[i].start;
    start = start ? start : earliest;
    trace->used_fallback_time = !start;
    /* A file is written when its run ends. */
    if (!start)
        start = reading->fallback_time -
                (root->duration > 0 && root->duration < reading->fallback_time ? root->duration : 0);
    spb_lay_out(reading->arena, trace, placements, start);
    return SPB_OK;
}

static void describe_root(spb_arena *arena, spb_trace *trace, const spb_value *record,
                          const spb_value **header) {
    spb_span *root = spb_trace_root(trace);
    spb_attrs_reserve(arena, &root->attrs, 8);
    spb_add_converted(arena, &root->attrs, SPB_KEY_SITE_FEATURE, header[FEATURE]);
    spb_add_converted(arena, &root->attrs, SPB_KEY_SITE_OUTCOME, header[OUTCOME]);
    spb_add_converted(arena, &root->attrs, SPB_KEY_SITE_COST, header[COST]);
    spb_add_converted(arena, &root->attrs, SPB_KEY_SITE_INPUT, header[INPUT]);
    spb_add_scores(arena, root, header[SCORES]);
    spb_add_later(arena, root, header[LATER]);
    spb_value others = spb_other_members(arena, record, header, HEADER_COUNT);
    if (root->status == SPB_STATUS_ERROR) /* The root's own account of its failure stands. */
        spb_add_fields(arena, &root->attrs, SPB_STR(""), &others);
    else
        spb_add_other_fields(arena, root, &others);
    if (trace->used_fallback_time)
        spb_set(arena, &root->attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
}

static spb_status read_span_tree(spb_reading *reading, const spb_value *record) {
    spb_arena *arena = reading->arena;
    const spb_value *header[HEADER_COUNT];
    spb_pick(record, header_names, HEADER_COUNT, header);
    if (header[SPANS]->type != SPB_ARRAY)
        return spb_bad_field(reading, (spb_field){.name = header_names[SPANS]}, "an array");
    /* A header with no spans still describes a run, so it gets a root. */
    spb_member bare_name = {span_names[NAME], *header[FEATURE]};
    spb_value bare_root = spb_map(&bare_name, 1),
              spans = header[SPANS]->count ? *header[SPANS] : spb_array(&bare_root, 1);

    spb_trace *trace = spb_start_trace(reading);
    spb_placement *placements = SPB_NEW_ARRAY(arena, spb_placement, spans.count);
    spb_emitter *emitter = spb_own_emitter(arena, spb_as_text(arena, header[FEATURE]));
    if (!trace || !placements || !emitter || !spb_trace_reserve(arena, trace, spans.count))
        return SPB_ERR_MEMORY;
    SPB_TRY(set_id(reading, trace, record, header[TRACE_ID]));
    for (uint32_t i = 0; i < spans.count; i++) {
        SPB_TRY(add_span(reading, trace, &spans.as.items[i], &placements[i]));
        trace->spans[i].emitter = emitter;
    }
    SPB_TRY(place_spans(reading, trace, header, placements));
    describe_root(arena, trace, record, header);
    return SPB_OK;
}

const spb_format spb_span_tree_format = {"span-tree",
                                         "trace.json with a header and spans that name their parents",
                                         recognises, read_span_tree, NULL};
