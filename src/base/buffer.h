/* A growing run of bytes with a ceiling. A zeroed struct is empty and has the default ceiling.
 * Failure is sticky: writers go on, and the owner checks `status` once before using the bytes. */
#ifndef SPB_BASE_BUFFER_H
#define SPB_BASE_BUFFER_H

#include "base/error.h"
#include "base/str.h"

#define SPB_BUFFER_DEFAULT_LIMIT ((size_t)1 << 31)

typedef struct spb_buffer {
    char *data;
    size_t len;
    size_t capacity;
    size_t limit;      /* 0 means SPB_BUFFER_DEFAULT_LIMIT. */
    spb_status status; /* SPB_ERR_LIMIT or SPB_ERR_MEMORY once a write was lost. */
} spb_buffer;

char *spb_buffer_grow(spb_buffer *buffer, size_t more);

/* Room for `more` bytes past the end, or NULL. The caller adds what it writes to `len`. */
SPB_HOT char *spb_buffer_reserve(spb_buffer *buffer, size_t more) {
    return more < buffer->capacity - buffer->len ? buffer->data + buffer->len : spb_buffer_grow(buffer, more);
}

SPB_HOT void spb_buffer_add(spb_buffer *buffer, const void *bytes, size_t size) {
    char *at = size ? spb_buffer_reserve(buffer, size) : NULL;
    if (at) {
        spb_put(at, (spb_str){(const char *)bytes, size});
        buffer->len += size;
    }
}

SPB_HOT void spb_buffer_add_str(spb_buffer *buffer, spb_str text) {
    spb_buffer_add(buffer, text.ptr, text.len);
}

static inline void spb_buffer_add_cstr(spb_buffer *buffer, const char *text) {
    spb_buffer_add(buffer, text, strlen(text));
}

static inline void spb_buffer_add_char(spb_buffer *buffer, char c) {
    spb_buffer_add(buffer, &c, 1);
}

static inline spb_str spb_buffer_view(const spb_buffer *buffer) {
    return (spb_str){buffer->data, buffer->len};
}

/* Empties the buffer and forgets its failure, but keeps its memory. */
static inline void spb_buffer_clear(spb_buffer *buffer) {
    buffer->len = 0;
    buffer->status = SPB_OK;
}

void spb_buffer_printf(spb_buffer *buffer, const char *format, ...) SPB_PRINTF(2, 3);

/* The bytes with a NUL after them, or "" after a failure. */
const char *spb_buffer_cstr(spb_buffer *buffer);

/* The buffer's status, with a message if it is a failure. */
spb_status spb_buffer_check(const spb_buffer *buffer, spb_error *error);

/* Keeps the ceiling, so the buffer can be used again. */
void spb_buffer_free(spb_buffer *buffer);

#endif
