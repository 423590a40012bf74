#include "formats/sdk_span.h"

#include "base/number.h"
#include "genai/terms.h"

enum {
    CONTEXT,
    TRACE_ID,
    SPAN_ID,
    BARE_ID,
    PARENT_ID,
    PARENT,
    TRACE_STATE,
    NAME,
    KIND,
    SPAN_KIND,
    START,
    OTLP_START,
    TIMESTAMP,
    END,
    DURATION,
    DURATION_MS,
    STATUS,
    STATUS_CODE,
    STATUS_MESSAGE,
    ATTRIBUTES,
    EVENTS,
    LINKS,
    RESOURCE,
    SERVICE,
    SCOPE,
    SCOPE_NAME,
    SCOPE_VERSION,
    DROPPED_ATTRIBUTES,
    DROPPED_EVENTS,
    DROPPED_LINKS,
    DERIVED, /* Says nothing that the other fields do not. */
    FIELD_COUNT
};

#define FIELD(name, field) \
    { SPB_STR_INIT(name), field }

/* The spellings that are common come first, as they are written; spb_same_name finds the rest. */
static const struct {
    spb_str name;
    int field;
} spellings[] = {
    FIELD("name", NAME),
    FIELD("attributes", ATTRIBUTES),
    FIELD("status", STATUS),
    FIELD("events", EVENTS),
    FIELD("context", CONTEXT),
    FIELD("kind", KIND),
    FIELD("start_time", START),
    FIELD("end_time", END),
    FIELD("links", LINKS),
    FIELD("resource", RESOURCE),
    FIELD("parent_id", PARENT_ID),
    FIELD("trace_id", TRACE_ID),
    FIELD("span_id", SPAN_ID),
    FIELD("parent_span_id", PARENT_ID),
    FIELD("scope", SCOPE),
    FIELD("span_events", EVENTS),
    FIELD("start_time_unix_nano", OTLP_START),
    FIELD("end_time_unix_nano", END),
    FIELD("startTime", START),
    FIELD("endTime", END),
    FIELD("spanContext", CONTEXT),
    FIELD("traceId", TRACE_ID),
    FIELD("id", BARE_ID),
    FIELD("parent", PARENT),
    FIELD("parentSpanContext", PARENT),
    FIELD("trace_state", TRACE_STATE),
    FIELD("span_kind", SPAN_KIND),
    FIELD("timestamp", TIMESTAMP),
    FIELD("duration", DURATION),
    FIELD("status_code", STATUS_CODE),
    FIELD("status_message", STATUS_MESSAGE),
    FIELD("instrumentationScope", SCOPE),
    FIELD("instrumentationLibrary", SCOPE),
    FIELD("_spanContext", CONTEXT),
    FIELD("context.trace_id", TRACE_ID),
    FIELD("context.span_id", SPAN_ID),
    FIELD("span_name", NAME),
    FIELD("span_attributes", ATTRIBUTES),
    FIELD("resource_attributes", RESOURCE),
    FIELD("service_name", SERVICE),
    FIELD("scope_name", SCOPE_NAME),
    FIELD("scope_version", SCOPE_VERSION),
    FIELD("duration_ms", DURATION_MS),
    FIELD("dropped_attributes_count", DROPPED_ATTRIBUTES),
    FIELD("dropped_events_count", DROPPED_EVENTS),
    FIELD("dropped_links_count", DROPPED_LINKS),
    FIELD("ended", DERIVED),
    FIELD("duration_nano", DERIVED),
    FIELD("child_spans", DERIVED),
};

typedef struct fields {
    const spb_value *of[FIELD_COUNT];
    spb_builder columns; /* Attributes that stand beside the ids, as a data frame's do. */
    spb_builder others;
} fields;

static int field_named(spb_str name) {
    for (size_t i = 0; i < SPB_COUNT(spellings); i++)
        if (spb_str_eq(name, spellings[i].name))
            return spellings[i].field;
    for (size_t i = 0; i < SPB_COUNT(spellings); i++)
        if (spb_same_name(name, spellings[i].name))
            return spellings[i].field;
    /* A JavaScript object's private members. */
    return spb_str_starts(name, SPB_STR("_")) ? DERIVED : FIELD_COUNT;
}

static void sort_fields(spb_arena *arena, const spb_value *source, fields *found) {
    for (int field = 0; field < FIELD_COUNT; field++)
        found->of[field] = &spb_null;
    found->columns = found->others = (spb_builder){0};
    for (uint32_t i = 0; i < spb_member_count(source); i++) {
        spb_member member = source->as.members[i];
        if (spb_is_missing(&member.value))
            continue;
        bool column = spb_str_strip(&member.key, SPB_STR("attributes."));
        int field = column ? FIELD_COUNT : field_named(member.key);
        spb_str rest;
        column = column || (field == FIELD_COUNT && spb_llm_term(member.key, &rest));
        if (field < FIELD_COUNT)
            found->of[field] = spb_child(source, i);
        else
            spb_push_member(arena, column ? &found->columns : &found->others, member.key, member.value);
    }
}

bool spb_is_sdk_span(const spb_value *source) {
    uint64_t has = 0;
    for (uint32_t i = 0; i < spb_member_count(source); i++) {
        spb_str key = source->as.members[i].key;
        int field = spb_str_starts(key, SPB_STR("attributes.")) ? ATTRIBUTES : field_named(key);
        const spb_value *value = spb_child(source, i);
        if (field == CONTEXT && spb_has(value, "span_id"))
            return true;
        has |= UINT64_C(1) << field;
    }
#define HAS(field) (has >> (field)&1)
    if (HAS(START) || HAS(OTLP_START))
        return HAS(SPAN_ID) && (HAS(END) || HAS(ATTRIBUTES) || HAS(DURATION_MS));
    return HAS(TIMESTAMP) && HAS(DURATION) && HAS(TRACE_ID) && (HAS(SPAN_ID) || HAS(BARE_ID)) &&
           HAS(ATTRIBUTES);
}

/* JavaScript's [seconds, nanoseconds]. */
static bool as_pair(const spb_value *value, int64_t *time) {
    int64_t seconds, nanoseconds;
    if (spb_item_count(value) != 2 || !spb_as_int(spb_item(value, 0), &seconds) ||
        !spb_as_int(spb_item(value, 1), &nanoseconds) || seconds < 0 || nanoseconds < 0 ||
        seconds > INT64_MAX / SPB_SECOND)
        return false;
    *time = spb_add_capped(seconds * SPB_SECOND, nanoseconds);
    return true;
}

static spb_status read_time(spb_reading *reading, spb_field field, const spb_value *value, int64_t *time) {
    if (as_pair(value, time) || (value->type == SPB_INT && !value->as.integer))
        return SPB_OK;
    return spb_read_time(reading, field, value, time);
}

static spb_status read_times(spb_reading *reading, spb_field place, const fields *found, spb_span *span) {
    const spb_value *const *of = found->of,
                           *start = spb_either(of[START], spb_either(of[OTLP_START], of[TIMESTAMP]));
    int64_t duration = 0;
    place.name = SPB_STR("start_time");
    SPB_TRY(read_time(reading, place, start, &span->start));
    place.name = SPB_STR("end_time");
    SPB_TRY(read_time(reading, place, of[END], &span->end));
    if (span->end) {
        span->start = span->start ? span->start : span->end;
        return SPB_OK;
    }
    /* JavaScript's console exporter counts microseconds; the Collector's database tables, which give
     * their timestamp as text, nanoseconds. */
    place.name = SPB_STR("duration");
    if (of[DURATION_MS]->type != SPB_NULL)
        SPB_TRY(spb_read_duration(reading, place, of[DURATION_MS], SPB_MILLISECOND, &duration));
    else if (!as_pair(of[DURATION], &duration))
        SPB_TRY(spb_read_duration(reading, place, of[DURATION],
                                  start->type == SPB_STRING ? 1 : SPB_MICROSECOND, &duration));
    span->end = spb_add_capped(span->start, duration);
    return SPB_OK;
}

/* Python holds ids as integers. The parser gives one that passes 64 bits as its digits. */
static spb_id_spelling spelling_of(const spb_value *context) {
    const spb_value *id = spb_get(context, "trace_id");
    spb_str text = spb_text(id);
    for (size_t i = 0; i < text.len; i++)
        if (!spb_is_digit(text.ptr[i]))
            return SPB_IDS_WHOLE;
    return id->type == SPB_INT || (text.len > 18 && text.len != 32) ? SPB_IDS_DECIMAL : SPB_IDS_WHOLE;
}

static spb_source_ids ids_of(const fields *found, const spb_sdk_dialect *dialect) {
    const spb_value *const *of = found->of;
    const spb_value *parent = of[PARENT]->type == SPB_MAP ? spb_get(of[PARENT], "span_id") : of[PARENT];
    return (spb_source_ids){
        spb_either(spb_get(of[CONTEXT], "trace_id"), spb_either(of[TRACE_ID], dialect->trace_id)),
        spb_either(spb_get(of[CONTEXT], "span_id"), spb_either(of[SPAN_ID], of[BARE_ID])),
        spb_either(of[PARENT_ID], parent), spelling_of(of[CONTEXT])};
}

/* Python prints the state as a list of key=value texts; JavaScript and Phoenix give the header. */
static spb_str trace_state_from(spb_arena *arena, const spb_value *value) {
    spb_str source = spb_text(value);
    if (!spb_str_starts(source, SPB_STR("[")))
        return source;
    char *state = spb_arena_alloc(arena, source.len);
    size_t len = 0;
    while (state && source.len) {
        if (spb_str_strip(&source, SPB_STR("{key=")))
            continue;
        bool joint = spb_str_strip(&source, SPB_STR(", value="));
        if (joint || !spb_is_one_of(source.ptr[0], "[]'\"} "))
            state[len++] = (char)(joint ? '=' : source.ptr[0]);
        source = spb_str_from(source, !joint);
    }
    return (spb_str){state, len};
}

/* Phoenix stores OpenInference's dotted names as nested objects. */
static bool is_nested_name(spb_str name, bool top) {
    spb_str rest = name, last = spb_pop_word(&rest);
    if (spb_word_in(last, "metadata|parameters|variables|value|schema|arguments|prompts|vector"))
        return false;
    return !top ||
           spb_word_in(spb_str_split(&name, '.'),
                       "llm|input|output|retrieval|reranker|embedding|tool|openinference|gen_ai|session");
}

static void add_flattened(spb_arena *arena, spb_attrs *attrs, spb_str name, const spb_value *value,
                          bool top) {
    enum {
        LONGEST_NESTED_NAME = 160
    };
    bool nested = value->type == SPB_MAP || spb_item(value, 0)->type == SPB_MAP;
    if (!nested || name.len > LONGEST_NESTED_NAME || !is_nested_name(name, top) || spb_key_named(name)) {
        if (!spb_is_missing(value))
            spb_add_foreign(arena, attrs, name, *value);
        return;
    }
    for (uint32_t i = 0; i < value->count; i++) {
        char digits[SPB_NUMBER_TEXT];
        spb_str part = value->type == SPB_MAP ? value->as.members[i].key : spb_format_uint(digits, i);
        add_flattened(arena, attrs, spb_arena_join(arena, name, SPB_STR("."), part), spb_child(value, i),
                      false);
    }
}

static void add_attrs(spb_workspace *work, const spb_sdk_dialect *dialect, spb_attrs *attrs,
                      const spb_value *source) {
    spb_value map = spb_json_unwrap(&work->json, &work->arena, source);
    if (dialect->add_attrs)
        dialect->add_attrs(work, attrs, &map);
    else
        spb_add_tracer_attrs(&work->arena, attrs, &map);
}

static void read_span_attrs(spb_workspace *work, const fields *found, const spb_sdk_dialect *dialect,
                            spb_span *span) {
    spb_arena *arena = &work->arena;
    const spb_value *kind = found->of[SPAN_KIND], *attributes = found->of[ATTRIBUTES];
    spb_value columns = spb_built_map(&found->columns), others = spb_built_map(&found->others);
    spb_str kind_key = SPB_STR("openinference.span.kind");
    bool phoenix = kind->type == SPB_STRING && !spb_kind_from(kind), has_kind = false;
    if (phoenix && attributes->type == SPB_MAP)
        for (uint32_t i = 0; i < attributes->count; i++)
            add_flattened(arena, &span->attrs, attributes->as.members[i].key, spb_child(attributes, i), true);
    else
        add_attrs(work, dialect, &span->attrs, attributes);
    for (uint32_t i = 0; i < columns.count; i++)
        add_flattened(arena, &span->attrs, columns.as.members[i].key, spb_child(&columns, i), true);
    for (uint32_t i = 0; phoenix && i < span->attrs.count; i++)
        has_kind |= spb_str_eq(spb_attr_name(&span->attrs.items[i]), kind_key);
    if (phoenix && !has_kind && !spb_str_iends(spb_text(kind), SPB_STR("unspecified")))
        spb_add_foreign(arena, &span->attrs, kind_key, *kind);
    /* What stands beside the attributes is the dumping program's own record. */
    spb_add_fields(arena, &span->attrs, SPB_STR(""), &others);
}

static bool is_event_field(spb_str name) {
    spb_str rest = SPB_STR("name|attributes|timestamp|time|time_unix_nano|event_name|span_id|trace_id");
    while (rest.len)
        if (spb_same_name(name, spb_str_split(&rest, '|')))
            return true;
    return false;
}

static spb_status read_events(spb_reading *reading, const spb_value *events, const spb_sdk_dialect *dialect,
                              spb_span *span) {
    for (uint32_t i = 0; i < spb_item_count(events); i++) {
        const spb_value *source = &events->as.items[i];
        const spb_value *time =
            spb_either(spb_get(source, "timestamp"),
                       spb_either(spb_get(source, "time"), spb_get(source, "time_unix_nano")));
        spb_str name = spb_text(spb_either(spb_get(source, "name"), spb_get(source, "event_name")));
        spb_event *event = spb_span_add_event(reading->arena, span, name, span->start);
        if (!event)
            return SPB_ERR_MEMORY;
        SPB_TRY(read_time(reading, (spb_field){"events", i, SPB_STR("timestamp")}, time, &event->time));
        add_attrs(reading->work, dialect, &event->attrs, spb_get(source, "attributes"));
        /* Events that were log records have their content in a body. */
        for (uint32_t k = 0; k < spb_member_count(source); k++) {
            const spb_member *member = &source->as.members[k];
            if (member->value.type >= SPB_STRING && member->value.count && !is_event_field(member->key))
                spb_add_site(reading->arena, &event->attrs, member->key, SPB_UNKNOWN, &member->value);
        }
    }
    return SPB_OK;
}

static void read_links(spb_arena *arena, const spb_value *links, spb_span *span) {
    for (uint32_t i = 0; i < spb_item_count(links); i++) {
        const spb_value *source = &links->as.items[i],
                        *context = spb_either(spb_get(source, "context"), source);
        spb_link *link =
            spb_read_link(arena, span,
                          (spb_source_ids){spb_get(context, "trace_id"), spb_get(context, "span_id"),
                                           &spb_null, spelling_of(context)});
        if (!link)
            return;
        link->trace_state = trace_state_from(arena, spb_get(context, "trace_state"));
        spb_add_tracer_attrs(arena, &link->attrs, spb_get(source, "attributes"));
    }
}

static const spb_emitter *read_emitter(spb_arena *arena, const fields *found) {
    const spb_value *const *of = found->of, *resource = of[RESOURCE];
    const spb_value *attributes =
        spb_either(spb_get(resource, "attributes"), spb_get(resource, "_attributes"));
    const spb_value *pairs = spb_get(resource, "_rawAttributes");
    spb_emitter *emitter = SPB_NEW(arena, spb_emitter);
    if (!emitter)
        return NULL;
    for (uint32_t i = 0; i < spb_item_count(pairs); i++)
        spb_add_foreign(arena, &emitter->resource, spb_text(spb_item(spb_item(pairs, i), 0)),
                        *spb_item(spb_item(pairs, i), 1));
    if (pairs->type == SPB_NULL)
        spb_add_tracer_attrs(arena, &emitter->resource, spb_either(attributes, resource));
    if (!spb_find(&emitter->resource, SPB_KEY_SERVICE_NAME))
        spb_add_text(arena, &emitter->resource, SPB_KEY_SERVICE_NAME, spb_text(of[SERVICE]));
    emitter->resource_schema_url = spb_text(spb_get(resource, "schema_url"));
    emitter->scope_name =
        spb_text(spb_either(spb_get(of[SCOPE], "name"), spb_either(of[SCOPE_NAME], of[SCOPE])));
    emitter->scope_version = spb_text(spb_either(spb_get(of[SCOPE], "version"), of[SCOPE_VERSION]));
    emitter->own = !emitter->resource.count && !emitter->scope_name.len;
    return emitter;
}

static void read_outcome(const fields *found, spb_span *span) {
    const spb_value *const *of = found->of, *status = of[STATUS], *kind = spb_either(of[KIND], of[SPAN_KIND]);
    const spb_value *code = status->type == SPB_MAP
                                ? spb_either(spb_get(status, "code"), spb_get(status, "status_code"))
                                : status;
    span->status = (uint8_t)spb_status_from(spb_either(code, of[STATUS_CODE]));
    span->status_message = spb_text(spb_either(
        of[STATUS_MESSAGE], spb_either(spb_get(status, "message"), spb_get(status, "description"))));
    /* The SDKs number their kinds from INTERNAL = 0, and OTLP from 1. */
    bool from_zero = kind->type == SPB_INT && of[OTLP_START]->type == SPB_NULL;
    spb_value shifted = from_zero ? spb_int(spb_add_capped(kind->as.integer, 1)) : *kind;
    span->kind = (uint8_t)spb_kind_from(&shifted);
    span->kind = span->kind ? span->kind : SPB_KIND_INTERNAL;
    span->attrs.dropped = spb_count_from(of[DROPPED_ATTRIBUTES]);
    span->dropped_events = spb_count_from(of[DROPPED_EVENTS]);
    span->dropped_links = spb_count_from(of[DROPPED_LINKS]);
}

spb_status spb_read_sdk_span(spb_reading *reading, spb_field place, const spb_value *source,
                             const spb_sdk_dialect *dialect, spb_trace **trace) {
    spb_arena *arena = reading->arena;
    fields found;
    sort_fields(arena, source, &found);
    spb_span span = {.name = spb_as_text(arena, found.of[NAME]), .emitter = read_emitter(arena, &found)};
    SPB_TRY(read_times(reading, place, &found, &span));
    SPB_TRY(read_events(reading, found.of[EVENTS], dialect, &span));
    SPB_TRY(spb_read_ids(reading, place, ids_of(&found, dialect), &span, trace));
    span.trace_state =
        trace_state_from(arena, spb_either(found.of[TRACE_STATE], spb_get(found.of[CONTEXT], "trace_state")));
    read_outcome(&found, &span);
    read_span_attrs(reading->work, &found, dialect, &span);
    read_links(arena, found.of[LINKS], &span);
    spb_add_tracer_span(arena, *trace, &span);
    return arena->failed ? SPB_ERR_MEMORY : SPB_OK;
}

spb_trace *spb_read_sdk_spans(spb_reading *reading, const spb_value *spans, const spb_sdk_dialect *dialect) {
    spb_trace *last = NULL, *trace;
    for (uint32_t i = 0; i < spb_item_count(spans); i++) {
        spb_field place = {.list = "spans", .index = i};
        if (spb_read_sdk_span(reading, place, &spans->as.items[i], dialect, &trace) == SPB_OK)
            last = trace;
        else
            reading->broken_parts++;
        spb_read_sdk_spans(reading, spb_get(&spans->as.items[i], "child_spans"), dialect);
    }
    return last;
}
