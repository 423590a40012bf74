/* MLflow Tracing, in its own files and in the OTLP that it exports. */
#include "genai/terms.h"

static const spb_term mlflow[] = {
    SPB_TERM("spanType", CLUE, SPB_SLOT_KIND),
    SPB_TERM("spanInputs", PAYLOAD, SPB_SLOT_INPUT),
    SPB_TERM("spanOutputs", PAYLOAD, SPB_SLOT_OUTPUT),
    SPB_TERM("llm.model", RENAME, SPB_KEY_REQUEST_MODEL),
    SPB_TERM("llm.provider", RENAME, SPB_KEY_PROVIDER),
    SPB_TERM("chat.tokenUsage", CLUE, SPB_SLOT_USAGE),
    SPB_TERM("llm.cost", CLUE, SPB_SLOT_COST),
    SPB_TERM("chat.tools", PAYLOAD, SPB_SLOT_TOOLS),
    SPB_TERM("chat.messages", CONTENT, 0),
    SPB_TERMS_UNDER("chunk.", CONTENT, 0),
    SPB_TERM("traceInputs", CONTENT, 0),
    SPB_TERM("traceOutputs", CONTENT, 0),
    SPB_TERMS_UNDER("assessment", CONTENT, 0),
    SPB_TERMS_UNDER("", KEEP, 0),
};
const spb_vocabulary spb_mlflow_terms = SPB_VOCABULARY("mlflow.", mlflow);
