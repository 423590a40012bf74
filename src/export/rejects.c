#include "export/rejects.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "otlp/to_json.h"

enum {
    MOST_LISTED = 10000
};

spb_status spb_rejects_open(spb_rejects *rejects, const char *path, bool append, spb_error *error) {
    *rejects = (spb_rejects){.lock = PTHREAD_MUTEX_INITIALIZER, .path = path, .fd = -1};
    if (!path ||
        (rejects->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (append ? O_APPEND : O_TRUNC), 0600)) >= 0)
        return SPB_OK;
    spb_fail_errno(error, "create", path);
    return error->status = SPB_ERR_CONFIG;
}

void spb_rejects_close(spb_rejects *rejects) {
    if (rejects->path && rejects->fd >= 0)
        close(rejects->fd);
    spb_arena_free(&rejects->arena);
}

static void write_spans(spb_rejects *rejects, const spb_batch *batch) {
    spb_buffer line = {0};
    spb_request_to_json(&line, spb_buffer_view(&batch->bytes), batch->signal);
    spb_buffer_add_char(&line, '\n');
    if (spb_buffer_check(&line, &rejects->failure) == SPB_OK)
        spb_write_all(rejects->fd, rejects->path, spb_buffer_view(&line), &rejects->failure);
    spb_buffer_free(&line);
}

void spb_rejects_add(spb_rejects *rejects, const spb_batch *batch, const spb_settlement *settlement) {
    if (!settlement->rejected)
        return;
    bool whole = settlement->fate == SPB_FATE_REJECTED;
    pthread_mutex_lock(&rejects->lock);
    spb_refusal *refusal = rejects->count++ < MOST_LISTED ? SPB_NEW(&rejects->arena, spb_refusal) : NULL;
    if (refusal) {
        *refusal = (spb_refusal){batch->signal,
                                 batch->count,
                                 settlement->rejected,
                                 !whole,
                                 spb_arena_copy(&rejects->arena, spb_cstr(settlement->cause)).ptr,
                                 NULL};
        *(rejects->last ? &rejects->last->next : &rejects->first) = refusal;
        rejects->last = refusal;
    }
    rejects->any_whole |= whole;
    if (whole && batch->signal == SPB_TRACES && rejects->fd >= 0 && rejects->failure.status == SPB_OK)
        write_spans(rejects, batch);
    pthread_mutex_unlock(&rejects->lock);
}
