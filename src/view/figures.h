/* The figures that the views give of a span and of a trace. */
#ifndef SPB_VIEW_FIGURES_H
#define SPB_VIEW_FIGURES_H

#include "genai/attrs.h"

typedef struct spb_figures {
    int64_t start, end;
    int64_t input_tokens, output_tokens, errors, thumbs_down;
} spb_figures;

spb_figures spb_figures_of(const spb_trace *trace);

/* 0 unless the span has the key as an integer. */
static inline int64_t spb_count_of(const spb_span *span, spb_key key) {
    const spb_value *count = spb_value_of(&span->attrs, key);
    return count->type == SPB_INT ? count->as.integer : 0;
}

#endif
