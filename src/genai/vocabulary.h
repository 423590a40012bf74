/* Attributes that someone else's instrumentation wrote, in the conventions' terms. */
#ifndef SPB_GENAI_VOCABULARY_H
#define SPB_GENAI_VOCABULARY_H

#include "genai/mapping.h"

/* Sets each span's `llm`, and gives known content its class. A trace with no LLM span stays as it is. */
void spb_translate_vocabularies(spb_workspace *work, const spb_mapping *mapping, spb_trace *trace);

/* MLflow and others write even plain text as JSON. Gives the text inside quotes; any other value as it is. */
spb_value spb_unquote(spb_workspace *work, const spb_value *value);

#endif
