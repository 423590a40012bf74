/* Attributes that someone else's instrumentation wrote, in the conventions' terms. */
#ifndef SPB_GENAI_VOCABULARY_H
#define SPB_GENAI_VOCABULARY_H

#include "genai/mapping.h"

/* Sets each span's `llm`, and gives known content its class. */
void spb_translate_vocabularies(spb_workspace *work, const spb_mapping *mapping, spb_trace *trace);

#endif
