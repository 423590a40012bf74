/* OpenLLMetry's own names. It also writes under gen_ai.* and llm.*. */
#include "genai/terms.h"

static const spb_term traceloop[] = {
    SPB_TERM("span.kind", CLUE, SPB_SLOT_KIND),
    SPB_TERM("entity.name", CLUE, SPB_SLOT_SUBJECT),
    SPB_TERM("entity.input", PAYLOAD, SPB_SLOT_INPUT),
    SPB_TERM("entity.output", PAYLOAD, SPB_SLOT_OUTPUT),
    SPB_TERM("association.properties.session_id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("association.properties.thread_id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("association.properties.conversation_id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("association.properties.chat_id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("association.properties.user_id", IMPLY, SPB_KEY_USER_ID),
    SPB_TERMS_UNDER("association.properties.", FIELD, 0),
    SPB_TERM("prompt.key", IMPLY, SPB_KEY_PROMPT_NAME),
    SPB_TERMS_UNDER("prompt.template", CONTENT, 0),
    SPB_TERMS_UNDER("", KEEP, 0),
};
const spb_vocabulary spb_traceloop_terms = SPB_VOCABULARY("traceloop.", traceloop);
