/* The spellings of a point in time. */
#include <math.h>

#include "base/number.h"
#include "base/time.h"

typedef struct calendar {
    int year, month, day, hour, minute, second, offset_minutes;
    int64_t nanoseconds;
} calendar;

/* Each unit covers the years 1973 to 2261, so the size of a number tells which is meant. */
static int64_t epoch_unit(double number) {
    return number < 1e11 ? SPB_SECOND : number < 1e14 ? SPB_MILLISECOND : number < 1e17 ? SPB_MICROSECOND : 1;
}

static bool from_epoch_parts(int64_t whole, int64_t billionths, int64_t *time) {
    int64_t unit = epoch_unit((double)whole);
    if (whole < 100000000 || whole >= INT64_MAX / unit)
        return false;
    *time = whole * unit + billionths * unit / SPB_SECOND;
    return true;
}

bool spb_time_from_epoch(int64_t number, int64_t *time) {
    return from_epoch_parts(number, 0, time);
}

bool spb_time_from_epoch_double(double number, int64_t *time) {
    if (!(number > 0 && number < 9e18))
        return false;
    /* A double holds such a time to about a microsecond; the digits past that are noise. */
    int64_t unit = epoch_unit(number), grain = unit > SPB_MICROSECOND ? SPB_MICROSECOND : 1;
    if (!from_epoch_parts((int64_t)number, 0, time))
        return false;
    *time += llround((number - floor(number)) * (double)unit / (double)grain) * grain;
    return true;
}

static bool take_char(spb_str *text, const char *choices) {
    for (; text->len && *choices; choices++) {
        if (text->ptr[0] == *choices) {
            *text = spb_str_from(*text, 1);
            return true;
        }
    }
    return false;
}

static void skip_all(spb_str *text, const char *choices) {
    while (take_char(text, choices)) {
    }
}

static bool take_digits(spb_str *text, size_t fewest, size_t most, int *number) {
    size_t count = 0;
    int value = 0;
    for (; count < most && count < text->len && spb_is_digit(text->ptr[count]); count++)
        value = value * 10 + (text->ptr[count] - '0');
    if (count < fewest)
        return false;
    *text = spb_str_from(*text, count);
    *number = value;
    return true;
}

static int64_t take_billionths(spb_str *text) {
    int64_t value = 0;
    for (int64_t scale = SPB_SECOND / 10; text->len && spb_is_digit(text->ptr[0]); scale /= 10) {
        value += (text->ptr[0] - '0') * scale;
        *text = spb_str_from(*text, 1);
    }
    return value;
}

static spb_str take_letters(spb_str *text) {
    size_t count = 0;
    while (count < text->len && spb_is_alpha(text->ptr[count]))
        count++;
    spb_str letters = spb_str_head(*text, count);
    *text = spb_str_from(*text, count);
    return letters;
}

/* Takes a word whose first three letters are in the list, and gives its position or -1. */
static int take_name(spb_str *text, const char *names) {
    spb_str rest = *text;
    spb_str word = spb_str_head(take_letters(&rest), 3);
    int index = word.len ? spb_word_index(word, names) : -1;
    if (index >= 0) {
        skip_all(&rest, " ,.-");
        *text = rest;
    }
    return index;
}

static bool take_month_name(spb_str *text, calendar *date) {
    date->month = take_name(text, "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec") + 1;
    return date->month > 0;
}

static bool take_year_first_date(spb_str *text, calendar *date) {
    if (!take_digits(text, 4, 4, &date->year))
        return false;
    if (!take_char(text, "-/."))
        return take_digits(text, 2, 2, &date->month) && take_digits(text, 2, 2, &date->day);
    return take_digits(text, 1, 2, &date->month) && take_char(text, "-/.") &&
           take_digits(text, 1, 2, &date->day);
}

/* "Wed, 23 Sep 2026" and "September 23, 2026". */
static bool take_worded_date(spb_str *text, calendar *date) {
    take_name(text, "mon|tue|wed|thu|fri|sat|sun");
    bool month_first = take_month_name(text, date);
    if (!take_digits(text, 1, 2, &date->day))
        return false;
    skip_all(text, " ,.-");
    return (month_first || take_month_name(text, date)) && take_digits(text, 4, 4, &date->year);
}

static bool take_clock(spb_str *text, calendar *date) {
    if (!take_digits(text, 1, 2, &date->hour))
        return false;
    bool colons = take_char(text, ":");
    if (!take_digits(text, 2, 2, &date->minute))
        return false;
    if ((!colons || take_char(text, ":")) && take_digits(text, 2, 2, &date->second) && take_char(text, ".,"))
        date->nanoseconds = take_billionths(text);
    skip_all(text, " ");
    int half = text->len >= 2 ? spb_word_index(spb_str_head(*text, 2), "am|pm") : -1;
    if (half < 0)
        return true;
    *text = spb_str_trim(spb_str_from(*text, 2));
    bool valid = date->hour >= 1 && date->hour <= 12;
    date->hour = date->hour % 12 + 12 * half;
    return valid;
}

/* Names such as CST stand for several zones, so only those of UTC are read. */
static bool take_zone(spb_str *text, calendar *date) {
    spb_str name = take_letters(text);
    if (name.len && !spb_word_in(name, "z|utc|gmt|ut"))
        return false;
    bool west = take_char(text, "-");
    if (!west && !take_char(text, "+"))
        return !text->len;
    int hours, minutes = 0;
    if (!take_digits(text, 1, 2, &hours))
        return false;
    take_char(text, ":");
    take_digits(text, 2, 2, &minutes);
    date->offset_minutes = (west ? -1 : 1) * (hours * 60 + minutes);
    /* JavaScript, Java and Go name the zone after its offset. */
    bool named = take_char(text, " [");
    return hours < 24 && minutes < 60 && (named || !text->len);
}

static bool to_time(const calendar *date, int64_t *time) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int year = date->year, month = date->month;
    if (year < 1970 || year > 2261 || month < 1 || month > 12 || date->hour > 23 || date->minute > 59 ||
        date->second > 60)
        return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (date->day < 1 || date->day > days_before[month] - days_before[month - 1] + (leap && month == 2))
        return false;
    int leap_days = (year - 1969) / 4 - (year - 1901) / 100 + (year - 1601) / 400 + (leap && month > 2);
    int64_t days = (year - 1970) * 365 + leap_days + days_before[month - 1] + date->day - 1;
    *time = days * SPB_DAY + date->hour * SPB_HOUR + (date->minute - date->offset_minutes) * SPB_MINUTE +
            date->second * SPB_SECOND + date->nanoseconds;
    return *time >= 0;
}

static bool parse_epoch(spb_str text, int64_t *time) {
    spb_str fraction = text;
    int64_t whole;
    double number;
    if (spb_parse_int(spb_str_split(&fraction, '.'), &whole)) {
        int64_t billionths = take_billionths(&fraction);
        if (!fraction.len)
            return from_epoch_parts(whole, billionths, time);
    }
    return spb_parse_double(text, &number) && spb_time_from_epoch_double(number, time);
}

static bool parse_date(spb_str text, int64_t *time) {
    calendar date = {0};
    spb_str rest = text;
    if (!take_year_first_date(&rest, &date)) {
        rest = text;
        if (!take_worded_date(&rest, &date))
            return false;
    }
    if (rest.len) {
        if (!take_char(&rest, "Tt _,"))
            return false;
        skip_all(&rest, " ");
        if (!take_clock(&rest, &date) || !take_zone(&rest, &date))
            return false;
    }
    return to_time(&date, time);
}

bool spb_parse_time(spb_str text, int64_t *time) {
    text = spb_str_trim(text);
    return parse_date(text, time) || parse_epoch(text, time);
}
