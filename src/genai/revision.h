/* The releases of the conventions. The model is always in 1.41's terms until it is about to leave. */
#ifndef SPB_GENAI_REVISION_H
#define SPB_GENAI_REVISION_H

#include "genai/mapping.h"

spb_str spb_schema_url(spb_semconv semconv);

/* Rewrites a span's attributes for genai-0.1. They keep their keys, and get that release's names. */
void spb_revise_span(spb_arena *arena, spb_span *span);

#endif
