/* An ended step in the conventions' terms. */
#include "api/step.h"
#include "genai/documents.h"
#include "genai/messages.h"
#include "genai/operations.h"
#include "genai/providers.h"

static const spb_operation operations[] = {[SPB_STEP_CODE] = SPB_OP_NONE,
                                           [SPB_STEP_MODEL] = SPB_OP_CHAT,
                                           [SPB_STEP_TOOL] = SPB_OP_TOOL,
                                           [SPB_STEP_RETRIEVAL] = SPB_OP_RETRIEVAL,
                                           [SPB_STEP_AGENT] = SPB_OP_AGENT,
                                           [SPB_STEP_WORKFLOW] = SPB_OP_WORKFLOW,
                                           [SPB_STEP_EMBEDDINGS] = SPB_OP_EMBEDDINGS};

/* What the caller set as an attribute wins. */
static void fill(spb_arena *arena, spb_span *span, spb_key key, spb_value value) {
    if (value.count && !spb_find(&span->attrs, key))
        spb_add(arena, &span->attrs, key, value);
}

static void describe_operation(spb_arena *arena, const spb_operation_info *operation, spb_span *span) {
    spb_str provider = {0}, subject = span->name;
    /* Under a provider such as openrouter, "openai/gpt-4.1" is the model's whole name. */
    if (operation->subject == SPB_KEY_REQUEST_MODEL && !spb_find(&span->attrs, SPB_KEY_PROVIDER))
        spb_split_model_id(span->name, &provider, &subject);
    span->kind = (uint8_t)operation->kind;
    span->llm = true;
    span->name = SPB_STR("");
    fill(arena, span, SPB_KEY_OPERATION, spb_constant(operation->name));
    fill(arena, span, operation->subject, spb_string(subject));
    fill(arena, span, SPB_KEY_PROVIDER, spb_string(provider));
}

static void push_message(spb_arena *arena, spb_builder *messages, spb_str role, spb_value text) {
    const spb_member members[] = {{SPB_STR("role"), spb_string(role)}, {SPB_STR("content"), text}};
    spb_push_item(arena, messages,
                  spb_map(spb_arena_clone(arena, members, sizeof members), SPB_COUNT(members)));
}

static void add_messages(spb_arena *arena, const spb_step *step, spb_str last_prompt, spb_span *span) {
    spb_value given = spb_built_map(&step->messages);
    spb_builder messages = {0};
    for (uint32_t i = 0; i < given.count; i++)
        push_message(arena, &messages, given.as.members[i].key, given.as.members[i].value);
    if (last_prompt.len)
        push_message(arena, &messages, SPB_STR("user"), spb_string(last_prompt));
    spb_value list = spb_built_array(&messages);
    if (list.count)
        spb_offer(arena, &span->attrs, SPB_KEY_INPUT_MESSAGES, SPB_STR("messages"), &list);
}

static void add_content(spb_workspace *work, const spb_step *step, spb_span *span) {
    spb_arena *arena = &work->arena;
    spb_value input = spb_string(step->input), output = spb_string(step->output);
    bool converses =
        step->kind == SPB_STEP_MODEL || step->kind == SPB_STEP_AGENT || step->kind == SPB_STEP_WORKFLOW;
    add_messages(arena, step, converses ? step->input : SPB_STR(""), span);
    if (converses) {
        if (output.count)
            spb_add_completion_text(arena, span, step->output);
    } else if (step->kind == SPB_STEP_TOOL) {
        spb_offer(arena, &span->attrs, SPB_KEY_TOOL_ARGUMENTS, SPB_STR("arguments"), &input);
        spb_offer(arena, &span->attrs, SPB_KEY_TOOL_RESULT, SPB_STR("result"), &output);
    } else if (step->kind == SPB_STEP_RETRIEVAL) {
        fill(arena, span, SPB_KEY_QUERY_TEXT, input);
        output = spb_json_unwrap(&work->json, arena, &output);
        if (step->output.len)
            spb_add_documents(arena, span, SPB_STR("result"), &output);
    } else {
        fill(arena, span, SPB_KEY_SITE_INPUT, input);
        fill(arena, span, SPB_KEY_SITE_OUTPUT, output);
    }
}

void spb_add_step_span(spb_workspace *work, const spb_step *step, spb_trace *trace) {
    spb_span *span = spb_trace_add_span(&work->arena, trace);
    if (!span)
        return;
    *span = step->span;
    if (step->kind != SPB_STEP_CODE)
        describe_operation(&work->arena, &spb_operations[operations[step->kind]], span);
    else if (!span->name.len)
        span->name = SPB_STR("step");
    if (step->input.len || step->output.len || step->messages.count)
        add_content(work, step, span);
}
