/* Scores and feedback as gen_ai.evaluation.result events. */
#ifndef SPB_GENAI_EVALUATION_H
#define SPB_GENAI_EVALUATION_H

#include "genai/attrs.h"

#define SPB_EVALUATION_EVENT "gen_ai.evaluation.result"

/* Any of the three values may be NULL. */
typedef struct spb_evaluation {
    spb_str name;
    int64_t time;
    const spb_value *score;       /* A number or a boolean. */
    const spb_value *label;       /* A short word; longer text is treated as content. */
    const spb_value *explanation; /* Content. */
} spb_evaluation;

void spb_add_evaluation(spb_arena *arena, spb_span *span, const spb_evaluation *evaluation);

/* Whether text is one short word, such as "down" or "partly_correct", rather than somebody's writing. */
bool spb_is_label(spb_str text);

static inline bool spb_is_evaluation(const spb_event *event) {
    return spb_str_eq(event->name, SPB_STR(SPB_EVALUATION_EVENT));
}

bool spb_is_thumbs_down(const spb_event *event);
bool spb_is_escalation(const spb_event *event);

#endif
