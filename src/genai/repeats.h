/* Usage and cost that a trace states more than once. */
#ifndef SPB_GENAI_REPEATS_H
#define SPB_GENAI_REPEATS_H

#include "model/tree.h"

/* Afterwards gen_ai.usage.* and site.cost_usd add up to the trace's true totals. A span that repeated
 * others' counts has them as site.tokens_in, site.tokens_out and site.total_cost_usd, and keeps under the
 * summed keys only what those others do not explain. `follows_llm_spans` is for a late part of a trace. */
void spb_count_usage_once(spb_arena *arena, spb_trace *trace, bool follows_llm_spans);

/* A span that was exported twice is sent twice, but counts once. `source_ids` are the spans' ids from before
 * `index` made them unique. */
void spb_discount_copies(spb_arena *arena, spb_trace *trace, const spb_span_index *index,
                         const spb_span_id *source_ids);

#endif
