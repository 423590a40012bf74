/* The OpenAI Agents SDK: items that are a trace's header or one span, alone or under `data`. */
#include "formats/app_span.h"
#include "formats/app_trace.h"
#include "genai/failure.h"

#define ITEM_FIELDS(X)      \
    X(OBJECT, "object")     \
    X(ID, "id")             \
    X(TRACE_ID, "trace_id") \
    X(PARENT, "parent_id")  \
    X(START, "started_at")  \
    X(END, "ended_at")      \
    X(DATA, "span_data")    \
    X(ERROR, "error")       \
    X(METADATA, "metadata")
SPB_DECLARE_FIELDS(ITEM_FIELDS, item_names, ITEM_COUNT);

#define DATA_FIELDS(X)            \
    X(TYPE, "type")               \
    X(NAME, "name")               \
    X(INPUT, "input")             \
    X(OUTPUT, "output")           \
    X(MODEL, "model")             \
    X(CONFIG, "model_config")     \
    X(RESPONSE_ID, "response_id") \
    X(USAGE, "usage")             \
    X(FROM_AGENT, "from_agent")   \
    X(TO_AGENT, "to_agent")       \
    X(TRIGGERED, "triggered")     \
    X(HANDOFFS, "handoffs")       \
    X(TOOLS, "tools")             \
    X(OUTPUT_TYPE, "output_type")
SPB_DECLARE_FIELDS(DATA_FIELDS, data_names, DATA_COUNT);

static bool is_item(const spb_value *item) {
    return spb_word_in(spb_str_trim(spb_text(spb_get(item, "object"))), "trace.span|trace") ||
           (spb_has(item, "span_data") && spb_has(item, "trace_id"));
}

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    return is_item(record) || is_item(spb_item(spb_get(record, "data"), 0));
}

static spb_trace *fragment_of(spb_reading *reading, const spb_value *id) {
    spb_str text = spb_as_text(reading->arena, id);
    spb_str_strip(&text, SPB_STR("trace_"));
    return spb_fragment_of(reading, text);
}

static void describe_model_call(spb_arena *arena, spb_span *span, const spb_value **data,
                                bool responses_api) {
    spb_add_model(arena, span, responses_api ? SPB_STR("openai") : SPB_STR(""), spb_identifier(data[MODEL]));
    spb_add_converted(arena, &span->attrs, SPB_KEY_RESPONSE_ID, data[RESPONSE_ID]);
    spb_add_response_facts(arena, span, spb_item(data[OUTPUT], 0));
    spb_add_converted(arena, &span->attrs, SPB_KEY_TOOL_DEFINITIONS, data[TOOLS]);
}

/* Names of agents and guardrails are written by the developer. */
static void add_developers_words(spb_arena *arena, spb_span *span, const spb_value **data) {
    static const int fields[] = {FROM_AGENT, TO_AGENT, TRIGGERED, OUTPUT_TYPE};
    for (size_t i = 0; i < SPB_COUNT(fields); i++)
        spb_add_site(arena, &span->attrs, data_names[fields[i]],
                     spb_is_container(data[fields[i]]) ? SPB_UNKNOWN : SPB_METADATA, data[fields[i]]);
}

static void describe(spb_arena *arena, spb_span *span, const spb_value *source) {
    static const spb_operation operations[] = {SPB_OP_CHAT, SPB_OP_CHAT, SPB_OP_TOOL, SPB_OP_AGENT};
    const spb_value *data[DATA_COUNT];
    uint32_t others = spb_pick(source, data_names, DATA_COUNT, data);
    spb_str type = spb_as_text(arena, data[TYPE]), name = spb_as_text(arena, data[NAME]);
    int index = spb_word_index(type, "response|generation|function|agent");
    spb_operation operation = index < 0 ? SPB_OP_NONE : operations[index];
    span->name = name.len || operation ? name : type;
    spb_set_operation(arena, span, operation);
    if (operation == SPB_OP_CHAT) {
        describe_model_call(arena, span, data, index == 0);
    } else {
        if (operation)
            spb_add_text(arena, &span->attrs, spb_operations[operation].subject, name);
        else
            spb_add_word(arena, &span->attrs, SPB_STR("kind"), data[TYPE]);
        spb_add_word(arena, &span->attrs, SPB_STR("model_id"), data[MODEL]);
        spb_add_unknown(arena, &span->attrs, data_names[TOOLS], data[TOOLS]);
    }
    /* Task and turn spans are custom ones that repeat their children's usage. */
    const spb_value *custom = operation ? &spb_null : spb_get(source, "data"),
                    *counts = spb_has(custom, "sdk_span_type") ? spb_get(custom, "usage") : data[USAGE];
    if (!counts->count && operation == SPB_OP_CHAT) /* JavaScript's generations hold the whole response. */
        counts = spb_get(spb_item(data[OUTPUT], 0), "usage");
    if (counts->count) {
        spb_usage usage = spb_usage_from(counts);
        spb_add_known_usage(arena, span, &usage);
    }
    add_developers_words(arena, span, data);
    spb_add_unknown(arena, &span->attrs, data_names[HANDOFFS], data[HANDOFFS]);
    spb_add_parameters(arena, span, data_names[CONFIG], data[CONFIG]);
    spb_add_input_output(arena, span, operation, data[INPUT], data[OUTPUT]);
    if (others)
        spb_add_unpicked(arena, &span->attrs, source, data, DATA_COUNT);
}

static spb_status read_item(spb_reading *reading, spb_field place, const spb_value *item) {
    spb_arena *arena = reading->arena;
    const spb_value *fields[ITEM_COUNT];
    uint32_t others = spb_pick(item, item_names, ITEM_COUNT, fields);
    int64_t start = 0, end = 0;
    spb_str id = spb_as_text(arena, fields[ID]), parent = spb_as_text(arena, fields[PARENT]);
    if (!id.len)
        return spb_bad_field(reading, spb_field_in(place, item_names[ID]), "the id of a trace or a span");
    if (spb_word_in(spb_as_text(arena, fields[OBJECT]), "trace")) {
        spb_keep_piece(arena, fragment_of(reading, fields[ID]), SPB_ABOUT_TRACE, false, SPB_STR(""), item);
        return SPB_OK;
    }
    if (!spb_as_text(arena, fields[TRACE_ID]).len)
        return spb_bad_field(reading, spb_field_in(place, item_names[TRACE_ID]), "the id of a trace");
    SPB_TRY(spb_read_time(reading, spb_field_in(place, item_names[START]), fields[START], &start));
    SPB_TRY(spb_read_time(reading, spb_field_in(place, item_names[END]), fields[END], &end));
    spb_trace *trace = fragment_of(reading, fields[TRACE_ID]);
    spb_span *span = trace ? spb_trace_add_span(arena, trace) : NULL;
    if (!span)
        return SPB_ERR_MEMORY;
    span->id = spb_span_id_from_text(&trace->id, id);
    span->parent = parent.len ? spb_span_id_from_text(&trace->id, parent) : spb_root_span_id(&trace->id);
    span->start = start;
    span->end = end;
    describe(arena, span, fields[DATA]);
    if (fields[ERROR]->type != SPB_NULL)
        spb_read_error(arena, span, fields[ERROR]);
    spb_add_metadata(arena, &span->attrs, fields[METADATA]);
    spb_value rest = others ? spb_other_members(arena, item, fields, ITEM_COUNT) : spb_null;
    spb_add_unknown(arena, &span->attrs, SPB_STR("item"), &rest);
    return SPB_OK;
}

static spb_status read_agents(spb_reading *reading, const spb_value *record) {
    const spb_value *items = spb_get(record, "data");
    if (items->type != SPB_ARRAY || is_item(record))
        return read_item(reading, (spb_field){0}, record);
    for (uint32_t i = 0; i < items->count; i++)
        spb_count_broken(reading,
                         read_item(reading, (spb_field){.list = "data", .index = i}, &items->as.items[i]));
    return SPB_OK;
}

/* A processor that writes at a span's start and again at its end lists it twice, as does a batch that was
 * sent again. The version that ended last stands. */
static void drop_earlier_versions(spb_arena *arena, spb_trace *trace) {
    spb_table positions = {0};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        const spb_span *span = &trace->spans[i];
        uint32_t *seen = spb_table_ensure(&positions, arena,
                                          (spb_str){(const char *)&span->id, sizeof span->id}, sizeof *seen);
        if (!seen)
            return;
        bool first = !*seen;
        *seen = first ? ++kept : *seen;
        if (*seen - 1 != i && (first || span->end >= trace->spans[*seen - 1].end))
            trace->spans[*seen - 1] = *span;
    }
    trace->span_count = kept;
}

#define HEADER_FIELDS(X)         \
    X(HEADER_OBJECT, "object")   \
    X(HEADER_ID, "id")           \
    X(WORKFLOW, "workflow_name") \
    X(GROUP, "group_id")         \
    X(HEADER_METADATA, "metadata")
SPB_DECLARE_FIELDS(HEADER_FIELDS, header_names, HEADER_COUNT);

static void finish(spb_workspace *work, spb_trace *trace) {
    spb_arena *arena = &work->arena;
    const spb_value *fields[HEADER_COUNT];
    spb_merged *header;
    bool has_header = spb_merge_pieces(arena, trace, SPB_ABOUT_TRACE, &header);
    const spb_value *record = has_header ? &header->record : &spb_null;
    uint32_t others = spb_pick(record, header_names, HEADER_COUNT, fields);
    drop_earlier_versions(arena, trace);
    spb_span *root =
        spb_add_root(work, trace, has_header ? header : NULL, spb_as_text(arena, fields[WORKFLOW]), 0);
    if (root) {
        spb_add_converted(arena, &root->attrs, SPB_KEY_CONVERSATION_ID, fields[GROUP]);
        spb_add_metadata(arena, &root->attrs, fields[HEADER_METADATA]);
        if (others)
            spb_add_unpicked(arena, &root->attrs, record, fields, HEADER_COUNT);
    }
    spb_set_service(arena, trace, SPB_STR(""));
}

const spb_format spb_openai_agents_format = {"openai-agents",
                                             "traces and spans as the OpenAI Agents SDK exports them",
                                             recognises, read_agents, finish};
