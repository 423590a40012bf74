#include "model/coerce.h"

#include "base/number.h"
#include "base/time.h"

bool spb_is_truthy(const spb_value *value) {
    bool boolean;
    if (spb_as_bool(value, &boolean))
        return boolean;
    return spb_is_container(value) ? value->count > 0 : !spb_is_missing(value);
}

bool spb_as_double(const spb_value *value, double *number) {
    if (value->type == SPB_INT)
        *number = (double)value->as.integer;
    else if (value->type == SPB_DOUBLE && isfinite(value->as.real))
        *number = value->as.real;
    else
        return spb_parse_double(spb_str_trim(spb_text(value)), number);
    return true;
}

bool spb_as_int(const spb_value *value, int64_t *number) {
    if (value->type == SPB_INT) {
        *number = value->as.integer;
        return true;
    }
    if (spb_parse_int(spb_str_trim(spb_text(value)), number))
        return true;
    double real;
    if (!spb_as_double(value, &real) || fabs(real) >= 0x1p63 || real != trunc(real))
        return false;
    *number = (int64_t)real;
    return true;
}

bool spb_as_bool(const spb_value *value, bool *boolean) {
    int64_t number = -1;
    if (value->type == SPB_BOOL)
        number = value->as.boolean;
    else if (value->type == SPB_STRING && value->count < 16)
        number = spb_word_index(spb_str_trim(spb_text(value)), "false|true|no|yes|0|1") % 2;
    else if (value->type != SPB_STRING)
        spb_as_int(value, &number);
    if (number != 0 && number != 1)
        return false;
    *boolean = number;
    return true;
}

bool spb_as_time(const spb_value *value, int64_t *time) {
    int64_t read;
    bool valid = value->type == SPB_INT      ? spb_time_from_epoch(value->as.integer, &read)
                 : value->type == SPB_DOUBLE ? spb_time_from_epoch_double(value->as.real, &read)
                                             : spb_parse_time(spb_text(value), &read);
    if (valid)
        *time = read;
    return valid;
}

bool spb_as_duration(const spb_value *value, int64_t unit, int64_t *duration) {
    double count;
    if (!spb_as_double(value, &count) || count < 0 || count * (double)unit > (double)(36525 * SPB_DAY))
        return false;
    *duration = value->type == SPB_INT ? value->as.integer * unit : llrint(count * (double)unit);
    return true;
}

spb_str spb_as_text(spb_arena *arena, const spb_value *value) {
    char digits[SPB_NUMBER_TEXT];
    int64_t whole;
    if (value->type == SPB_BOOL)
        return value->as.boolean ? SPB_STR("true") : SPB_STR("false");
    if (value->type != SPB_INT && value->type != SPB_DOUBLE)
        return spb_str_trim(spb_text(value));
    if (spb_as_int(value, &whole))
        return spb_arena_copy(arena, spb_format_int(digits, whole));
    return spb_is_missing(value) ? SPB_STR("")
                                 : spb_arena_copy(arena, spb_format_double(digits, value->as.real));
}
