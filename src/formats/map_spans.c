/* Turns the mapped values of a trace and its steps into spans. */
#include "formats/app_trace.h"
#include "formats/layout.h"
#include "formats/map_rules.h"
#include "formats/scores.h"
#include "genai/failure.h"

spb_operation spb_map_operation(spb_str kind) {
    static const spb_operation operations[] = {SPB_OP_CHAT,  SPB_OP_CHAT,     SPB_OP_TOOL,
                                               SPB_OP_AGENT, SPB_OP_WORKFLOW, SPB_OP_NONE};
    int index = spb_word_index(kind, "model|llm|tool|agent|workflow|code");
    return index >= 0 ? operations[index] : spb_operation_named(kind);
}

static spb_usage usage_of(const spb_value *slots) {
    spb_usage usage = spb_usage_from(&slots[MAP_USAGE]);
    for (int count = SPB_USED_INPUT; count <= SPB_USED_CACHE_READ; count++)
        spb_as_int(&slots[MAP_INPUT_TOKENS + count], &usage.n[count]);
    return usage;
}

static spb_operation operation_of(spb_arena *arena, const spb_value *slots, const spb_usage *usage) {
    spb_str kind = spb_as_text(arena, &slots[MAP_KIND]);
    if (kind.len)
        return spb_map_operation(kind);
    if (slots[MAP_TOOL].type != SPB_NULL)
        return SPB_OP_TOOL;
    if (slots[MAP_SOURCE].type != SPB_NULL)
        return SPB_OP_RETRIEVAL;
    if (slots[MAP_MODEL].type != SPB_NULL || usage->n[SPB_USED_INPUT] > 0)
        return SPB_OP_CHAT;
    return slots[MAP_AGENT].type != SPB_NULL ? SPB_OP_AGENT : SPB_OP_NONE;
}

static void add_named(spb_arena *arena, spb_span *span, const spb_value *named, spb_class class) {
    for (uint32_t i = 0; i < named->count; i++) {
        const spb_member *member = &named->as.members[i];
        spb_key key = spb_key_named(member->key);
        if (key && spb_keys[key].class == class)
            spb_add_converted(arena, &span->attrs, key, &member->value);
        else
            spb_add_site(arena, &span->attrs, member->key, class, &member->value);
    }
}

/* What a trace and a step both may have. */
static void describe_common(spb_arena *arena, spb_span *span, const spb_value *slots) {
    spb_attrs *attrs = &span->attrs;
    const spb_value *rest = &slots[MAP_UNMAPPED];
    spb_read_error(arena, span, &slots[MAP_ERROR]);
    if (!spb_read_status(arena, span, &slots[MAP_STATUS]))
        spb_add_unknown(arena, attrs, SPB_STR("status"), &slots[MAP_STATUS]);
    spb_add_converted(arena, attrs, SPB_KEY_CONVERSATION_ID, &slots[MAP_CONVERSATION]);
    spb_add_converted(arena, attrs, SPB_KEY_USER_ID, &slots[MAP_USER]);
    spb_add_converted(arena, attrs, SPB_KEY_SITE_COST, &slots[MAP_COST]);
    add_named(arena, span, &slots[MAP_METADATA], SPB_METADATA);
    add_named(arena, span, &slots[MAP_CONTENT], SPB_CONTENT);
    spb_add_input_output(arena, span, spb_operation_of(span), &slots[MAP_INPUT], &slots[MAP_OUTPUT]);
    spb_add_site(arena, attrs, SPB_STR("title_input"), SPB_CONTENT, &slots[MAP_TITLE_INPUT]);
    for (uint32_t i = 0; i < rest->count; i++)
        spb_add_unknown(arena, attrs, rest->as.members[i].key, spb_child(rest, i));
}

static void describe_step(spb_arena *arena, spb_span *span, const spb_value *slots, const spb_value *header) {
    spb_usage usage = usage_of(slots);
    spb_operation operation = operation_of(arena, slots, &usage);
    if (operation == SPB_OP_OTHER) {
        spb_add_word(arena, &span->attrs, SPB_STR("kind"), &slots[MAP_KIND]);
        operation = SPB_OP_NONE;
    }
    span->name = spb_as_text(arena, &slots[MAP_NAME]);
    spb_add_converted(arena, &span->attrs, SPB_KEY_TOOL_NAME, &slots[MAP_TOOL]);
    spb_add_converted(arena, &span->attrs, SPB_KEY_AGENT_NAME, &slots[MAP_AGENT]);
    spb_add_converted(arena, &span->attrs, SPB_KEY_DATA_SOURCE_ID, &slots[MAP_SOURCE]);
    if (spb_operations[operation].subject && spb_find(&span->attrs, spb_operations[operation].subject))
        spb_set_operation(arena, span, operation);
    else
        spb_set_named_operation(arena, span, operation);
    if (spb_operations[operation].required == SPB_KEY_PROVIDER)
        spb_add_model(arena, span,
                      spb_as_text(arena, spb_either(&slots[MAP_PROVIDER], &header[MAP_PROVIDER])),
                      spb_as_text(arena, spb_either(&slots[MAP_MODEL], &header[MAP_MODEL])));
    else
        spb_add_word(arena, &span->attrs, SPB_STR("model_id"), &slots[MAP_MODEL]);
    if (spb_is_inference(operation)) {
        spb_add_response_facts(arena, span, &slots[MAP_OUTPUT]);
        spb_add_usage(arena, &span->attrs, &usage);
    } else {
        spb_add_known_usage(arena, span, &usage);
    }
    describe_common(arena, span, slots);
}

static spb_placement placement_of(spb_arena *arena, const spb_value *slots) {
    int64_t start = slots[MAP_START].as.integer, end = slots[MAP_END].as.integer,
            duration = slots[MAP_DURATION].type == SPB_INT ? slots[MAP_DURATION].as.integer : -1;
    if (start && end >= start)
        duration = end - start;
    else if (!start && end > duration && end)
        start = end - (duration < 0 ? 0 : duration);
    return (spb_placement){start, duration, spb_as_text(arena, &slots[MAP_PARENT])};
}

/* Each line of a trace may give some of its fields. The first start and the last of the others count. */
static spb_origin merge_headers(const spb_trace *trace, spb_value *header) {
    spb_origin origin = {0};
    for (uint32_t i = 0; i < trace->piece_count; i++) {
        const spb_piece *piece = &trace->pieces[i];
        if (piece->role != SPB_MAPPED_HEADER)
            continue;
        origin = piece->origin;
        for (uint32_t slot = 0; slot < piece->value.count; slot++) {
            const spb_value *value = &piece->value.as.items[slot];
            bool fuller = value->type == SPB_MAP ? value->count >= spb_member_count(&header[slot])
                                                 : value->type != SPB_NULL;
            if (fuller && (slot != MAP_START || header[slot].type == SPB_NULL))
                header[slot] = *value;
        }
    }
    return origin;
}

static bool tells_outcome(const spb_value *header) {
    for (int field = MAP_COST; field <= MAP_SCORES; field++)
        if (header[field].type != SPB_NULL)
            return true;
    return header[MAP_CONTENT].count > 0;
}

/* Gives whether every step has a start of its own. */
static bool add_steps(spb_arena *arena, spb_trace *trace, const spb_value *header,
                      spb_placement *placements) {
    bool dated = true;
    for (uint32_t i = 0; i < trace->piece_count; i++) {
        const spb_value *slots = trace->pieces[i].value.as.items;
        spb_span *span = trace->pieces[i].role == SPB_MAPPED_STEP ? spb_trace_add_span(arena, trace) : NULL;
        if (!span)
            continue;
        spb_placement *placement = &placements[trace->span_count - 1];
        *placement = placement_of(arena, slots);
        dated &= placement->start > 0;
        span->id = spb_span_id_from_text(&trace->id, spb_as_text(arena, &slots[MAP_ID]));
        span->parent = placement->parent_id.len ? spb_span_id_from_text(&trace->id, placement->parent_id)
                                                : spb_root_span_id(&trace->id);
        span->origin = trace->pieces[i].origin;
        describe_step(arena, span, slots, header);
    }
    return dated;
}

static int64_t earliest_start(const spb_placement *placements, uint32_t count) {
    int64_t earliest = 0;
    for (uint32_t i = 0; i < count; i++)
        if (placements[i].start && (!earliest || placements[i].start < earliest))
            earliest = placements[i].start;
    return earliest;
}

void spb_finish_mapped(spb_workspace *work, spb_trace *trace) {
    spb_arena *arena = &work->arena;
    spb_value header[MAP_SLOT_COUNT] = {{0}};
    spb_merged merged = {.record = spb_array(header, MAP_SLOT_COUNT), .origin = merge_headers(trace, header)};
    spb_placement *placements = SPB_NEW_ARRAY(arena, spb_placement, trace->piece_count + 1);
    if (!placements || arena->failed)
        return;
    bool dated = add_steps(arena, trace, header, placements);
    uint32_t count = trace->span_count;
    placements[count] = placement_of(arena, header);
    int64_t start = earliest_start(placements, count + 1);
    trace->used_fallback_time = !start;
    start = start ? start : trace->fallback_time;
    for (uint32_t i = 0; i < count; i++) {
        trace->spans[i].start = placements[i].start ? placements[i].start : start;
        trace->spans[i].end =
            spb_add_capped(trace->spans[i].start, placements[i].duration < 0 ? 0 : placements[i].duration);
    }
    spb_span *root = spb_add_root(work, trace, trace->late && !tells_outcome(header) ? NULL : &merged,
                                  spb_as_text(arena, &header[MAP_NAME]), start);
    /* The parents of lines may be in a later part, so lines keep their links where they can. */
    if (root && !trace->late && !(dated && trace->fragment))
        spb_lay_out(arena, trace, placements, start);
    else if (root && !trace->late && placements[count].duration >= 0)
        root->end = spb_add_capped(root->start, placements[count].duration);
    if (root) {
        describe_common(arena, root, header);
        spb_add_scores(arena, root, &header[MAP_SCORES]);
        if (trace->used_fallback_time)
            spb_set(arena, &root->attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
    }
    for (uint32_t i = 0, at = 0; i < trace->piece_count && at < count; i++)
        if (trace->pieces[i].role == SPB_MAPPED_STEP)
            spb_add_scores(arena, &trace->spans[at++], spb_item(&trace->pieces[i].value, MAP_SCORES));
    spb_set_service(arena, trace, spb_as_text(arena, &header[MAP_SERVICE]));
}
