/* The fields that an application gives one of its spans, in the conventions' terms. */
#ifndef SPB_FORMATS_SPAN_FIELDS_H
#define SPB_FORMATS_SPAN_FIELDS_H

#include "genai/operations.h"

/* Gives a named span its operation, status and attributes from a map of fields. `operation` is
 * SPB_OP_NONE to tell it from the fields and the name. */
void spb_describe_span(spb_arena *arena, spb_span *span, const spb_value *fields, spb_operation operation);

/* Adds fields that the format does not define. Recorders that add a failure use `error` or `status`. */
void spb_add_other_fields(spb_arena *arena, spb_span *span, const spb_value *others);

#endif
