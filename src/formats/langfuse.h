/* The second half of the Langfuse reader: from merged records to spans. */
#ifndef SPB_FORMATS_LANGFUSE_H
#define SPB_FORMATS_LANGFUSE_H

#include "formats/format.h"
#include "genai/usage.h"

#define SPB_LANGFUSE_TYPES "generation|span|event|agent|tool|chain|retriever|embedding|evaluator|guardrail"

void spb_finish_langfuse(spb_workspace *work, spb_trace *trace);

/* Makes `usage`, which was read from `details`, whole. `original_input` is what the instrumentation counted,
 * cached tokens included, or -1. */
void spb_add_langfuse_buckets(const spb_value *details, int64_t original_input, spb_usage *usage);

#endif
