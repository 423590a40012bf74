/* Making a value smaller while it keeps its structure. Every cut text ends in an ellipsis. */
#ifndef SPB_POLICY_CUT_H
#define SPB_POLICY_CUT_H

#include "json/workspace.h"

/* SIZE_MAX is no limit. */
typedef struct spb_bounds {
    size_t characters, bytes; /* Of each string. */
    size_t entries;           /* Of each container. */
    bool has_schema;          /* Leave whole what the conventions' schemas need. */
} spb_bounds;

/* Each gives whether the value changed. */
bool spb_cut(spb_arena *arena, spb_value *value, const spb_bounds *bounds);

/* Cuts a container until its JSON text is within the bounds' characters and bytes, if any JSON can be. */
bool spb_cut_to_fit_as_text(spb_workspace *work, spb_value *container, const spb_bounds *bounds);

/* Cuts a value until its spb_value_weight is at most `weight`. */
bool spb_cut_to_weight(spb_workspace *work, spb_value *value, size_t weight, bool has_schema);

#endif
