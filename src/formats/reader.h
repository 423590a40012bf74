/* What readers share: starting a trace, and reading a field or saying what is wrong with it. */
#ifndef SPB_FORMATS_READER_H
#define SPB_FORMATS_READER_H

#include "base/time.h"
#include "formats/format.h"
#include "model/coerce.h"

/* A whole trace, whose id the caller sets. NULL without memory. */
spb_trace *spb_start_trace(spb_reading *reading);

/* Sets the id from its spelling in the source, and remembers that spelling if the id replaces it. */
void spb_set_trace_id(spb_trace *trace, spb_str source_id);

/* The part of a trace that this record holds, started if it is new. The pipeline joins it with the parts
 * in other records. NULL without memory. */
spb_trace *spb_fragment_with_id(spb_reading *reading, const spb_trace_id *id);
spb_trace *spb_fragment_of(spb_reading *reading, spb_str source_id);

/* Names a field for a message: `list`[`index`].`name`, or `name` alone if `list` is NULL. */
typedef struct spb_field {
    const char *list;
    uint32_t index;
    spb_str name;
} spb_field;

/* Fails with "FIELD must be `expected`". */
spb_status spb_bad_field(spb_reading *reading, spb_field field, const char *expected);

/* Missing, infinite, or a word such as N/A. */
bool spb_says_no_value(const spb_value *value);

/* Such a value is no failure, and leaves the result alone. */
spb_status spb_read_time(spb_reading *reading, spb_field field, const spb_value *value, int64_t *time);

SPB_HOT spb_status spb_read_duration(spb_reading *reading, spb_field field, const spb_value *value,
                                     int64_t unit, int64_t *duration) {
    if (spb_as_duration(value, unit, duration) || spb_says_no_value(value))
        return SPB_OK;
    return spb_bad_field(reading, field,
                         "a duration: a number from 0, with a decimal point and no separators or unit");
}

SPB_HOT spb_status spb_read_count(spb_reading *reading, spb_field field, const spb_value *value,
                                  int64_t *count) {
    int64_t number = spb_integer(value);
    if ((value->type == SPB_INT || spb_as_int(value, &number)) && number >= 0)
        *count = number;
    else if (!spb_says_no_value(value))
        return spb_bad_field(reading, field, "a whole number from 0, with no separators");
    return SPB_OK;
}

/* The members of a map that spb_pick did not give as one of `found`. */
spb_value spb_other_members(spb_arena *arena, const spb_value *map, const spb_value **found,
                            size_t found_count);

/* Adds each member of a map with spb_add_field, under `prefix` and its key. */
void spb_add_fields(spb_arena *arena, spb_attrs *attrs, spb_str prefix, const spb_value *map);

#endif
