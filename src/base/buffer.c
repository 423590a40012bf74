#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static size_t limit_of(const spb_buffer *buffer) {
    return buffer->limit ? buffer->limit : SPB_BUFFER_DEFAULT_LIMIT;
}

char *spb_buffer_grow(spb_buffer *buffer, size_t more) {
    size_t limit = limit_of(buffer);
    if (more > limit - buffer->len) {
        buffer->status = SPB_ERR_LIMIT;
        return NULL;
    }
    size_t capacity = buffer->capacity < 128 ? 256 : buffer->capacity * 2;
    if (capacity < buffer->len + more)
        capacity = buffer->len + more;
    if (capacity > limit)
        capacity = limit;
    /* One byte is spare, for spb_buffer_cstr. */
    char *data = realloc(buffer->data, capacity + 1);
    if (!data) {
        buffer->status = SPB_ERR_MEMORY;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity + 1;
    return data + buffer->len;
}

void spb_buffer_printf(spb_buffer *buffer, const char *format, ...) {
    for (size_t room = 0;;) {
        char *at = spb_buffer_reserve(buffer, room);
        if (!at)
            return;
        size_t left = buffer->capacity - buffer->len;
        va_list arguments;
        va_start(arguments, format);
        int len = vsnprintf(at, left, format, arguments);
        va_end(arguments);
        room = len < 0 ? 0 : (size_t)len;
        if (room < left) {
            buffer->len += room;
            return;
        }
    }
}

const char *spb_buffer_cstr(spb_buffer *buffer) {
    if (buffer->status != SPB_OK || !buffer->data)
        return "";
    buffer->data[buffer->len] = '\0';
    return buffer->data;
}

spb_status spb_buffer_check(const spb_buffer *buffer, spb_error *error) {
    if (buffer->status == SPB_ERR_LIMIT)
        return spb_fail(error, SPB_ERR_LIMIT, "larger than the limit of %zu bytes", limit_of(buffer));
    return buffer->status == SPB_OK ? SPB_OK : spb_fail_memory(error);
}

void spb_buffer_free(spb_buffer *buffer) {
    free(buffer->data);
    *buffer = (spb_buffer){.limit = buffer->limit};
}
