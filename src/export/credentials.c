#include "export/credentials.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/overlap.h"
#include "base/utf8.h"
#include "export/backends.h"
#include "policy/secrets.h"

enum {
    LARGEST_HEADER = 16384,
    SHORTEST_HIDDEN_VALUE = 4
};

static spb_status check_header(const spb_export_options *options, spb_str name, spb_str value,
                               spb_error *error) {
    bool grpc = options->protocol == SPB_GRPC, valid_name = name.len > 0;
    for (size_t i = 0; i < name.len; i++)
        valid_name &=
            spb_is_alnum(name.ptr[i]) || spb_is_one_of(name.ptr[i], grpc ? "_-." : "_-.!#$%&'*+^`|~");
    /* A malformed name may be a value in the wrong place, so it is not quoted either. */
    if (!valid_name)
        return spb_fail(
            error, SPB_ERR_CONFIG,
            "a header's name is empty or has a character that names cannot have; write NAME=VALUE");
    if (spb_word_in(name, "content-type|content-length|content-encoding|transfer-encoding|te") ||
        spb_str_istarts(name, SPB_STR("grpc-")))
        return spb_fail(error, SPB_ERR_CONFIG, "the header %.*s belongs to the protocol, and cannot be set",
                        SPB_PRINT(name));
    for (size_t i = 0; i < value.len; i++) {
        unsigned char c = (unsigned char)value.ptr[i];
        if ((c < ' ' && (grpc || c != '\t')) || c == 0x7F || (grpc && c > 0x7F))
            return spb_fail(
                error, SPB_ERR_CONFIG,
                "the value of the header %.*s has a line end or another character that it cannot carry",
                SPB_PRINT(name));
    }
    return SPB_OK;
}

/* A later header replaces an earlier one of the same name. */
static spb_status set_header(const spb_export_options *options, spb_arena *arena, spb_list *headers,
                             spb_pair header, spb_error *error) {
    SPB_TRY(check_header(options, header.key, header.value, error));
    spb_pair *present = (spb_pair *)spb_list_find(headers, header.key);
    if (present)
        present->value = spb_arena_copy(arena, header.value);
    else
        spb_list_add(headers, arena, spb_arena_lower(arena, header.key), header.value);
    return SPB_OK;
}

static spb_status set_from_file(const spb_export_options *options, spb_arena *arena, spb_list *headers,
                                spb_pair source, spb_str prefix, spb_error *error) {
    spb_buffer bytes = {.limit = LARGEST_HEADER};
    spb_status status = spb_read_file(source.value.ptr, &bytes, error);
    spb_str value = spb_buffer_view(&bytes);
    spb_str_strip(&value, SPB_STR("\xEF\xBB\xBF"));
    value = spb_str_trim(value);
    if (status == SPB_OK && !value.len)
        status = spb_fail(error, SPB_ERR_CONFIG, "%s is empty", source.value.ptr);
    if (status == SPB_OK)
        status = set_header(options, arena, headers,
                            (spb_pair){source.key, spb_arena_join(arena, prefix, value, SPB_STR(""))}, error);
    spb_buffer_free(&bytes);
    return status == SPB_OK || status == SPB_ERR_MEMORY ? status : (error->status = SPB_ERR_CONFIG);
}

static spb_status set_bearer_token(const spb_export_options *options, spb_arena *arena, spb_list *headers,
                                   spb_error *error) {
    return set_from_file(options, arena, headers,
                         (spb_pair){SPB_STR("authorization"), spb_cstr(options->bearer_token_file)},
                         SPB_STR("Bearer "), error);
}

static bool is_pipe(const char *path) {
    struct stat info;
    return path && stat(path, &info) == 0 && !S_ISREG(info.st_mode);
}

spb_status spb_read_piped_headers(spb_export_options *options, spb_arena *arena, spb_error *error) {
    spb_list files = {0}, piped = {0};
    for (uint32_t i = 0; i < options->header_files.count; i++) {
        spb_pair source = options->header_files.items[i];
        if (is_pipe(source.value.ptr))
            SPB_TRY(set_from_file(options, arena, &piped, source, SPB_STR(""), error));
        else
            spb_list_add(&files, arena, source.key, source.value);
    }
    options->header_files = files;
    if (is_pipe(options->bearer_token_file)) {
        SPB_TRY(set_bearer_token(options, arena, &piped, error));
        options->bearer_token_file = NULL;
    }
    for (uint32_t i = 0; i < piped.count; i++)
        spb_list_add(&options->headers, arena, piped.items[i].key, piped.items[i].value);
    return SPB_OK;
}

spb_status spb_gather_headers(const spb_export_options *options, spb_arena *arena, spb_list *headers,
                              spb_error *error) {
    *headers = (spb_list){0};
    if (options->backend && options->backend->fixed_header) {
        spb_str value = spb_cstr(options->backend->fixed_header), name = spb_str_split(&value, '=');
        SPB_TRY(set_header(options, arena, headers, (spb_pair){name, value}, error));
    }
    for (uint32_t i = 0; i < options->headers.count; i++)
        SPB_TRY(set_header(options, arena, headers, options->headers.items[i], error));
    for (uint32_t i = 0; i < options->header_files.count; i++)
        SPB_TRY(set_from_file(options, arena, headers, options->header_files.items[i], SPB_STR(""), error));
    if (options->bearer_token_file)
        SPB_TRY(set_bearer_token(options, arena, headers, error));
    return arena->failed ? spb_fail_memory(error) : SPB_OK;
}

bool spb_same_headers(const spb_list *a, const spb_list *b) {
    bool same = a->count == b->count;
    for (uint32_t i = 0; same && i < a->count; i++)
        same = spb_str_eq(a->items[i].value, b->items[i].value);
    return same;
}

bool spb_is_routing_header(spb_str name) {
    for (spb_str rest = name, word = spb_pop_word(&rest); word.len; word = spb_pop_word(&rest))
        if (spb_word_in(word, "project|experiment|dataset|tenant|org|orgid|workspace|space"))
            return !spb_is_secret_key(name);
    return false;
}

static void hide_each(char *message, size_t len, spb_str secret) {
    for (char *found; secret.len >= SHORTEST_HIDDEN_VALUE &&
                      (found = memmem(message, len, secret.ptr, secret.len)) &&
                      strspn(found, "*") < secret.len;)
        memset(found, '*', secret.len);
}

static void hide_repeats(char *message, size_t len, spb_str request) {
    spb_overlap overlap;
    spb_overlap_init(&overlap, (spb_str){message, len});
    if (!spb_overlap_found(&overlap, request))
        return;
    size_t hide_until = 0;
    for (size_t at = 0; at < len; at++) {
        const char *window = message + at;
        if (len - at >= SPB_OVERLAP_BYTES && memmem(request.ptr, request.len, window, SPB_OVERLAP_BYTES))
            hide_until = at + SPB_OVERLAP_BYTES;
        if (at < hide_until)
            message[at] = '*';
    }
}

/* The message was valid UTF-8, so any character that is not has lost some of its bytes to stars. */
static void hide_broken_characters(char *message, size_t len) {
    for (size_t at = 0; (at += spb_utf8_valid_length((spb_str){message + at, len - at})) < len;)
        message[at] = '*';
}

void spb_scrub_message(char *message, const spb_list *headers, spb_str request) {
    size_t len = strlen(message);
    if (!len)
        return;
    for (uint32_t i = 0; i < headers->count; i++) {
        spb_str value = headers->items[i].value;
        hide_each(message, len, value);
        spb_str_split(&value, ' '); /* The token without its scheme. */
        hide_each(message, len, value);
        /* A message that we cut may end inside the value. */
        for (spb_str start = value.len ? value : headers->items[i].value; start.len >= 8; start.len--)
            if (spb_str_ends((spb_str){message, len}, start))
                memset(message + len - start.len, '*', start.len);
    }
    hide_repeats(message, len, request);
    spb_scanner scanner;
    spb_scanner_init(&scanner, UINT32_MAX);
    spb_hit hit = {0};
    while (spb_scan(&scanner, (spb_str){message, len}, hit.end, &hit))
        memset(message + hit.start, '*', hit.end - hit.start);
    hide_broken_characters(message, len);
}
