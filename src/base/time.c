#include "base/time.h"

#include <math.h>
#include <time.h>

#include "base/number.h"

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SPB_SECOND + now.tv_nsec;
}

int64_t spb_now(void) {
    return read_clock(CLOCK_REALTIME);
}

int64_t spb_ticks(void) {
    return read_clock(CLOCK_MONOTONIC);
}

bool spb_parse_duration(spb_str text, int64_t *duration) {
    static const int64_t scales[] = {1,          SPB_MICROSECOND, SPB_MILLISECOND, SPB_SECOND, SPB_MINUTE,
                                     SPB_MINUTE, SPB_HOUR,        SPB_DAY,         7 * SPB_DAY};
    double total = 0;
    do {
        double number;
        if (!spb_parse_quantity(text, &number, &text))
            return false;
        size_t letters = 0;
        while (letters < text.len && spb_is_alpha(text.ptr[letters]))
            letters++;
        int unit =
            spb_word_index(letters ? spb_str_head(text, letters) : SPB_STR("s"), "ns|us|ms|s|m|min|h|d|w");
        if (unit < 0 || (!letters && total > 0))
            return false;
        total += number * (double)scales[unit];
        text = spb_str_from(text, letters);
    } while (text.len);
    if (total > 0x1p62)
        return false;
    *duration = llround(total);
    return true;
}

static char *put_padded(char *at, int64_t number, int digits, char after) {
    for (int i = digits - 1; i >= 0; i--, number /= 10)
        at[i] = (char)('0' + number % 10);
    at[digits] = after;
    return at + digits + 1;
}

const char *spb_format_time(char out[SPB_TIME_TEXT], int64_t time) {
    time = time < 0 ? 0 : time;
    /* The calendar is worked out here because gmtime_r takes a lock, once for every trace. Years are
     * counted from March, which puts the leap day last. */
    int64_t days = time / SPB_DAY + 719468, in_era = days % 146097;
    int64_t year = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
    int64_t in_year = in_era - (365 * year + year / 4 - year / 100), month = (5 * in_year + 2) / 153;
    char *at = put_padded(out, days / 146097 * 400 + year + (month >= 10), 4, '-');
    at = put_padded(at, (month + 2) % 12 + 1, 2, '-');
    at = put_padded(at, in_year - (153 * month + 2) / 5 + 1, 2, 'T');
    at = put_padded(at, time / SPB_HOUR % 24, 2, ':');
    at = put_padded(at, time / SPB_MINUTE % 60, 2, ':');
    at = put_padded(at, time / SPB_SECOND % 60, 2, '.');
    int64_t fraction = time % SPB_SECOND;
    int decimals = 9;
    for (; decimals && fraction % 1000 == 0; decimals -= 3)
        fraction /= 1000;
    *put_padded(decimals ? at : at - 1, fraction, decimals, 'Z') = '\0';
    return out;
}

const char *spb_format_duration(char out[SPB_TIME_TEXT], int64_t duration) {
    static const struct {
        int64_t from, scale;
        const char *name;
    } units[] = {{2 * SPB_DAY, SPB_DAY, "d"},
                 {2 * SPB_HOUR, SPB_HOUR, "h"},
                 {2 * SPB_MINUTE, SPB_MINUTE, "min"},
                 {SPB_SECOND, SPB_SECOND, "s"},
                 {SPB_MILLISECOND, SPB_MILLISECOND, "ms"},
                 {1, SPB_MICROSECOND, "µs"}};
    size_t unit = 0;
    while (unit + 1 < SPB_COUNT(units) && duration < units[unit].from)
        unit++;
    double size = duration > 0 ? (double)duration / (double)units[unit].scale : 0;
    double grain = size < 1 ? 1000 : size < 10 ? 100 : size < 100 ? 10 : 1;
    char digits[SPB_NUMBER_TEXT];
    spb_str number = spb_format_double(digits, rint(size * grain) / grain);
    number.len -= spb_str_ends(number, SPB_STR(".0")) ? 2 : 0;
    *spb_put(spb_put(spb_put(out, number), SPB_STR(" ")), spb_cstr(duration > 0 ? units[unit].name : "ms")) =
        '\0';
    return out;
}
