/* JSON text to values. It reads what Python and JavaScript write beyond the standard: NaN and Infinity
 * become doubles, a lone surrogate U+FFFD, and an integer past 64 bits its digits as a string. */
#ifndef SPB_JSON_PARSE_H
#define SPB_JSON_PARSE_H

#include "base/buffer.h"
#include "model/value.h"

/* How many readable bytes must follow a record. */
enum {
    SPB_JSON_PADDING = 64
};

/* For one thread. A zeroed struct is ready for use. */
typedef struct spb_json {
    struct spb_simd_parser *for_records, *for_documents;
    spb_buffer scratch;
} spb_json;

void spb_json_free(spb_json *json);

/* Parses padded text without copying it. The value's strings last until the next record. On a syntax
 * error, `error_at` is its offset in the text. */
spb_status spb_json_parse_record(spb_json *json, spb_arena *arena, spb_str text, spb_value *value,
                                 size_t *error_at, spb_error *error);

/* Parses any text into a value that lives wholly on the arena. The error names the line. */
spb_status spb_json_parse(spb_json *json, spb_arena *arena, spb_str text, spb_value *value, spb_error *error);

/* Whether the text starts and ends as an object or an array does. */
bool spb_json_looks_structured(spb_str text);

/* If the value is a string that holds a JSON object or array, even one encoded twice, that; else the
 * value itself. */
spb_value spb_json_unwrap(spb_json *json, spb_arena *arena, const spb_value *value);

size_t spb_count_lines(spb_str text);

#endif
