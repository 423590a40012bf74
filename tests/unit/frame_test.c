/* Record framing, wherever a read happens to end. */
#include "unit.h"
#include "json/frame.h"
#include "json/parse.h"

enum {
    RECORDS = 200
};

/* Strings full of what a framer must see through: brackets, quotes and runs of backslashes. */
static void add_record(spb_buffer *out, uint64_t *seed) {
    static const char *const pieces[] = {"a", "{", "}", "[", "]", "\\\"", "\\\\", "\\\\\\\\", "\\n", ","};
    spb_buffer_add_cstr(out, "{\"k\":[");
    for (size_t items = random_below(seed, 5); items > 0; items--) {
        spb_buffer_add_cstr(out, "{\"s\":\"");
        for (size_t count = random_below(seed, 90); count > 0; count--)
            spb_buffer_add_cstr(out, pieces[random_below(seed, SPB_COUNT(pieces))]);
        spb_buffer_add_cstr(out, random_below(seed, 2) ? "\"},\n" : "\"},");
    }
    spb_buffer_add_cstr(out, "1]}");
}

static void records_are_found_whatever_the_size_of_reads(void **unused) {
    static const char *const separators[] = {"", "\n", ",", " \r\n\n"};
    (void)unused;
    for (uint64_t round = 1; round <= 40; round++) {
        uint64_t seed = round << 32;
        spb_buffer stream = {0};
        size_t starts[RECORDS], ends[RECORDS];
        for (int i = 0; i < RECORDS; i++) {
            starts[i] = stream.len;
            add_record(&stream, &seed);
            ends[i] = stream.len;
            spb_buffer_add_cstr(&stream, separators[random_below(&seed, SPB_COUNT(separators))]);
        }
        memset(spb_buffer_reserve(&stream, SPB_JSON_PADDING), '}', SPB_JSON_PADDING);

        spb_framer framer = {0};
        spb_str text = {stream.data, 0};
        int found = 0;
        for (;;) {
            size_t unread = (size_t)(stream.data + stream.len - text.ptr) - text.len;
            spb_frame frame = spb_frame_next(&framer, &text, unread == 0);
            if (frame.kind == SPB_FRAME_END)
                break;
            if (frame.kind == SPB_FRAME_NEED_MORE) {
                size_t more = 1 + random_below(&seed, round * round);
                text.len += more < unread ? more : unread;
                continue;
            }
            assert_int_equal(frame.kind, SPB_FRAME_RECORD);
            assert_in_range(found, 0, RECORDS - 1);
            assert_ptr_equal(frame.text.ptr, stream.data + starts[found]);
            assert_int_equal(frame.text.len, ends[found] - starts[found]);
            assert_int_equal(frame.line, 1 + spb_count_lines((spb_str){stream.data, starts[found]}));
            found++;
        }
        assert_int_equal(found, RECORDS);
        spb_buffer_free(&stream);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(records_are_found_whatever_the_size_of_reads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
