/* Reading a value as the type that a field should have, in the spellings that real programs write.
 * Each gives false for a value that is missing or cannot be read so, and then leaves its result alone. */
#ifndef SPB_MODEL_COERCE_H
#define SPB_MODEL_COERCE_H

#include <math.h>

#include "model/value.h"

/* Null, blank text, and the NaN that data frames write for "no value". */
SPB_HOT bool spb_is_missing(const spb_value *value) {
    return value->type == SPB_NULL || (value->type == SPB_DOUBLE && isnan(value->as.real)) ||
           (value->type == SPB_STRING && !spb_str_trim(spb_text(value)).len);
}

/* The first of two values that is not missing. */
static inline const spb_value *spb_either(const spb_value *first, const spb_value *second) {
    return spb_is_missing(first) ? second : first;
}

/* Neither missing, false, zero nor an empty container. */
bool spb_is_truthy(const spb_value *value);

/* 7, 7.0 and "7". */
bool spb_as_int(const spb_value *value, int64_t *number);
/* Finite numbers only. */
bool spb_as_double(const spb_value *value, double *number);
/* true, "True", "yes", 1 and their opposites. */
bool spb_as_bool(const spb_value *value, bool *boolean);
/* See spb_parse_time. */
bool spb_as_time(const spb_value *value, int64_t *time);
/* A count of `unit` nanoseconds that is not negative and is under a century. */
bool spb_as_duration(const spb_value *value, int64_t unit, int64_t *duration);

/* A scalar as text without surrounding blanks, so that 7 and "7" are one id. Empty for the rest. */
spb_str spb_as_text(spb_arena *arena, const spb_value *value);

#endif
