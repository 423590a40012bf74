/* MLflow's traces, in the layouts of its versions 2 and 3. */
#include "base/number.h"
#include "formats/sdk_span.h"
#include "genai/evaluation.h"
#include "genai/terms.h"
#include "genai/vocabulary.h"
#include "model/tree.h"

/* A row of search_traces holds the whole trace as JSON text. */
static const spb_value *row_text(const spb_value *record) {
    const spb_value *text = spb_get(record, "trace");
    return spb_str_starts(spb_text(text), SPB_STR("{\"info\"")) ? text : &spb_null;
}

static const spb_value *spans_of(const spb_value *trace) {
    return spb_either(spb_get(spb_get(trace, "data"), "spans"), spb_get(trace, "spans"));
}

static bool has_encoded_attrs(const spb_value *span) {
    const spb_value *attributes = spb_get(span, "attributes");
    return spb_has(attributes, "mlflow.spanType") || spb_has(attributes, "mlflow.traceRequestId");
}

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    const spb_value *spans = spans_of(record);
    if (spans->type != SPB_ARRAY)
        return row_text(record) != &spb_null || has_encoded_attrs(record);
    return (spb_has(record, "info") && spb_has(record, "data")) || has_encoded_attrs(spb_item(spans, 0));
}

/* Objects stay text: most are content, which is parsed only if it leaves. */
static spb_value decoded(spb_workspace *work, const spb_value *value) {
    spb_str text = spb_text(value);
    int64_t integer;
    double real;
    if (spb_word_in(text, "null|true|false"))
        return spb_word_in(text, "null") ? spb_null : spb_bool(spb_word_in(text, "true"));
    if (spb_parse_int(text, &integer))
        return spb_int(integer);
    return spb_parse_double(text, &real) ? spb_double(real) : spb_unquote(work, value);
}

/* What no vocabulary knows is the application's own field. */
static void add_attrs(spb_workspace *work, spb_attrs *attrs, const spb_value *source) {
    spb_attrs_reserve(&work->arena, attrs, spb_member_count(source) + 4);
    for (uint32_t i = 0; i < spb_member_count(source); i++) {
        spb_str name = source->as.members[i].key, rest;
        const spb_value *written = spb_child(source, i);
        bool own = spb_str_starts(name, SPB_STR("mlflow."));
        /* MLflow's own texts are unquoted with its vocabulary, which also meets them in OTLP. */
        spb_value value =
            own && spb_str_starts(spb_text(written), SPB_STR("\"")) ? *written : decoded(work, written);
        if (value.type == SPB_NULL)
            continue;
        if (own || (spb_key_named(name) && !spb_str_starts(name, SPB_STR("spanbridge."))) ||
            spb_any_term(name, &rest))
            spb_add_foreign(&work->arena, attrs, name, value);
        else
            spb_add_site(&work->arena, attrs, name, SPB_UNKNOWN, &value);
    }
}

static void add_trace_fields(spb_arena *arena, spb_span *root, spb_str prefix, const spb_value *map) {
    static const struct {
        spb_str name;
        spb_key key;
    } known[] = {{SPB_STR_INIT("mlflow.trace.session"), SPB_KEY_CONVERSATION_ID},
                 {SPB_STR_INIT("mlflow.trace.user"), SPB_KEY_USER_ID},
                 {SPB_STR_INIT("mlflow.source.git.commit"), SPB_KEY_REVISION},
                 {SPB_STR_INIT("mlflow.source.git.branch"), SPB_KEY_BRANCH}};
    for (uint32_t i = 0; i < spb_member_count(map); i++) {
        spb_str name = map->as.members[i].key, rest = name;
        size_t at = 0;
        while (at < SPB_COUNT(known) && !spb_str_eq(name, known[at].name))
            at++;
        /* These repeat what the spans say, or describe the file. */
        bool derived = spb_str_strip(&rest, SPB_STR("mlflow.")) &&
                       spb_word_in(rest, "traceInputs|traceOutputs|traceName|trace.tokenUsage|trace.cost|"
                                         "trace.sizeStats|trace.sizeBytes|trace_schema.version");
        if (at < SPB_COUNT(known) && !spb_find(&root->attrs, known[at].key))
            spb_add_converted(arena, &root->attrs, known[at].key, spb_child(map, i));
        else if (at == SPB_COUNT(known) && !derived && !spb_is_missing(spb_child(map, i)))
            spb_add_site(arena, &root->attrs, spb_arena_join(arena, prefix, name, SPB_STR("")), SPB_UNKNOWN,
                         spb_child(map, i));
    }
}

static void add_assessment(spb_arena *arena, spb_span *span, const spb_value *assessment) {
    const spb_value *feedback = spb_get(assessment, "feedback"), *value = spb_get(feedback, "value");
    const spb_value *expectation = spb_get(assessment, "expectation");
    spb_evaluation evaluation = {
        .name = spb_text(spb_either(spb_get(assessment, "assessment_name"), spb_get(assessment, "name"))),
        .time = span->end,
        .explanation = spb_get(assessment, "rationale")};
    if (feedback->type == SPB_NULL) {
        spb_add_site(arena, &span->attrs,
                     spb_arena_join(arena, SPB_STR("expectation."), evaluation.name, SPB_STR("")),
                     SPB_CONTENT, spb_either(spb_get(expectation, "value"), expectation));
        return;
    }
    double number;
    *(value->type == SPB_BOOL || spb_as_double(value, &number) ? &evaluation.score : &evaluation.label) =
        value;
    spb_as_time(spb_either(spb_get(assessment, "create_time"), spb_get(assessment, "create_time_ms")),
                &evaluation.time);
    uint32_t before = span->event_count;
    spb_add_evaluation(arena, span, &evaluation);
    const spb_value *error = spb_get(feedback, "error");
    if (span->event_count > before && error->type == SPB_MAP) {
        spb_str code = spb_text(spb_get(error, "error_code"));
        spb_attrs *attrs = &span->events[before].attrs;
        spb_add_text(arena, attrs, SPB_KEY_ERROR_TYPE, spb_is_label(code) ? code : SPB_STR("_OTHER"));
        spb_add(arena, attrs, SPB_KEY_SITE_ERROR, *error);
    }
}

static void add_assessments(spb_arena *arena, spb_trace *trace, const spb_value *assessments) {
    spb_span_index index;
    spb_span *root = spb_trace_root(trace);
    if (!spb_item_count(assessments) || !spb_index_spans(arena, trace, &index))
        return;
    for (uint32_t i = 0; i < assessments->count; i++) {
        const spb_value *assessment = &assessments->as.items[i];
        spb_str id = spb_text(spb_get(assessment, "span_id"));
        uint32_t at =
            id.len ? spb_find_span(&index, trace, spb_span_id_from_text(&trace->id, id)) : SPB_NO_SPAN;
        bool valid = true; /* False once another has overridden it. */
        spb_as_bool(spb_get(assessment, "valid"), &valid);
        if (valid)
            add_assessment(arena, at == SPB_NO_SPAN ? root : &trace->spans[at], assessment);
    }
}

#define READ_OR_DERIVED_INFO                                                                                \
    "trace_id|request_id|trace_metadata|request_metadata|tags|assessments|request_time|timestamp_ms|state|" \
    "status|execution_duration|execution_duration_ms|execution_time_ms|request_preview|response_preview"

/* Version 2's request id is not the spans' trace id, but is what its users search by. */
static void describe_trace(spb_arena *arena, spb_trace *trace, const spb_value *info,
                           const spb_value *given_id) {
    spb_span *root = spb_trace_root(trace);
    spb_str id = spb_text(given_id);
    char hex[SPB_TRACE_ID_TEXT];
    if (id.len && !spb_str_ends(id, spb_cstr(spb_trace_id_text(hex, &trace->id))))
        trace->source_id = id;
    add_trace_fields(arena, root, SPB_STR("metadata."),
                     spb_either(spb_get(info, "trace_metadata"), spb_get(info, "request_metadata")));
    add_trace_fields(arena, root, SPB_STR("tags."), spb_get(info, "tags"));
    for (uint32_t i = 0; i < spb_member_count(info); i++)
        if (!spb_word_in(info->as.members[i].key, READ_OR_DERIVED_INFO))
            spb_add_field(arena, &root->attrs, info->as.members[i].key, spb_child(info, i));
    add_assessments(arena, trace, spb_get(info, "assessments"));
}

static spb_status read_mlflow(spb_reading *reading, const spb_value *record) {
    spb_value whole =
        spb_json_unwrap(&reading->work->json, reading->arena, spb_either(row_text(record), record));
    const spb_value *info = spb_get(&whole, "info"), *spans = spans_of(&whole);
    spb_sdk_dialect dialect = {add_attrs, spb_either(spb_get(info, "trace_id"), spb_get(info, "request_id"))};
    spb_trace *trace;
    if (spans->type != SPB_ARRAY && spb_is_sdk_span(&whole))
        return spb_read_sdk_span(reading, (spb_field){0}, &whole, &dialect, &trace);
    if (!spb_item_count(spans))
        return spb_bad_field(reading, (spb_field){.name = SPB_STR("data.spans")},
                             "an array of spans; export the trace with its spans included");
    if ((trace = spb_read_sdk_spans(reading, spans, &dialect)))
        describe_trace(reading->arena, trace, info, dialect.trace_id);
    return SPB_OK;
}

const spb_format spb_mlflow_format = {"mlflow", "MLflow 2 and 3 traces, with their assessments", recognises,
                                      read_mlflow, spb_finish_tracer_spans};
