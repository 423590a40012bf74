#include "base/number.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool spb_parse_uint(spb_str text, uint64_t *number) {
    uint64_t value = 0;
    for (size_t i = 0; i < text.len; i++)
        if (!spb_is_digit(text.ptr[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (uint64_t)(text.ptr[i] - '0'), &value))
            return false;
    *number = value;
    return text.len > 0;
}

bool spb_parse_int(spb_str text, int64_t *number) {
    bool negative = spb_str_strip(&text, SPB_STR("-"));
    if (!negative)
        spb_str_strip(&text, SPB_STR("+"));
    uint64_t size;
    if (!spb_parse_uint(text, &size) || size > (uint64_t)INT64_MAX + negative)
        return false;
    *number = (int64_t)(negative ? 0 - size : size);
    return true;
}

bool spb_parse_double(spb_str text, double *number) {
    char copy[64];
    if (!text.len || text.len >= sizeof copy)
        return false;
    for (size_t i = 0; i < text.len; i++) {
        if (!spb_is_digit(text.ptr[i]) && !spb_is_one_of(text.ptr[i], "+-.eE"))
            return false;
        copy[i] = text.ptr[i];
    }
    copy[text.len] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    double value = strtod_l(copy, &end, plain);
    freelocale(plain);
    if (*end || !isfinite(value))
        return false;
    *number = value;
    return true;
}

bool spb_parse_quantity(spb_str text, double *number, spb_str *unit) {
    size_t digits = 0;
    while (digits < text.len && (spb_is_digit(text.ptr[digits]) || text.ptr[digits] == '.'))
        digits++;
    *unit = spb_str_trim(spb_str_from(text, digits));
    return spb_parse_double(spb_str_head(text, digits), number);
}

bool spb_parse_size(spb_str text, int64_t *bytes) {
    static const double scales[] = {1, 1e3, 1e6, 1e9, 0x1p10, 0x1p20, 0x1p30, 0x1p10, 0x1p20, 0x1p30};
    double number;
    spb_str unit;
    if (!spb_parse_quantity(text, &number, &unit))
        return false;
    int index = unit.len ? spb_word_index(unit, "b|kb|mb|gb|kib|mib|gib|k|m|g") : 0;
    if (index < 0 || number * scales[index] > 0x1p62)
        return false;
    *bytes = (int64_t)(number * scales[index]);
    return true;
}

/* Writes backwards from `end`, two digits a division, and gives the first digit. */
static char *put_digits(char *end, uint64_t number) {
    for (; number >= 100; number /= 100) {
        unsigned pair = (unsigned)(number % 100);
        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + number % 10);
    if (number >= 10)
        *--end = (char)('0' + number / 10);
    return end;
}

spb_str spb_format_uint(char out[SPB_NUMBER_TEXT], uint64_t number) {
    const char *start = put_digits(out + SPB_NUMBER_TEXT, number);
    return (spb_str){start, (size_t)(out + SPB_NUMBER_TEXT - start)};
}

spb_str spb_format_int(char out[SPB_NUMBER_TEXT], int64_t number) {
    char *start = put_digits(out + SPB_NUMBER_TEXT, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
    if (number < 0)
        *--start = '-';
    return (spb_str){start, (size_t)(out + SPB_NUMBER_TEXT - start)};
}

/* Most doubles in traces were typed with a few decimals. Division rounds as parsing does, so the check
 * proves that the text reads back. */
static spb_str format_few_decimals(char out[SPB_NUMBER_TEXT], double number) {
    double size = fabs(number);
    uint64_t scale = 10;
    for (int decimals = 1; decimals <= 9 && size * (double)scale < 1e15; decimals++, scale *= 10) {
        uint64_t scaled = (uint64_t)llround(size * (double)scale);
        if ((double)scaled / (double)scale != size)
            continue;
        char *start = put_digits(out + SPB_NUMBER_TEXT, scaled % scale + scale);
        *start = '.';
        start = put_digits(start, scaled / scale);
        if (signbit(number))
            *--start = '-';
        return (spb_str){start, (size_t)(out + SPB_NUMBER_TEXT - start)};
    }
    return SPB_STR("");
}

static spb_str format_digits(char out[SPB_NUMBER_TEXT], double number, int digits) {
    char local[2 * SPB_NUMBER_TEXT];
    snprintf(local, sizeof local, "%.*g", digits, number);
    size_t len = 0;
    for (const char *c = local; *c; c++) {
        if (spb_is_digit(*c) || spb_is_one_of(*c, "+-e"))
            out[len++] = *c;
        else if (len && out[len - 1] != '.')
            out[len++] = '.'; /* The locale's decimal mark, however many bytes it has. */
    }
    if (!memchr(out, '.', len) && !memchr(out, 'e', len)) {
        out[len++] = '.';
        out[len++] = '0';
    }
    return (spb_str){out, len};
}

spb_str spb_format_double(char out[SPB_NUMBER_TEXT], double number) {
    if (!isfinite(number))
        return isnan(number) ? SPB_STR("NaN") : number > 0 ? SPB_STR("Infinity") : SPB_STR("-Infinity");
    spb_str text = format_few_decimals(out, number);
    if (text.len)
        return text;
    for (int digits = 15;; digits++) {
        double again;
        text = format_digits(out, number, digits);
        if (digits == 17 || (spb_parse_double(text, &again) && again == number))
            return text;
    }
}
