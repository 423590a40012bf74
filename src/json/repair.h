/* One pass that rewrites what Python and JavaScript write, and simdjson refuses, into standard JSON. */
#ifndef SPB_JSON_REPAIR_H
#define SPB_JSON_REPAIR_H

#include "base/buffer.h"
#include "model/value.h"

/* Always writes the whole text to `out`. Gives whether anything was changed. */
bool spb_json_repair(spb_str text, spb_buffer *out);

/* Turns the strings that stand in for NaN and the infinities back into doubles, in a value that was just
 * parsed from repaired text. */
void spb_json_restore_numbers(spb_value *value);

#endif
