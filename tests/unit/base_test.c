/* Times, numbers and text, against the C library or against the slow and obvious way. */
#include <fnmatch.h>
#include <iconv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/number.h"
#include "base/overlap.h"
#include "base/time.h"
#include "base/utf8.h"
#include "unit.h"

enum {
    ROUNDS = 20000
};

static void times_agree_with_the_c_library(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < ROUNDS;) {
        time_t seconds = (time_t)random_below(&seed, 9000000000);
        char expected[SPB_TIME_TEXT], found[SPB_TIME_TEXT];
        struct tm parts;
        strftime(expected, sizeof expected, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
        assert_string_equal(spb_format_time(found, seconds * SPB_SECOND), expected);
        int64_t time = seconds * SPB_SECOND + (int64_t)random_below(&seed, SPB_SECOND), again;
        assert_true(spb_parse_time(spb_cstr(spb_format_time(found, time)), &again));
        assert_int_equal(again, time);
    }
}

static void impossible_and_ambiguous_times_are_refused(void **unused) {
    static const char *const texts[] = {"2026-02-29", "2026-13-01", "2026-01-01T24:00",
                                        "01/02/2026", "1969-12-31", "2026-01-01 10:00 PST",
                                        "12345",      "",           "2026-01-01T10:00:00+25:00"};
    int64_t time;
    (void)unused;
    for (size_t i = 0; i < SPB_COUNT(texts); i++)
        assert_false(spb_parse_time(spb_cstr(texts[i]), &time));
}

static void doubles_read_back_exactly(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < ROUNDS;) {
        uint64_t bits = next_random(&seed);
        double numbers[2] = {(double)(bits % 10000000) / 1000};
        memcpy(&numbers[1], &bits, sizeof bits);
        for (int i = 0; i < 2 && isfinite(numbers[i]); i++) {
            char digits[SPB_NUMBER_TEXT], text[SPB_NUMBER_TEXT + 1];
            *spb_put(text, spb_format_double(digits, numbers[i])) = '\0';
            assert_true(strtod(text, NULL) == numbers[i]);
        }
    }
}

static spb_str random_text(uint64_t *seed, char *out, size_t longest, const char *alphabet) {
    size_t len = random_below(seed, longest + 1);
    for (size_t i = 0; i < len; i++)
        out[i] = alphabet[random_below(seed, strlen(alphabet))];
    out[len] = '\0';
    return (spb_str){out, len};
}

static void utf8_validity_agrees_with_iconv(void **unused) {
    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    (void)unused;
    for (uint64_t seed = 0; seed < ROUNDS * 20;) {
        char bytes[48], wide[4 * sizeof bytes], *from = bytes, *to = wide;
        spb_str text = random_text(&seed, bytes, 40,
                                   seed % 2 ? "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\xC3\xA9"
                                            : "a\x80\x90\xA0\xBF\xC0\xC2\xE0\xED\xF0\xF4\xF5");
        size_t left = text.len, room = sizeof wide;
        iconv(converter, &from, &left, &to, &room);
        assert_int_equal(spb_utf8_valid_length(text), text.len - left);
    }
    iconv_close(converter);
}

static void globs_agree_with_fnmatch(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < ROUNDS * 10;) {
        char glob[8], text[10];
        bool matched = spb_glob_match(random_text(&seed, glob, 6, "ab*?"), random_text(&seed, text, 8, "ab"));
        assert_int_equal(matched, fnmatch(glob, text, 0) == 0);
    }
}

static void overlaps_agree_with_trying_every_window(void **unused) {
    int found = 0, tried = 0;
    (void)unused;
    for (uint64_t seed = 0; tried < 2000; tried++) {
        char name_bytes[64], text_bytes[200];
        spb_str name = random_text(&seed, name_bytes, 60, "aaaaaaab"),
                text = random_text(&seed, text_bytes, 190, "aaaaaaab");
        bool expected = false;
        for (size_t at = 0; at + SPB_OVERLAP_BYTES <= name.len; at++)
            expected |= memmem(text.ptr, text.len, name.ptr + at, SPB_OVERLAP_BYTES) != NULL;
        spb_overlap overlap;
        spb_overlap_init(&overlap, name);
        assert_int_equal(spb_overlap_found(&overlap, text), expected);
        found += expected;
    }
    assert_in_range(found, tried / 10, tried - tried / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_agree_with_the_c_library),
        cmocka_unit_test(impossible_and_ambiguous_times_are_refused),
        cmocka_unit_test(doubles_read_back_exactly),
        cmocka_unit_test(utf8_validity_agrees_with_iconv),
        cmocka_unit_test(globs_agree_with_fnmatch),
        cmocka_unit_test(overlaps_agree_with_trying_every_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
