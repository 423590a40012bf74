/* The conventions' operations, and how a span of each is named. */
#ifndef SPB_GENAI_OPERATIONS_H
#define SPB_GENAI_OPERATIONS_H

#include "genai/attrs.h"

typedef enum spb_operation {
    SPB_OP_NONE,
    SPB_OP_CHAT,
    SPB_OP_TOOL,
    SPB_OP_RETRIEVAL,
    SPB_OP_WORKFLOW,
    SPB_OP_AGENT,
    SPB_OP_EMBEDDINGS,
    SPB_OP_TEXT_COMPLETION,
    SPB_OP_GENERATE_CONTENT,
    SPB_OP_CREATE_AGENT,
    SPB_OP_OTHER /* It has a name, but not one of these. */
} spb_operation;

typedef struct spb_operation_info {
    spb_str name;
    spb_span_kind kind;
    spb_key subject; /* Its value follows the operation in the span's name. */
    spb_key required;
} spb_operation_info;

extern const spb_operation_info spb_operations[SPB_OP_OTHER + 1];

spb_operation spb_operation_named(spb_str name);

static inline spb_operation spb_operation_of(const spb_span *span) {
    return spb_operation_named(spb_text_of(&span->attrs, SPB_KEY_OPERATION));
}

/* Whether a model answers a prompt in it. */
static inline bool spb_is_inference(spb_operation operation) {
    return operation == SPB_OP_CHAT || operation == SPB_OP_TEXT_COMPLETION ||
           operation == SPB_OP_GENERATE_CONTENT;
}

/* Sets gen_ai.operation.name and the span's kind. */
void spb_set_operation(spb_arena *arena, spb_span *span, spb_operation operation);

#endif
