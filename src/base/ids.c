#include "base/ids.h"

#include <endian.h>

#include "base/encoding.h"

uint64_t spb_load_big_endian(const void *bytes) {
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return be64toh(number);
}

void spb_store_big_endian(void *bytes, uint64_t number) {
    number = htobe64(number);
    memcpy(bytes, &number, sizeof number);
}

bool spb_trace_id_is_zero(const spb_trace_id *id) {
    return spb_trace_id_eq(id, &(spb_trace_id){0});
}

static bool decode_uuid(spb_str text, spb_trace_id *id) {
    static const size_t group_sizes[] = {4, 2, 2, 2, 6};
    uint8_t *out = id->bytes;
    if (text.len != 36)
        return false;
    for (size_t i = 0; i < SPB_COUNT(group_sizes); out += group_sizes[i++])
        if (!spb_hex_decode(spb_str_split(&text, '-'), out, group_sizes[i]))
            return false;
    return true;
}

static spb_trace_id trace_id_from_sha256(const spb_str *parts, size_t count) {
    uint8_t digest[SPB_SHA256_SIZE];
    spb_trace_id id;
    spb_sha256(parts, count, digest);
    memcpy(id.bytes, digest, sizeof id.bytes);
    return id;
}

bool spb_trace_id_from_text(spb_str text, spb_trace_id *id) {
    if ((spb_hex_decode(text, id->bytes, sizeof id->bytes) || decode_uuid(text, id)) &&
        !spb_trace_id_is_zero(id))
        return true;
    *id = trace_id_from_sha256(&text, 1);
    return false;
}

spb_trace_id spb_trace_id_from_hash(spb_hash128 hash) {
    spb_trace_id id;
    spb_store_big_endian(id.bytes, hash.high ? hash.high : 1);
    spb_store_big_endian(id.bytes + 8, hash.low);
    return id;
}

spb_trace_id spb_trace_id_salted(const spb_trace_id *id, spb_str salt) {
    spb_str parts[] = {{(const char *)id->bytes, sizeof id->bytes}, salt};
    return trace_id_from_sha256(parts, SPB_COUNT(parts));
}

static spb_span_id hash_within(const spb_trace_id *trace, spb_str bytes) {
    uint64_t seed = spb_load_big_endian(trace->bytes) ^ spb_load_big_endian(trace->bytes + 8);
    spb_span_id id = spb_hash(bytes, seed);
    return id ? id : 1;
}

spb_span_id spb_span_id_from_text(const spb_trace_id *trace, spb_str text) {
    uint8_t bytes[8];
    if (spb_hex_decode(text, bytes, sizeof bytes) && spb_load_big_endian(bytes))
        return spb_load_big_endian(bytes);
    return hash_within(trace, text);
}

spb_span_id spb_span_id_variant(const spb_trace_id *trace, spb_span_id id, uint64_t n) {
    char bytes[16];
    spb_store_big_endian(bytes, id);
    spb_store_big_endian(bytes + 8, n);
    return hash_within(trace, (spb_str){bytes, sizeof bytes});
}

spb_span_id spb_span_id_from_position(const spb_trace_id *trace, uint64_t position) {
    return spb_span_id_variant(trace, 0, position);
}

spb_span_id spb_root_span_id(const spb_trace_id *trace) {
    return hash_within(trace, SPB_STR(""));
}

const char *spb_trace_id_text(char out[SPB_TRACE_ID_TEXT], const spb_trace_id *id) {
    spb_hex_encode(out, id->bytes, sizeof id->bytes);
    out[SPB_TRACE_ID_TEXT - 1] = '\0';
    return out;
}

const char *spb_span_id_text(char out[SPB_SPAN_ID_TEXT], spb_span_id id) {
    uint8_t bytes[8];
    spb_store_big_endian(bytes, id);
    spb_hex_encode(out, bytes, sizeof bytes);
    out[SPB_SPAN_ID_TEXT - 1] = '\0';
    return out;
}
