/* The second half of the Langfuse reader: from merged records to spans. */
#ifndef SPB_FORMATS_LANGFUSE_H
#define SPB_FORMATS_LANGFUSE_H

#include "formats/format.h"

#define SPB_LANGFUSE_TYPES "generation|span|event|agent|tool|chain|retriever|embedding|evaluator|guardrail"

void spb_finish_langfuse(spb_workspace *work, spb_trace *trace);

#endif
