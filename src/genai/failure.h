/* How a source says that a step failed, and how the conventions do. */
#ifndef SPB_GENAI_FAILURE_H
#define SPB_GENAI_FAILURE_H

#include "genai/attrs.h"

/* Sets status ERROR. error.type becomes `code` if that looks like a code or a class name; a span that is
 * left without one gets _OTHER from the mapping. */
void spb_mark_failed(spb_arena *arena, spb_span *span, spb_str code);

/* Reads a `status` field: a word or an HTTP code, alone, before more text or as an object's `code`. False if
 * the field says more than success or failure, and so is worth keeping. */
bool spb_read_status(spb_arena *arena, spb_span *span, const spb_value *status);

/* Reads an `error` field: text, true, or an object with a type and a message. Its text is content. */
void spb_read_error(spb_arena *arena, spb_span *span, const spb_value *error);

#endif
