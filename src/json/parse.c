#include "json/parse.h"

#include <cjson/cJSON.h>

#include "base/utf8.h"
#include "json/repair.h"
#include "json/simd_parser.h"

/* cJSON builds a tree many times the text's size, so it is not asked about longer texts. */
enum {
    LONGEST_LOCATED = 4 << 20
};

void spb_json_free(spb_json *json) {
    spb_simd_parser_free(json->for_records);
    spb_simd_parser_free(json->for_documents);
    spb_buffer_free(&json->scratch);
    *json = (spb_json){0};
}

size_t spb_count_lines(spb_str text) {
    size_t count = 0;
    for (const char *found; text.len && (found = memchr(text.ptr, '\n', text.len)); count++)
        text = spb_str_from(text, (size_t)(found - text.ptr) + 1);
    return count;
}

static spb_simd_result parse(spb_json *json, spb_simd_parser **parser, spb_arena *arena, spb_str text,
                             bool padded, spb_value *value) {
    if (!*parser && !(*parser = spb_simd_parser_new()))
        return SPB_SIMD_NO_MEMORY;
    if (!text.len)
        return SPB_SIMD_REFUSED;
    spb_simd_result result = spb_simd_parse(*parser, text, padded, arena, value);
    if (result != SPB_SIMD_REFUSED)
        return result;
    spb_buffer_clear(&json->scratch);
    if (!spb_json_repair(text, &json->scratch))
        return result;
    if (json->scratch.status != SPB_OK)
        return SPB_SIMD_NO_MEMORY;
    result = spb_simd_parse(*parser, spb_buffer_view(&json->scratch), false, arena, value);
    if (result == SPB_SIMD_OK)
        spb_json_restore_numbers(value);
    return result;
}

/* simdjson says only that a text is wrong; cJSON says where. Repairs keep every line in its place. */
static size_t locate_syntax_error(spb_str text, spb_str repaired) {
    const char *end = NULL;
    if (!text.len || repaired.len > LONGEST_LOCATED)
        return 0;
    cJSON *tree = cJSON_ParseWithLengthOpts(repaired.ptr, repaired.len, &end, false);
    bool located = end && (!tree || end < repaired.ptr + repaired.len);
    cJSON_Delete(tree);
    spb_str rest = text;
    for (size_t lines = located ? spb_count_lines((spb_str){repaired.ptr, (size_t)(end - repaired.ptr)}) : 0;
         lines; lines--)
        spb_str_split(&rest, '\n');
    return text.len - rest.len;
}

static bool has_foreign_first_key(spb_str text) {
    text = spb_str_strip(&text, SPB_STR("{")) ? spb_str_trim(text) : SPB_STR("");
    spb_str line = spb_str_split(&text, '\n');
    return line.len && (spb_is_alpha(line.ptr[0]) || line.ptr[0] == '\'') && memchr(line.ptr, ':', line.len);
}

static spb_status explain(spb_json *json, spb_simd_result result, spb_str text, size_t *error_at,
                          spb_error *error) {
    *error_at = 0;
    if (result == SPB_SIMD_NO_MEMORY)
        return spb_fail_memory(error);
    if (result == SPB_SIMD_TOO_DEEP)
        return spb_fail(error, SPB_ERR_LIMIT, "nested deeper than the limit of %d levels", SPB_MAX_DEPTH);
    *error_at = spb_utf8_valid_length(text);
    if (*error_at < text.len)
        return spb_fail(error, SPB_ERR_INPUT,
                        "the text is not UTF-8; if its encoding is Latin-1 or Windows-1252, convert it with "
                        "`iconv -f WINDOWS-1252 -t UTF-8`");
    if (has_foreign_first_key(text)) {
        *error_at = 0;
        return spb_fail(error, SPB_ERR_INPUT,
                        "not JSON, but an object as JavaScript or Python prints it; write it with "
                        "JSON.stringify or json.dumps");
    }
    *error_at = locate_syntax_error(text, spb_buffer_view(&json->scratch));
    return spb_fail(error, SPB_ERR_INPUT,
                    "not valid JSON; look for a missing or extra comma, quote or bracket");
}

spb_status spb_json_parse_record(spb_json *json, spb_arena *arena, spb_str text, spb_value *value,
                                 size_t *error_at, spb_error *error) {
    spb_simd_result result = parse(json, &json->for_records, arena, text, true, value);
    return result == SPB_SIMD_OK ? SPB_OK : explain(json, result, text, error_at, error);
}

static spb_simd_result parse_document(spb_json *json, spb_arena *arena, spb_str text, spb_value *value) {
    spb_value borrowed;
    spb_simd_result result = parse(json, &json->for_documents, arena, text, false, &borrowed);
    if (result == SPB_SIMD_OK)
        *value = spb_value_copy(arena, &borrowed);
    arena->failed |= result == SPB_SIMD_NO_MEMORY;
    return arena->failed ? SPB_SIMD_NO_MEMORY : result;
}

spb_status spb_json_parse(spb_json *json, spb_arena *arena, spb_str text, spb_value *value,
                          spb_error *error) {
    spb_str_strip(&text, SPB_STR("\xEF\xBB\xBF"));
    spb_simd_result result = parse_document(json, arena, text, value);
    if (result == SPB_SIMD_OK)
        return SPB_OK;
    size_t error_at;
    spb_error cause;
    spb_status status = explain(json, result, text, &error_at, &cause);
    return spb_fail(error, status, "line %zu: %s", spb_count_lines(spb_str_head(text, error_at)) + 1,
                    cause.message);
}

bool spb_json_looks_structured(spb_str text) {
    text = spb_str_trim(text);
    return text.len >= 2 && ((text.ptr[0] == '{' && text.ptr[text.len - 1] == '}') ||
                             (text.ptr[0] == '[' && text.ptr[text.len - 1] == ']'));
}

spb_value spb_json_unwrap(spb_json *json, spb_arena *arena, const spb_value *value) {
    spb_value inner = *value;
    spb_str text = spb_text(value);
    if ((spb_str_starts(text, SPB_STR("\"{")) || spb_str_starts(text, SPB_STR("\"["))) &&
        parse_document(json, arena, text, &inner) == SPB_SIMD_OK)
        text = spb_text(&inner);
    return spb_json_looks_structured(text) && parse_document(json, arena, text, &inner) == SPB_SIMD_OK
               ? inner
               : *value;
}
