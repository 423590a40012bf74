#include "base/encoding.h"

#include <openssl/evp.h>

/* Each digit's value plus one. A table, because ids are random and branches on them mispredict. */
static const uint8_t hex_values[256] = {['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['a'] = 11,
                                        12,        13, 14, 15, 16, ['A'] = 11, 12, 13, 14, 15, 16};

int spb_hex_digit(char c) {
    return hex_values[(unsigned char)c] - 1;
}

void spb_hex_encode(char *out, const void *bytes, size_t size) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        out[2 * i] = digits[byte >> 4];
        out[2 * i + 1] = digits[byte & 15];
    }
}

bool spb_hex_decode(spb_str text, uint8_t *bytes, size_t size) {
    if (text.len != 2 * size)
        return false;
    int bad = 0;
    for (size_t i = 0; i < size; i++) {
        int high = spb_hex_digit(text.ptr[2 * i]), low = spb_hex_digit(text.ptr[2 * i + 1]);
        bad |= high | low;
        bytes[i] = (uint8_t)(high * 16 + low);
    }
    return bad >= 0;
}

void spb_base64_encode(spb_buffer *out, spb_str bytes) {
    char *at = spb_buffer_reserve(out, (bytes.len + 2) / 3 * 4 + 1);
    if (at && bytes.len)
        out->len +=
            (size_t)EVP_EncodeBlock((unsigned char *)at, (const unsigned char *)bytes.ptr, (int)bytes.len);
}

bool spb_base64_decode(spb_arena *arena, spb_str text, spb_str *bytes) {
    while (spb_str_ends(text, SPB_STR("=")))
        text.len--;
    size_t padded = (text.len + 3) / 4 * 4;
    unsigned char *standard = spb_arena_alloc(arena, padded), *decoded = spb_arena_alloc(arena, padded);
    if (!standard || !decoded || text.len % 4 == 1 || padded > INT32_MAX)
        return false;
    memset(standard, '=', padded);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        standard[i] = (unsigned char)(c == '-' ? '+' : c == '_' ? '/' : c);
    }
    *bytes = (spb_str){(const char *)decoded, text.len * 3 / 4};
    return EVP_DecodeBlock(decoded, standard, (int)padded) == (int)(padded / 4 * 3);
}

bool spb_percent_decode(spb_arena *arena, spb_str text, spb_str *decoded) {
    uint8_t *out = spb_arena_alloc(arena, text.len + 1);
    if (!out)
        return false;
    size_t len = 0;
    for (size_t i = 0; i < text.len; i++, len++) {
        out[len] = (uint8_t)text.ptr[i];
        if (text.ptr[i] != '%')
            continue;
        if (!spb_hex_decode(spb_str_head(spb_str_from(text, i + 1), 2), &out[len], 1))
            return false;
        i += 2;
    }
    out[len] = '\0';
    *decoded = (spb_str){(const char *)out, len};
    return true;
}
