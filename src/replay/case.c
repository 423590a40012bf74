#include "replay/case.h"

#include "base/file.h"
#include "model/coerce.h"
#include "model/digest.h"
#include "view/columns.h"
#include "json/write.h"

/* Deeper values stay on one line, so that indentation cannot outgrow the data. */
enum {
    DEEPEST_INDENT = 8
};

static spb_status check_case(const spb_value *loaded, spb_error *error) {
    const spb_value *version = spb_get(loaded, SPB_CASE_VERSION_KEY), *calls = spb_get(loaded, "tool_calls");
    if (version->type == SPB_NULL)
        return spb_fail(error, SPB_ERR_FORMAT, "this is no case; `spanbridge cases` makes them from traces");
    int64_t number;
    if (!spb_as_int(version, &number) || number != SPB_CASE_VERSION)
        return spb_fail(error, SPB_ERR_INPUT,
                        SPB_CASE_VERSION_KEY " must be %d; a later version needs a later spanbridge",
                        SPB_CASE_VERSION);
    if (!spb_has(loaded, "input"))
        return spb_fail(error, SPB_ERR_INPUT, "input is missing");
    if (calls->type != SPB_ARRAY && calls->type != SPB_NULL)
        return spb_fail(error, SPB_ERR_INPUT, "tool_calls must be an array");
    for (uint32_t i = 0; i < calls->count; i++) {
        const spb_value *call = spb_item(calls, i);
        if (!spb_text(spb_get(call, "name")).len || !(spb_has(call, "result") || spb_has(call, "error")))
            return spb_fail(error, SPB_ERR_INPUT, "tool_calls[%u] must have a name, and a result or an error",
                            i);
    }
    return SPB_OK;
}

spb_status spb_load_case(spb_workspace *work, const char *path, spb_value *loaded, spb_error *error) {
    spb_buffer bytes = {.limit = SPB_LARGEST_CASE};
    spb_status status = spb_read_file(path, &bytes, error);
    spb_str text = spb_buffer_view(&bytes);
    spb_str_strip(&text, SPB_STR("\xEF\xBB\xBF"));
    if (status == SPB_OK)
        status = spb_json_parse(&work->json, &work->arena, text, loaded, error);
    spb_buffer_free(&bytes);
    return status == SPB_OK ? check_case(loaded, error) : status;
}

spb_str spb_canonical(spb_workspace *work, spb_str name, const spb_value *value) {
    spb_value parsed =
        value->type == SPB_NULL ? spb_map(NULL, 0) : spb_json_unwrap(&work->json, &work->arena, value);
    spb_buffer_clear(&work->scratch);
    spb_digest_text(&work->scratch, name);
    spb_digest_value(&work->scratch, &work->arena, &parsed);
    work->arena.failed |= work->scratch.status != SPB_OK;
    return spb_arena_copy(&work->arena, spb_buffer_view(&work->scratch));
}

static void write_at_depth(spb_buffer *out, const spb_value *value, size_t depth) {
    if (!spb_is_container(value) || !value->count || depth == DEEPEST_INDENT) {
        spb_json_write(out, value);
        return;
    }
    bool map = value->type == SPB_MAP;
    spb_buffer_add_char(out, map ? '{' : '[');
    for (uint32_t i = 0; i < value->count; i++) {
        spb_buffer_add_cstr(out, i ? ",\n" : "\n");
        spb_add_blanks(out, 2 * depth + 2);
        if (map) {
            spb_json_write_string(out, value->as.members[i].key);
            spb_buffer_add_cstr(out, ": ");
        }
        write_at_depth(out, spb_child(value, i), depth + 1);
    }
    spb_buffer_add_char(out, '\n');
    spb_add_blanks(out, 2 * depth);
    spb_buffer_add_char(out, map ? '}' : ']');
}

void spb_write_indented(spb_buffer *out, const spb_value *value) {
    write_at_depth(out, value, 0);
    spb_buffer_add_char(out, '\n');
}
