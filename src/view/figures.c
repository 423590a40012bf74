#include "view/figures.h"

#include "base/number.h"
#include "genai/evaluation.h"

spb_figures spb_figures_of(const spb_trace *trace) {
    spb_figures figures = {0};
    spb_trace_extent(trace, &figures.start, &figures.end);
    for (uint32_t i = 0; i < trace->span_count; i++) {
        const spb_span *span = &trace->spans[i];
        figures.input_tokens = spb_add_capped(figures.input_tokens, spb_count_of(span, SPB_KEY_INPUT_TOKENS));
        figures.output_tokens =
            spb_add_capped(figures.output_tokens, spb_count_of(span, SPB_KEY_OUTPUT_TOKENS));
        figures.errors += span->status == SPB_STATUS_ERROR;
        for (uint32_t k = 0; k < span->event_count; k++)
            figures.thumbs_down += spb_is_thumbs_down(&span->events[k]);
    }
    return figures;
}
