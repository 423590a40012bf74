/* What the SDKs of Langfuse and LangSmith put on OpenTelemetry spans. */
#include "genai/terms.h"

static const spb_term langfuse[] = {
    SPB_TERM("observation.type", CLUE, SPB_SLOT_KIND),
    SPB_TERM("observation.input", PAYLOAD, SPB_SLOT_INPUT),
    SPB_TERM("observation.output", PAYLOAD, SPB_SLOT_OUTPUT),
    SPB_TERM("observation.model.name", RENAME, SPB_KEY_REQUEST_MODEL),
    SPB_TERM("observation.model", RENAME, SPB_KEY_REQUEST_MODEL),
    SPB_TERM("observation.model.parameters", PAYLOAD, SPB_SLOT_PARAMETERS),
    SPB_TERM("observation.usage_details", CLUE, SPB_SLOT_USAGE),
    SPB_TERM("observation.cost_details", CLUE, SPB_SLOT_COST),
    SPB_TERM("observation.prompt.name", RENAME, SPB_KEY_PROMPT_NAME),
    SPB_TERM("session.id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("user.id", IMPLY, SPB_KEY_USER_ID),
    SPB_TERM("trace.input", CONTENT, 0),
    SPB_TERM("trace.output", CONTENT, 0),
    SPB_TERM("observation.status_message", CONTENT, 0),
    SPB_TERM("experiment.item.expected_output", CONTENT, 0),
    SPB_TERMS_UNDER("observation.metadata", FIELD, 0),
    SPB_TERMS_UNDER("trace.metadata", FIELD, 0),
    SPB_TERMS_UNDER("metadata", FIELD, 0),
    SPB_TERMS_UNDER("experiment.metadata", FIELD, 0),
    SPB_TERMS_UNDER("experiment.item.metadata", FIELD, 0),
    SPB_TERMS_UNDER("", KEEP, 0),
};
const spb_vocabulary spb_langfuse_terms = SPB_VOCABULARY("langfuse.", langfuse);

static const spb_term langsmith[] = {
    SPB_TERM("span.kind", CLUE, SPB_SLOT_KIND),
    SPB_TERM("usage_metadata", CLUE, SPB_SLOT_USAGE),
    SPB_TERM("metadata.ls_provider", IMPLY, SPB_KEY_PROVIDER),
    SPB_TERM("metadata.ls_model_name", IMPLY, SPB_KEY_REQUEST_MODEL),
    SPB_TERM("metadata.thread_id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("metadata.session_id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("metadata.conversation_id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("inputs", CONTENT, 0),
    SPB_TERM("outputs", CONTENT, 0),
    SPB_TERMS_UNDER("metadata", FIELD, 0),
    SPB_TERM("request.headers", FIELD, 0),
    SPB_TERMS_UNDER("", KEEP, 0),
};
const spb_vocabulary spb_langsmith_terms = SPB_VOCABULARY("langsmith.", langsmith);
