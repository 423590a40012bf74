#include "formats/app_trace.h"

#include "formats/app_span.h"
#include "model/digest.h"

void spb_keep_piece(spb_arena *arena, spb_trace *trace, spb_topic topic, bool update, spb_str id,
                    const spb_value *record) {
    spb_value pair[] = {spb_string(id), *record};
    spb_value piece = spb_array(spb_arena_clone(arena, pair, sizeof pair), SPB_COUNT(pair));
    if (trace)
        spb_trace_add_piece(arena, trace, &piece, (int)topic * 2 + update);
}

spb_value spb_without(spb_arena *arena, const spb_value *record, const spb_value *member) {
    if (member->type == SPB_NULL)
        return *record;
    spb_value clone = spb_container_clone(arena, record);
    for (uint32_t i = 0; i < clone.count; i++)
        if (spb_child(record, i) == member)
            *spb_writable_child(&clone, i) = spb_null;
    return clone;
}

spb_str spb_id_of_values(spb_workspace *work, const spb_value *record) {
    char text[SPB_TRACE_ID_TEXT];
    spb_buffer_clear(&work->scratch);
    spb_digest_value(&work->scratch, &work->arena, record);
    work->arena.failed |= work->scratch.status != SPB_OK;
    spb_trace_id id = spb_trace_id_from_hash(spb_hash_wide(spb_buffer_view(&work->scratch)));
    return spb_arena_copy(&work->arena, spb_cstr(spb_trace_id_text(text, &id)));
}

typedef struct merged_member {
    uint32_t position; /* In the merged map, plus one. */
    spb_builder layers;
} merged_member;

/* A later member replaces an earlier one unless it is empty; bags of metadata are merged in turn. */
static spb_value merge_layers(spb_arena *arena, const spb_builder *layers) {
    const spb_value *maps = layers->entries;
    if (layers->count == 1)
        return maps[0];
    spb_table seen = {0};
    spb_builder merged = {0};
    for (uint32_t layer = 0; layer < layers->count; layer++) {
        for (uint32_t i = 0; i < spb_member_count(&maps[layer]); i++) {
            const spb_member *member = &maps[layer].as.members[i];
            if (member->value.type == SPB_NULL || (member->value.type >= SPB_STRING && !member->value.count))
                continue;
            merged_member *slot = spb_table_ensure(&seen, arena, member->key, sizeof *slot);
            if (slot && !slot->position) {
                spb_push_member(arena, &merged, member->key, spb_null);
                slot->position = merged.count;
            }
            if (!slot || !merged.entries || arena->failed)
                return spb_null;
            ((spb_member *)merged.entries)[slot->position - 1].value = member->value;
            if (member->value.type != SPB_MAP)
                slot->layers.count = 0;
            else if (spb_word_in(member->key, "extra|metadata"))
                spb_push_item(arena, &slot->layers, member->value);
        }
    }
    for (uint32_t i = 0; i < seen.count; i++) {
        const merged_member *slot = seen.entries[i].value;
        if (slot->layers.count > 1)
            ((spb_member *)merged.entries)[i].value = merge_layers(arena, &slot->layers);
    }
    return spb_built_map(&merged);
}

typedef struct group {
    spb_builder layers, updates;
    spb_origin origin;
} group;

uint32_t spb_merge_pieces(spb_arena *arena, const spb_trace *trace, spb_topic topic, spb_merged **merged) {
    spb_table groups = {0};
    for (uint32_t i = 0; i < trace->piece_count; i++) {
        const spb_piece *piece = &trace->pieces[i];
        group *own = piece->role / 2 == (int)topic
                         ? spb_table_ensure(&groups, arena, spb_text(spb_item(&piece->value, 0)), sizeof *own)
                         : NULL;
        if (own) {
            spb_push_item(arena, piece->role % 2 ? &own->updates : &own->layers, *spb_item(&piece->value, 1));
            own->origin = piece->origin;
        }
    }
    *merged = groups.count ? SPB_NEW_ARRAY(arena, spb_merged, groups.count) : NULL;
    for (uint32_t i = 0; *merged && i < groups.count; i++) {
        group *own = groups.entries[i].value;
        bool created = own->layers.count > 0;
        for (uint32_t k = 0; k < own->updates.count; k++)
            spb_push_item(arena, &own->layers, ((const spb_value *)own->updates.entries)[k]);
        (*merged)[i] =
            (spb_merged){groups.entries[i].key, merge_layers(arena, &own->layers), created, own->origin};
    }
    return *merged && !arena->failed ? groups.count : 0;
}

/* Makes the span a child of the one that it stands in for, with an id that follows from what it says. */
static void stand_in(spb_arena *arena, const spb_trace *trace, spb_span *span, const spb_value *record) {
    spb_buffer digest = {0};
    spb_digest_value(&digest, arena, record);
    arena->failed |= digest.status != SPB_OK;
    span->parent = span->id;
    span->id = spb_span_id_variant(&trace->id, span->id, spb_hash(spb_buffer_view(&digest), 0));
    spb_buffer_free(&digest);
    spb_add_site(arena, &span->attrs, SPB_STR("late_update"), SPB_METADATA,
                 &(spb_value){.type = SPB_BOOL, .as.boolean = true});
}

spb_span *spb_add_merged_span(spb_arena *arena, spb_trace *trace, const spb_merged *merged) {
    spb_span *span = spb_trace_add_span(arena, trace);
    if (!span)
        return NULL;
    span->id = spb_span_id_from_text(&trace->id, merged->id);
    span->origin = merged->origin;
    spb_attrs_reserve(arena, &span->attrs, 24);
    if (trace->late && !merged->created)
        stand_in(arena, trace, span, &merged->record);
    return span;
}

static int64_t some_time(spb_trace *trace, int64_t known) {
    if (!known && !trace->first_end)
        trace->used_fallback_time = true;
    return known ? known : trace->first_end ? trace->first_end : trace->fallback_time;
}

void spb_settle_times(spb_arena *arena, spb_trace *trace) {
    int64_t earliest, latest;
    spb_trace_extent(trace, &earliest, &latest);
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        if (!span->start) {
            span->start = some_time(trace, span->end ? span->end : earliest);
            spb_add(arena, &span->attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
        }
        if (span->end < span->start)
            span->end = span->start;
    }
}

spb_span *spb_add_root(spb_workspace *work, spb_trace *trace, const spb_merged *header, spb_str name,
                       int64_t start) {
    spb_arena *arena = &work->arena;
    int64_t earliest, latest;
    bool has_operation = false;
    spb_settle_times(arena, trace);
    spb_trace_extent(trace, &earliest, &latest);
    for (uint32_t i = 0; i < trace->span_count && !has_operation; i++)
        has_operation = spb_find(&trace->spans[i].attrs, SPB_KEY_OPERATION);
    spb_span *root = header || (!trace->late && trace->span_count) ? spb_trace_add_span(arena, trace) : NULL;
    if (!root)
        return NULL;
    root->id = spb_root_span_id(&trace->id);
    root->name = name;
    root->origin = header ? header->origin
                          : spb_hash_wide((spb_str){(const char *)trace->id.bytes, sizeof trace->id.bytes});
    root->start = some_time(trace, start && (!earliest || start < earliest) ? start : earliest);
    root->end = latest > root->start ? latest : root->start;
    spb_attrs_reserve(arena, &root->attrs, 12);
    if (!start && !earliest)
        spb_add(arena, &root->attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
    if (trace->late && header)
        stand_in(arena, trace, root, &header->record);
    else if (has_operation)
        spb_set_named_operation(arena, root, SPB_OP_WORKFLOW);
    return root;
}

spb_attrs *spb_attach_score(spb_arena *arena, spb_trace *trace, const spb_span_index *index,
                            spb_span_id judged, const spb_merged *source, spb_evaluation score) {
    uint32_t at = judged ? spb_find_span(index, trace, judged) : SPB_NO_SPAN;
    spb_span *span = at == SPB_NO_SPAN ? spb_trace_add_span(arena, trace) : &trace->spans[at];
    if (!span)
        return NULL;
    if (at == SPB_NO_SPAN) {
        span->id = spb_span_id_variant(&trace->id, judged, spb_hash(source->id, 0));
        span->parent = judged;
        span->name = SPB_STR("evaluation");
        span->start = span->end = some_time(trace, score.time);
        span->origin = source->origin;
    }
    score.time = score.time ? score.time : span->end;
    spb_add_evaluation(arena, span, &score);
    return arena->failed ? NULL : &span->events[span->event_count - 1].attrs;
}

void spb_set_service(spb_arena *arena, spb_trace *trace, spb_str service_name) {
    const spb_emitter *emitter = spb_own_emitter(arena, service_name);
    for (uint32_t i = 0; i < trace->span_count; i++)
        trace->spans[i].emitter = emitter;
}
