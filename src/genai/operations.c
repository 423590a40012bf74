#include "genai/operations.h"

const spb_operation_info spb_operations[SPB_OP_OTHER + 1] = {
    [SPB_OP_NONE] = {.kind = SPB_KIND_INTERNAL},
    [SPB_OP_CHAT] = {SPB_STR_INIT("chat"), SPB_KIND_CLIENT, SPB_KEY_REQUEST_MODEL, SPB_KEY_PROVIDER},
    [SPB_OP_TOOL] = {SPB_STR_INIT("execute_tool"), SPB_KIND_INTERNAL, SPB_KEY_TOOL_NAME, SPB_KEY_TOOL_NAME},
    [SPB_OP_RETRIEVAL] = {SPB_STR_INIT("retrieval"), SPB_KIND_CLIENT, SPB_KEY_DATA_SOURCE_ID, SPB_NO_KEY},
    [SPB_OP_WORKFLOW] = {SPB_STR_INIT("invoke_workflow"), SPB_KIND_INTERNAL, SPB_KEY_WORKFLOW_NAME,
                         SPB_NO_KEY},
    [SPB_OP_AGENT] = {SPB_STR_INIT("invoke_agent"), SPB_KIND_INTERNAL, SPB_KEY_AGENT_NAME, SPB_KEY_PROVIDER},
    [SPB_OP_EMBEDDINGS] = {SPB_STR_INIT("embeddings"), SPB_KIND_CLIENT, SPB_KEY_REQUEST_MODEL,
                           SPB_KEY_PROVIDER},
    [SPB_OP_TEXT_COMPLETION] = {SPB_STR_INIT("text_completion"), SPB_KIND_CLIENT, SPB_KEY_REQUEST_MODEL,
                                SPB_KEY_PROVIDER},
    [SPB_OP_GENERATE_CONTENT] = {SPB_STR_INIT("generate_content"), SPB_KIND_CLIENT, SPB_KEY_REQUEST_MODEL,
                                 SPB_KEY_PROVIDER},
    [SPB_OP_CREATE_AGENT] = {SPB_STR_INIT("create_agent"), SPB_KIND_CLIENT, SPB_KEY_AGENT_NAME,
                             SPB_KEY_PROVIDER},
    [SPB_OP_OTHER] = {.kind = SPB_KIND_INTERNAL},
};

spb_operation spb_operation_named(spb_str name) {
    if (!name.len)
        return SPB_OP_NONE;
    int operation = SPB_OP_CHAT;
    while (operation < SPB_OP_OTHER && !spb_str_ieq(name, spb_operations[operation].name))
        operation++;
    return (spb_operation)operation;
}

void spb_set_operation(spb_arena *arena, spb_span *span, spb_operation operation) {
    span->kind = (uint8_t)spb_operations[operation].kind;
    if (spb_operations[operation].name.len)
        spb_set(arena, &span->attrs, SPB_KEY_OPERATION, spb_constant(spb_operations[operation].name));
}
