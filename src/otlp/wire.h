/* The protobuf wire format: writing fields to a buffer, and reading them with every bound checked. */
#ifndef SPB_OTLP_WIRE_H
#define SPB_OTLP_WIRE_H

#include <endian.h>

#include "base/buffer.h"

typedef enum spb_wire_type {
    SPB_VARINT = 0,
    SPB_FIXED64 = 1,
    SPB_DELIMITED = 2,
    SPB_FIXED32 = 5
} spb_wire_type;

/* Room for a tag and a varint or a length. */
enum {
    SPB_FIELD_ROOM = 12
};

SPB_HOT size_t spb_varint_size(uint64_t number) {
    return number < 0x80 ? 1 : (size_t)(63 - __builtin_clzll(number)) / 7 + 1;
}

/* The spb_put_ functions write to memory that the caller has reserved, and give the end. */
SPB_HOT char *spb_put_varint(char *at, uint64_t number) {
    for (; __builtin_expect(number >= 0x80, 0); number >>= 7)
        *at++ = (char)(number | 0x80);
    *at = (char)number;
    return at + 1;
}

SPB_HOT char *spb_put_tag(char *at, unsigned field, spb_wire_type type) {
    return spb_put_varint(at, field << 3 | type);
}

SPB_HOT char *spb_put_length(char *at, unsigned field, size_t length) {
    return spb_put_varint(spb_put_tag(at, field, SPB_DELIMITED), length);
}

SPB_HOT char *spb_put_fixed64(char *at, unsigned field, uint64_t number) {
    number = htole64(number);
    return spb_put(spb_put_tag(at, field, SPB_FIXED64), (spb_str){(const char *)&number, sizeof number});
}

SPB_HOT char *spb_put_fixed32(char *at, unsigned field, uint32_t number) {
    number = htole32(number);
    return spb_put(spb_put_tag(at, field, SPB_FIXED32), (spb_str){(const char *)&number, sizeof number});
}

static inline void spb_wrote_until(spb_buffer *out, const char *end) {
    out->len = (size_t)(end - out->data);
}

/* These two leave out a field that has its default value. */
SPB_HOT void spb_write_varint(spb_buffer *out, unsigned field, uint64_t number) {
    char *at = number ? spb_buffer_reserve(out, SPB_FIELD_ROOM) : NULL;
    if (at)
        spb_wrote_until(out, spb_put_varint(spb_put_tag(at, field, SPB_VARINT), number));
}

SPB_HOT void spb_write_text(spb_buffer *out, unsigned field, spb_str text) {
    char *at = text.len ? spb_buffer_reserve(out, SPB_FIELD_ROOM + text.len) : NULL;
    if (at)
        spb_wrote_until(out, spb_put(spb_put_length(at, field, text.len), text));
}

/* A message is written before its length is known. Two bytes are left for that, which suits most. */
enum {
    SPB_USUAL_LENGTH_SIZE = 2
};

/* Gives where the message's body starts, for spb_close_message. */
SPB_HOT size_t spb_open_message(spb_buffer *out, unsigned field) {
    char *at = spb_buffer_reserve(out, SPB_FIELD_ROOM);
    if (at)
        spb_wrote_until(out, spb_put_tag(at, field, SPB_DELIMITED) + SPB_USUAL_LENGTH_SIZE);
    return out->len;
}

static inline void spb_close_message(spb_buffer *out, size_t body) {
    size_t length = out->len - body, size = spb_varint_size(length);
    if (out->status != SPB_OK || (size > SPB_USUAL_LENGTH_SIZE && !spb_buffer_reserve(out, size)))
        return;
    char *at = out->data + body - SPB_USUAL_LENGTH_SIZE;
    if (size != SPB_USUAL_LENGTH_SIZE) {
        memmove(at + size, out->data + body, length);
        spb_wrote_until(out, at + size + length);
    }
    spb_put_varint(at, length);
}

typedef struct spb_wire_field {
    uint32_t number;
    spb_wire_type type;
    uint64_t scalar; /* Of a varint or a fixed field. */
    spb_str bytes;   /* Of a delimited one. */
} spb_wire_field;

SPB_HOT bool spb_take_varint(spb_str *message, uint64_t *number) {
    if (__builtin_expect(message->len && (unsigned char)message->ptr[0] < 0x80, 1)) {
        *number = (unsigned char)*message->ptr++;
        message->len--;
        return true;
    }
    *number = 0;
    for (size_t i = 0; i < message->len && i < 10; i++) {
        unsigned char byte = (unsigned char)message->ptr[i];
        *number |= (uint64_t)(byte & 0x7F) << (7 * i);
        if (byte < 0x80) {
            message->ptr += i + 1;
            message->len -= i + 1;
            return true;
        }
    }
    return false;
}

/* Takes a field off the front of a message. False at its end, and also, with bytes left, if it is malformed.
 */
SPB_HOT bool spb_take_field(spb_str *message, spb_wire_field *field) {
    spb_str rest = *message;
    uint64_t tag, size = 0;
    if (!spb_take_varint(&rest, &tag) || tag < 8 || tag > UINT32_MAX)
        return false;
    /* Member by member, or GCC clears the struct with a slow string instruction. */
    field->number = (uint32_t)(tag >> 3);
    field->type = (spb_wire_type)(tag & 7);
    field->scalar = 0;
    field->bytes = (spb_str){0};
    if (field->type == SPB_DELIMITED) {
        if (!spb_take_varint(&rest, &size) || size > rest.len)
            return false;
        field->bytes = (spb_str){rest.ptr, size};
    } else if (field->type == SPB_FIXED64 && rest.len >= 8) {
        memcpy(&field->scalar, rest.ptr, size = 8);
        field->scalar = le64toh(field->scalar);
    } else if (field->type == SPB_FIXED32 && rest.len >= 4) {
        uint32_t half;
        memcpy(&half, rest.ptr, size = 4);
        field->scalar = le32toh(half);
    } else if (field->type != SPB_VARINT || !spb_take_varint(&rest, &field->scalar)) {
        return false;
    }
    *message = (spb_str){rest.ptr + size, rest.len - size};
    return true;
}

#endif
