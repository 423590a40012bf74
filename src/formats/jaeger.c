/* Jaeger's JSON: a download from its UI, an answer of its query API, or one trace or span of those. */
#include "base/encoding.h"
#include "formats/tracer.h"

#define SPAN_FIELDS(X)          \
    X(TRACE_ID, "traceID")      \
    X(SPAN_ID, "spanID")        \
    X(NAME, "operationName")    \
    X(REFERENCES, "references") \
    X(START, "startTime")       \
    X(DURATION, "duration")     \
    X(TAGS, "tags")             \
    X(LOGS, "logs")             \
    X(PROCESS_ID, "processID")  \
    X(WARNINGS, "warnings")     \
    X(FLAGS, "flags")           \
    X(PROCESS, "process")       \
    X(PARENT_ID, "parentSpanID")

SPB_DECLARE_FIELDS(SPAN_FIELDS, span_names, SPAN_FIELD_COUNT);

static bool is_span(const spb_value *value) {
    return spb_has(value, "operationName") && spb_has(value, "spanID");
}

static bool is_trace(const spb_value *value) {
    const spb_value *spans = spb_get(value, "spans");
    return spans->type == SPB_ARRAY && (spb_has(value, "processes") || is_span(spb_item(spans, 0)));
}

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    const spb_value *data = spb_get(record, "data");
    return (data->count && is_trace(data->type == SPB_ARRAY ? spb_item(data, 0) : data)) ||
           is_trace(record) || is_span(record);
}

static spb_member read_tag(spb_arena *arena, const spb_value *tag) {
    static const spb_str names[] = {SPB_STR_INIT("key"), SPB_STR_INIT("type"), SPB_STR_INIT("value")};
    const spb_value *found[SPB_COUNT(names)];
    spb_pick(tag, names, SPB_COUNT(names), found);
    spb_str type = spb_text(found[1]), bytes;
    spb_member member = {spb_text(found[0]), *found[2]};
    int64_t integer;
    double real;
    bool boolean;
    if (spb_str_eq(type, SPB_STR("int64")) && spb_as_int(found[2], &integer))
        member.value = spb_int(integer);
    else if (spb_str_eq(type, SPB_STR("float64")) && spb_as_double(found[2], &real))
        member.value = spb_double(real);
    else if (spb_str_eq(type, SPB_STR("bool")) && spb_as_bool(found[2], &boolean))
        member.value = spb_bool(boolean);
    else if (spb_str_eq(type, SPB_STR("binary")) && spb_base64_decode(arena, spb_text(found[2]), &bytes))
        member.value = spb_bytes(bytes);
    return member;
}

static spb_attrs read_process(spb_arena *arena, const spb_value *process) {
    spb_attrs resource = {0};
    const spb_value *tags = spb_get(process, "tags");
    spb_str service = spb_text(spb_get(process, "serviceName"));
    spb_add_text(arena, &resource, SPB_KEY_SERVICE_NAME, service);
    for (uint32_t i = 0; i < spb_item_count(tags); i++) {
        spb_member tag = read_tag(arena, &tags->as.items[i]);
        spb_add_foreign(arena, &resource, tag.key, tag.value);
    }
    return resource;
}

static void read_tags(spb_arena *arena, const spb_value *tags, spb_span *span, spb_emitter *emitter) {
    spb_attrs_reserve(arena, &span->attrs, spb_item_count(tags));
    for (uint32_t i = 0; i < spb_item_count(tags); i++) {
        spb_member tag = read_tag(arena, &tags->as.items[i]);
        bool failed = false;
        if (spb_str_eq(tag.key, SPB_STR("error")) && spb_as_bool(&tag.value, &failed))
            span->status = failed ? SPB_STATUS_ERROR : span->status;
        else if (!spb_read_otlp_tag(span, emitter, tag.key, &tag.value))
            spb_add_foreign(arena, &span->attrs, tag.key, tag.value);
    }
}

static spb_status read_logs(spb_reading *reading, const spb_value *logs, spb_span *span) {
    for (uint32_t i = 0; i < spb_item_count(logs); i++) {
        const spb_value *fields = spb_get(&logs->as.items[i], "fields");
        spb_span moment = {0};
        SPB_TRY(spb_read_microseconds(reading, (spb_field){"logs", i, SPB_STR("timestamp")},
                                      spb_get(&logs->as.items[i], "timestamp"), &spb_null, &moment));
        spb_event *event = spb_span_add_event(reading->arena, span, SPB_STR("log"), moment.start);
        bool named = false;
        for (uint32_t k = 0; event && k < spb_item_count(fields); k++) {
            spb_member field = read_tag(reading->arena, &fields->as.items[k]);
            if (!named && (named = spb_str_eq(field.key, SPB_STR("event")) && spb_text(&field.value).len))
                event->name = spb_text(&field.value);
            else
                spb_add_foreign(reading->arena, &event->attrs, field.key, field.value);
        }
    }
    return SPB_OK;
}

static spb_source_ids ids_of(const spb_value *reference) {
    return (spb_source_ids){spb_get(reference, "traceID"), spb_get(reference, "spanID"), &spb_null,
                            SPB_IDS_UNPADDED};
}

static spb_str significant_digits(const spb_value *id) {
    spb_str text = spb_text(id);
    while (spb_str_strip(&text, SPB_STR("0"))) {
    }
    return text;
}

/* As in Jaeger: the first CHILD_OF within the trace, else the first FOLLOWS_FROM. The rest are links. */
static const spb_value *parent_reference(const spb_value *references, const spb_value *trace_id) {
    const spb_value *parent = &spb_null;
    for (uint32_t i = 0; i < spb_item_count(references); i++) {
        const spb_value *reference = &references->as.items[i], *trace = spb_get(reference, "traceID");
        if (trace->type != SPB_NULL && !spb_str_ieq(significant_digits(trace), significant_digits(trace_id)))
            continue;
        if (!spb_word_in(spb_text(spb_get(reference, "refType")), "FOLLOWS_FROM"))
            return reference;
        parent = parent == &spb_null ? reference : parent;
    }
    return parent;
}

static spb_status read_span(spb_reading *reading, const spb_value *source, const spb_table *resources,
                            uint32_t index) {
    spb_arena *arena = reading->arena;
    const spb_value *found[SPAN_FIELD_COUNT];
    spb_pick(source, span_names, SPAN_FIELD_COUNT, found);
    const spb_value *parent = parent_reference(found[REFERENCES], found[TRACE_ID]);
    const spb_attrs *resource = spb_table_find(resources, spb_text(found[PROCESS_ID]));
    spb_emitter *emitter = SPB_NEW(arena, spb_emitter);
    if (!emitter)
        return SPB_ERR_MEMORY;
    emitter->resource = resource ? *resource : read_process(arena, found[PROCESS]);
    int64_t flags = 0;
    spb_as_int(found[FLAGS], &flags);
    spb_span span = {
        .name = spb_text(found[NAME]), .kind = SPB_KIND_INTERNAL, .flags = flags & 1, .emitter = emitter};
    spb_source_ids ids = {found[TRACE_ID], found[SPAN_ID],
                          spb_either(spb_get(parent, "spanID"), found[PARENT_ID]), SPB_IDS_UNPADDED};
    spb_trace *trace;
    SPB_TRY(spb_read_microseconds(reading, (spb_field){"spans", index, span_names[START]}, found[START],
                                  found[DURATION], &span));
    SPB_TRY(read_logs(reading, found[LOGS], &span));
    SPB_TRY(spb_read_ids(reading, (spb_field){.list = "spans", .index = index}, ids, &span, &trace));
    read_tags(arena, found[TAGS], &span, emitter);
    for (uint32_t i = 0; i < spb_item_count(found[REFERENCES]); i++)
        if (spb_item(found[REFERENCES], i) != parent)
            spb_read_link(arena, &span, ids_of(spb_item(found[REFERENCES], i)));
    spb_add_tracer_span(arena, trace, &span);
    return SPB_OK;
}

static spb_status read_trace(spb_reading *reading, const spb_value *source) {
    const spb_value *processes = spb_get(source, "processes"), *spans = spb_get(source, "spans");
    spb_table resources = {0};
    if (spans->type != SPB_ARRAY)
        return is_span(source) ? read_span(reading, source, &resources, 0)
                               : spb_bad_field(reading, (spb_field){.name = SPB_STR("spans")}, "an array");
    for (uint32_t i = 0; i < spb_member_count(processes); i++) {
        spb_attrs *resource =
            spb_table_ensure(&resources, reading->arena, processes->as.members[i].key, sizeof *resource);
        if (resource)
            *resource = read_process(reading->arena, spb_child(processes, i));
    }
    for (uint32_t i = 0; i < spans->count; i++)
        reading->broken_parts += read_span(reading, &spans->as.items[i], &resources, i) != SPB_OK;
    return SPB_OK;
}

static spb_status read_jaeger(spb_reading *reading, const spb_value *record) {
    const spb_value *data = spb_get(record, "data");
    if (data->type != SPB_ARRAY)
        return read_trace(reading, data->type == SPB_MAP ? data : record);
    for (uint32_t i = 0; i < data->count; i++)
        reading->broken_parts += read_trace(reading, &data->as.items[i]) != SPB_OK;
    return SPB_OK;
}

const spb_format spb_jaeger_format = {"jaeger", "Jaeger's JSON, from its UI or its query API", recognises,
                                      read_jaeger, spb_finish_tracer_spans};
