#include "replay/extract.h"

#include "base/table.h"
#include "base/time.h"
#include "formats/format.h"
#include "genai/evaluation.h"
#include "model/coerce.h"

/* Where content stands that has none of the conventions' shapes. */
#define INPUT_NAMES "input|inputs|input.value|traceloop.entity.input"
#define OUTPUT_NAMES "output|outputs|output.value|traceloop.entity.output|answer"
#define DOCUMENT_NAMES "result|documents|retrieval.documents|" OUTPUT_NAMES

void spb_note_lack(spb_extraction *state, bool needed, spb_str what) {
    spb_push_item(&state->work->arena, &state->lacks, spb_string(what));
    state->unusable |= needed;
}

spb_value spb_value_under(spb_workspace *work, const spb_span *span, const char *names) {
    for (spb_str rest = spb_cstr(names); rest.len;) {
        spb_str name = spb_str_split(&rest, '|');
        for (uint32_t i = 0; i < span->attrs.count; i++)
            if (spb_str_eq(spb_attr_name(&span->attrs.items[i]), name))
                return spb_json_unwrap(&work->json, &work->arena, &span->attrs.items[i].value);
    }
    return spb_null;
}

/* The message's text if it has nothing else to say, or else its parts. */
static spb_value message_body(spb_workspace *work, const spb_value *message) {
    const spb_value *parts = spb_get(message, "parts");
    spb_buffer_clear(&work->scratch);
    for (uint32_t i = 0; i < spb_item_count(parts); i++) {
        int type = spb_word_index(spb_text(spb_get(spb_item(parts, i), "type")), "text|reasoning");
        if (type < 0)
            return *parts;
        if (type == 0) {
            spb_buffer_add_cstr(&work->scratch, work->scratch.len ? "\n" : "");
            spb_buffer_add_str(&work->scratch, spb_text(spb_get(spb_item(parts, i), "content")));
        }
    }
    work->arena.failed |= work->scratch.status != SPB_OK;
    return spb_text_or_null(spb_arena_copy(&work->arena, spb_buffer_view(&work->scratch)));
}

static spb_value last_said_by(spb_workspace *work, const spb_span *span, spb_key key, const char *role) {
    const spb_value *messages = spb_value_of(&span->attrs, key);
    for (uint32_t i = spb_item_count(messages); i-- > 0;)
        if (spb_word_in(spb_text(spb_get(spb_item(messages, i), "role")), role))
            return message_body(work, spb_item(messages, i));
    return spb_null;
}

static const spb_value *first_value(const spb_trace *trace, spb_key key) {
    for (uint32_t i = 0; i < trace->span_count; i++)
        if (spb_find(&trace->spans[i].attrs, key))
            return spb_value_of(&trace->spans[i].attrs, key);
    return &spb_null;
}

static bool is_run(const spb_span *span) {
    return spb_operation_of(span) == SPB_OP_AGENT || spb_operation_of(span) == SPB_OP_WORKFLOW;
}

static const spb_span *model_call(const spb_trace *trace, bool last) {
    for (uint32_t i = 0; i < trace->span_count; i++) {
        const spb_span *span = &trace->spans[last ? trace->span_count - 1 - i : i];
        if (spb_is_inference(spb_operation_of(span)))
            return span;
    }
    return NULL;
}

static spb_value input_of(spb_workspace *work, const spb_span *span) {
    spb_value input = last_said_by(work, span, SPB_KEY_INPUT_MESSAGES, "user");
    return spb_is_missing(&input) ? spb_value_under(work, span, INPUT_NAMES) : input;
}

static spb_value output_of(spb_workspace *work, const spb_span *span) {
    spb_value output = last_said_by(work, span, SPB_KEY_OUTPUT_MESSAGES, "assistant");
    return spb_is_missing(&output) ? spb_value_under(work, span, OUTPUT_NAMES) : output;
}

static spb_value outermost_input_around(spb_extraction *state, const spb_span *span) {
    spb_value input = spb_null;
    uint32_t at = span ? (uint32_t)(span - state->trace.spans) : SPB_NO_SPAN;
    for (; at != SPB_NO_SPAN; at = state->tree.nodes[at].parent) {
        spb_value outer = input_of(state->work, &state->trace.spans[at]);
        input = *spb_either(&outer, &input);
    }
    return input;
}

/* From the outside in: the first prompt holds the request too, but wrapped in the old template. */
static spb_value find_input(spb_extraction *state) {
    const spb_trace *trace = &state->trace;
    const spb_span *root = spb_trace_root(trace);
    spb_value input = *spb_value_of(&root->attrs, SPB_KEY_SITE_INPUT);
    input = spb_is_missing(&input) ? input_of(state->work, root)
                                   : spb_json_unwrap(&state->work->json, &state->work->arena, &input);
    if (spb_is_missing(&input))
        input = *first_value(trace, SPB_KEY_SITE_ORIGINAL_QUERY);
    if (spb_is_missing(&input))
        input = outermost_input_around(state, model_call(trace, false));
    for (uint32_t i = 0; i < trace->span_count && spb_is_missing(&input); i++)
        if (is_run(&trace->spans[i]) || spb_is_inference(spb_operation_of(&trace->spans[i])))
            input = input_of(state->work, &trace->spans[i]);
    if (spb_is_missing(&input))
        spb_note_lack(state, true,
                      first_value(trace, SPB_KEY_SITE_PROMPT_REF)->count
                          ? SPB_STR("the input (its prompt is a blob; see --blob-root)")
                          : SPB_STR("the input"));
    return input;
}

/* A run that failed has no answer, and makes a good case all the same. */
static spb_value find_answer(spb_extraction *state) {
    const spb_span *root = spb_trace_root(&state->trace), *last = model_call(&state->trace, true);
    spb_value answer = output_of(state->work, root);
    if (last && spb_is_missing(&answer))
        answer = output_of(state->work, last);
    if (last && spb_is_missing(&answer))
        answer = *spb_value_of(&last->attrs, SPB_KEY_SITE_DETAIL);
    if (!spb_is_missing(&answer))
        return answer;
    if (root->status != SPB_STATUS_ERROR && !(last && last->status == SPB_STATUS_ERROR))
        spb_note_lack(state, true,
                      last && spb_find(&last->attrs, SPB_KEY_SITE_COMPLETION_REF)
                          ? SPB_STR("the answer (it is a blob; see --blob-root)")
                          : SPB_STR("the answer"));
    return spb_null;
}

static bool has_text(const spb_value *passage) {
    for (uint32_t i = 0; i < spb_member_count(passage); i++)
        if (spb_word_in(passage->as.members[i].key,
                        "text|content|page_content|pageContent|passage|body|snippet"))
            return true;
    return passage->type == SPB_STRING;
}

/* A passage that is not marked as unused counts as used. */
static spb_value find_passages(spb_extraction *state) {
    spb_arena *arena = &state->work->arena;
    spb_builder passages = {0};
    uint32_t bare = 0, unrecorded = 0;
    for (uint32_t i = 0; i < state->trace.span_count; i++) {
        const spb_span *span = &state->trace.spans[i];
        if (spb_operation_of(span) != SPB_OP_RETRIEVAL)
            continue;
        spb_value found = *spb_value_of(&span->attrs, SPB_KEY_DOCUMENTS);
        if (found.type != SPB_ARRAY)
            found = spb_value_under(state->work, span, DOCUMENT_NAMES);
        const spb_value *documents = spb_either(spb_get(&found, "documents"), &found);
        unrecorded += documents->type != SPB_ARRAY && span->status != SPB_STATUS_ERROR;
        for (uint32_t k = 0; k < spb_item_count(documents); k++) {
            bool used = true;
            spb_as_bool(spb_get(spb_item(documents, k), "used"), &used);
            if (used)
                spb_push_item(arena, &passages, *spb_item(documents, k));
            bare += used && !has_text(spb_item(documents, k));
        }
    }
    if (bare)
        spb_note_lack(state, false, spb_arena_printf(arena, "the text of %u of its passages", bare));
    if (unrecorded)
        spb_note_lack(state, false,
                      spb_arena_printf(arena, "the passages of %u of its retrievals", unrecorded));
    return spb_built_array(&passages);
}

static spb_value find_models(spb_arena *arena, const spb_trace *trace) {
    spb_builder models = {0};
    spb_table seen = {0};
    for (uint32_t i = 0; i < trace->span_count; i++) {
        const spb_attrs *attrs = &trace->spans[i].attrs;
        spb_str asked = spb_text_of(attrs, SPB_KEY_REQUEST_MODEL),
                answered = spb_text_of(attrs, SPB_KEY_RESPONSE_MODEL);
        uint32_t before = seen.count;
        if (asked.len || answered.len)
            spb_table_count(&seen, arena, spb_arena_join(arena, asked, SPB_STR("\n"), answered), 1);
        if (seen.count > before)
            spb_push_item(arena, &models,
                          SPB_OBJECT(arena, SPB_FIELD("provider", *spb_value_of(attrs, SPB_KEY_PROVIDER)),
                                     SPB_FIELD("request", spb_text_or_null(asked)),
                                     SPB_FIELD("response", spb_text_or_null(answered))));
    }
    return spb_built_array(&models);
}

static spb_value find_versions(spb_arena *arena, const spb_trace *trace) {
    return SPB_OBJECT(arena, SPB_FIELD("prompt", *first_value(trace, SPB_KEY_PROMPT_NAME)),
                      SPB_FIELD("prompt_version", *first_value(trace, SPB_KEY_SITE_PROMPT_VERSION)),
                      SPB_FIELD("models", find_models(arena, trace)),
                      SPB_FIELD("index_built_at", *first_value(trace, SPB_KEY_SITE_INDEX_BUILT_AT)),
                      SPB_FIELD("commit", *first_value(trace, SPB_KEY_REVISION)));
}

static spb_value find_scores(spb_arena *arena, const spb_trace *trace) {
    spb_builder scores = {0};
    for (uint32_t i = 0; i < trace->span_count; i++) {
        for (uint32_t k = 0; k < trace->spans[i].event_count; k++) {
            const spb_event *event = &trace->spans[i].events[k];
            if (spb_is_evaluation(event))
                spb_push_item(
                    arena, &scores,
                    SPB_OBJECT(arena,
                               SPB_FIELD("name", *spb_value_of(&event->attrs, SPB_KEY_EVALUATION_NAME)),
                               SPB_FIELD("score", *spb_value_of(&event->attrs, SPB_KEY_EVALUATION_VALUE)),
                               SPB_FIELD("label", *spb_value_of(&event->attrs, SPB_KEY_EVALUATION_LABEL))));
        }
    }
    return spb_built_array(&scores);
}

static spb_value copy_of(spb_arena *arena, const char *text) {
    return spb_string(spb_arena_copy(arena, spb_cstr(text)));
}

static spb_value find_clock(spb_extraction *state) {
    char text[SPB_TIME_TEXT];
    const spb_span *root = spb_trace_root(&state->trace);
    if (state->trace.used_fallback_time)
        spb_note_lack(state, false, SPB_STR("a time of its own, so the clock is its file's"));
    spb_value start = copy_of(&state->work->arena, spb_format_time(text, root->start));
    return *spb_either(spb_value_of(&root->attrs, SPB_KEY_ORIGINAL_START), &start);
}

static spb_value describe_origin(spb_arena *arena, const spb_trace *trace) {
    char trace_id[SPB_TRACE_ID_TEXT], span_id[SPB_SPAN_ID_TEXT];
    const spb_span *root = spb_trace_root(trace);
    return SPB_OBJECT(
        arena, SPB_FIELD("trace_id", copy_of(arena, spb_trace_id_text(trace_id, &trace->id))),
        SPB_FIELD("root_span_id", copy_of(arena, spb_span_id_text(span_id, root->id))),
        SPB_FIELD("source_id", *spb_value_of(&root->attrs, SPB_KEY_SOURCE_TRACE_ID)),
        SPB_FIELD("service", *spb_value_of(&root->emitter->resource, SPB_KEY_SERVICE_NAME)),
        SPB_FIELD("format", spb_text_or_null(spb_cstr(trace->format ? trace->format->name : ""))));
}

static spb_value find_first_prompt(spb_arena *arena, const spb_trace *trace) {
    const spb_span *first = model_call(trace, false);
    if (!first)
        return spb_null;
    return SPB_OBJECT(
        arena, SPB_FIELD("system_instructions", *spb_value_of(&first->attrs, SPB_KEY_SYSTEM_INSTRUCTIONS)),
        SPB_FIELD("messages", *spb_value_of(&first->attrs, SPB_KEY_INPUT_MESSAGES)));
}

spb_value spb_extract_case(spb_extraction *state, spb_workspace *work, const spb_trace *trace) {
    spb_arena *arena = &work->arena;
    *state = (spb_extraction){.work = work};
    if (!spb_tree_by_time(arena, trace, &state->trace, &state->tree))
        return spb_null;
    trace = &state->trace;
    /* One after another, so that the lacks keep their order. */
    spb_value input = find_input(state);
    spb_value answer = find_answer(state);
    spb_value calls = spb_extract_tool_calls(state);
    spb_value passages = find_passages(state);
    spb_value clock = find_clock(state);
    if (first_value(trace, SPB_KEY_TRUNCATED_KEYS)->count)
        spb_note_lack(state, true, SPB_STR("the ends of values that a length limit cut"));
    return SPB_OBJECT(arena, SPB_FIELD(SPB_CASE_VERSION_KEY, spb_int(SPB_CASE_VERSION)),
                      SPB_FIELD("expected", SPB_CONSTANT("")), SPB_FIELD("input", input),
                      SPB_FIELD("answer", answer), SPB_FIELD("scores", find_scores(arena, trace)),
                      SPB_FIELD("clock", clock), SPB_FIELD("passages", passages),
                      SPB_FIELD("tool_calls", calls),
                      SPB_FIELD("first_prompt", find_first_prompt(arena, trace)),
                      SPB_FIELD("versions", find_versions(arena, trace)),
                      SPB_FIELD("origin", describe_origin(arena, trace)),
                      SPB_FIELD("lacks", spb_built_array(&state->lacks)));
}
