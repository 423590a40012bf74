/* What was learnt of a run afterwards: searchable attributes on its root, and evaluation events. */
#ifndef SPB_FORMATS_SCORES_H
#define SPB_FORMATS_SCORES_H

#include "model/trace.h"

/* `later` maps names to facts, such as thumbs and escalated_to_human. The root must have its times. */
void spb_add_later(spb_arena *arena, spb_span *root, const spb_value *later);

/* `scores` maps names to numbers, booleans or {value, label, comment}, or lists such objects with a name. */
void spb_add_scores(spb_arena *arena, spb_span *root, const spb_value *scores);

#endif
