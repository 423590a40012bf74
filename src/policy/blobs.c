/* Content that lives in files: read from --blob-root, and written to --content-dir. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/utf8.h"
#include "genai/messages.h"
#include "policy/gate.h"
#include "json/write.h"

enum {
    LARGEST_BLOB = 64 << 20
};

spb_status spb_prepare_blobs(spb_policy *policy, spb_error *error) {
    const spb_policy_options *options = policy->options;
    char absolute[PATH_MAX];
    if (options->blob_root &&
        (policy->blob_root = open(options->blob_root, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
        spb_fail_errno(error, "open the folder", options->blob_root);
        return error->status = SPB_ERR_CONFIG;
    }
    if (!options->content_dir)
        return SPB_OK;
    if (options->capture_content != 1)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "--content-dir writes content to files, so it needs --capture-content");
    if (spb_make_folders(options->content_dir, error) != SPB_OK)
        return error->status = SPB_ERR_CONFIG;
    if (!realpath(options->content_dir, absolute))
        return spb_fail_errno(error, "open", options->content_dir);
    policy->content_dir = spb_arena_copy(&policy->arena, spb_cstr(absolute)).ptr;
    return SPB_OK;
}

/* Opens a regular file one step at a time, through no link and no "..", so it cannot leave the root. */
static int open_beneath(spb_arena *arena, int root, spb_str path) {
    int at = root;
    while (path.len && at >= 0) {
        spb_str step = spb_arena_copy(arena, spb_str_split(&path, '/'));
        if (!step.len)
            continue;
        bool allowed = !spb_str_eq(step, SPB_STR("..")) && strlen(step.ptr) == step.len;
        int next = allowed ? openat(at, step.ptr, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
        if (at != root)
            close(at);
        at = next;
    }
    struct stat info;
    if (at < 0 || at == root)
        return -1;
    if (fstat(at, &info) == 0 && S_ISREG(info.st_mode) && info.st_size <= LARGEST_BLOB)
        return at;
    close(at);
    return -1;
}

static bool read_blob(spb_gate *gate, const spb_span *span, spb_key reference, spb_key target,
                      spb_str *text) {
    spb_str path = spb_text_of(&span->attrs, reference), decoded;
    if (spb_find(&span->attrs, target) || !spb_str_strip(&path, SPB_STR("blob://")))
        return false;
    int fd = open_beneath(gate->arena, gate->policy->blob_root,
                          spb_percent_decode(gate->arena, path, &decoded) ? decoded : path);
    spb_buffer bytes = {.limit = LARGEST_BLOB};
    spb_error ignored;
    bool found = fd >= 0 && spb_read_all(fd, "a blob", &bytes, &ignored) == SPB_OK;
    if (fd >= 0)
        close(fd);
    *text = spb_buffer_view(&bytes);
    spb_str_strip(text, SPB_STR("\xEF\xBB\xBF"));
    *text = spb_utf8_repair(gate->arena, spb_arena_copy(gate->arena, *text));
    spb_buffer_free(&bytes);
    gate->counters->n[found ? SPB_N_BLOBS_READ : SPB_N_BLOBS_MISSING]++;
    return found;
}

void spb_resolve_blobs(spb_gate *gate, spb_span *span) {
    spb_str text;
    if (read_blob(gate, span, SPB_KEY_SITE_PROMPT_REF, SPB_KEY_INPUT_MESSAGES, &text))
        spb_add_prompt_text(gate->arena, span, text);
    if (read_blob(gate, span, SPB_KEY_SITE_COMPLETION_REF, SPB_KEY_OUTPUT_MESSAGES, &text))
        spb_add_completion_text(gate->arena, span, text);
}

static spb_str file_uri(spb_gate *gate, spb_str path) {
    spb_buffer *out = &gate->work->scratch;
    spb_buffer_clear(out);
    spb_buffer_add_cstr(out, "file://");
    for (size_t i = 0; i < path.len; i++) {
        if (spb_is_alnum(path.ptr[i]) || spb_is_one_of(path.ptr[i], "/._-~"))
            spb_buffer_add_char(out, path.ptr[i]);
        else
            spb_buffer_printf(out, "%%%02X", (unsigned char)path.ptr[i]);
    }
    gate->arena->failed |= out->status != SPB_OK;
    return spb_arena_copy(gate->arena, spb_buffer_view(out));
}

static spb_status store(spb_gate *gate, spb_attr *attr, spb_key reference, spb_error *error) {
    uint8_t digest[SPB_SHA256_SIZE];
    char name[2 * SPB_SHA256_SIZE];
    spb_str json = spb_json_text(gate->arena, &gate->work->scratch, &attr->value);
    spb_sha256(&json, 1, digest);
    spb_hex_encode(name, digest, sizeof digest);
    spb_str path =
        spb_arena_printf(gate->arena, "%s/%.*s.json", gate->policy->content_dir, (int)sizeof name, name);
    if (gate->arena->failed)
        return spb_fail_memory(error);
    if (access(path.ptr, F_OK) != 0)
        SPB_TRY(spb_write_file(path.ptr, json, 0600, error));
    *attr = spb_known_attr(reference, spb_constant(file_uri(gate, path)));
    return SPB_OK;
}

spb_status spb_store_content(spb_gate *gate, spb_span *span, spb_error *error) {
    static const spb_key moves[][2] = {{SPB_KEY_INPUT_MESSAGES, SPB_KEY_INPUT_MESSAGES_REF},
                                       {SPB_KEY_OUTPUT_MESSAGES, SPB_KEY_OUTPUT_MESSAGES_REF},
                                       {SPB_KEY_SYSTEM_INSTRUCTIONS, SPB_KEY_SYSTEM_INSTRUCTIONS_REF},
                                       {SPB_KEY_TOOL_DEFINITIONS, SPB_KEY_TOOL_DEFINITIONS_REF}};
    for (size_t i = 0; i < SPB_COUNT(moves); i++)
        for (spb_attr *attr; (attr = spb_find(&span->attrs, moves[i][0]));)
            SPB_TRY(store(gate, attr, moves[i][1], error));
    return SPB_OK;
}
