/* Numbers to and from text, whatever the process's locale. Parsers take the whole text or nothing. */
#ifndef SPB_BASE_NUMBER_H
#define SPB_BASE_NUMBER_H

#include "base/str.h"

/* A numeric option that nobody has set. */
#define SPB_UNSET (-1)

enum {
    SPB_NUMBER_TEXT = 32
}; /* Room for any number that is formatted here. */

bool spb_parse_uint(spb_str text, uint64_t *number);
bool spb_parse_int(spb_str text, int64_t *number);
/* Decimal notation only, and finite. */
bool spb_parse_double(spb_str text, double *number);
/* Bytes, with an optional unit: 512, 64KiB, 5MB. */
bool spb_parse_size(spb_str text, int64_t *bytes);
/* Splits "1.5ms" into its number, which is not negative, and its unit. */
bool spb_parse_quantity(spb_str text, double *number, spb_str *unit);

/* These write to `out`, with no NUL, and give a view of it. */
spb_str spb_format_uint(char out[SPB_NUMBER_TEXT], uint64_t number);
spb_str spb_format_int(char out[SPB_NUMBER_TEXT], int64_t number);
/* Short text that reads back as the same double, with a '.' or an exponent; or NaN, Infinity, -Infinity. */
spb_str spb_format_double(char out[SPB_NUMBER_TEXT], double number);

/* Counts from input may be absurd; a total sticks at the largest value instead of wrapping. */
static inline int64_t spb_add_capped(int64_t total, int64_t more) {
    int64_t sum;
    return __builtin_add_overflow(total, more, &sum) ? INT64_MAX : sum;
}

#endif
