// Counts the spans of a request without decoding them.
#include "sink.h"

#include <zlib.h>

#include <cstring>
#include <optional>
#include <span>
#include <vector>

Totals totals;

namespace {

std::optional<uint64_t> take_varint(std::string_view &wire) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !wire.empty(); shift += 7) {
        auto byte = static_cast<uint8_t>(wire.front());
        wire.remove_prefix(1);
        value |= static_cast<uint64_t>(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return std::nullopt;
}

// Counts the messages at the end of a path of field numbers. Every field on the way to a span has a length.
std::optional<uint64_t> count_protobuf(std::string_view wire, std::span<const uint64_t> path) {
    constexpr uint64_t length_delimited = 2;
    if (path.empty())
        return 1;
    uint64_t count = 0;
    while (!wire.empty()) {
        auto tag = take_varint(wire);
        auto size = take_varint(wire);
        if (!tag || !size || (*tag & 7) != length_delimited || *size > wire.size())
            return std::nullopt;
        if (*tag >> 3 == path.front()) {
            auto inside = count_protobuf(wire.substr(0, *size), path.subspan(1));
            if (!inside)
                return std::nullopt;
            count += *inside;
        }
        wire.remove_prefix(*size);
    }
    return count;
}

uint64_t count_json(std::string_view text) {
    // Only spans have this key, and inside a string its quotes would be escaped.
    constexpr std::string_view key = "\"startTimeUnixNano\"";
    uint64_t count = 0;
    while (auto *found =
               static_cast<const char *>(memmem(text.data(), text.size(), key.data(), key.size()))) {
        text.remove_prefix(found - text.data() + key.size());
        count++;
    }
    return count;
}

// The result lasts until this thread's next call.
std::optional<std::string_view> gunzip(std::string_view packed) {
    thread_local std::vector<char> plain(1 << 20);
    z_stream stream{};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
        return std::nullopt;
    stream.next_in = reinterpret_cast<Bytef *>(const_cast<char *>(packed.data()));
    stream.avail_in = packed.size();
    int status = Z_OK;
    while (status == Z_OK) {
        if (stream.total_out == plain.size())
            plain.resize(plain.size() * 2);
        stream.next_out = reinterpret_cast<Bytef *>(plain.data() + stream.total_out);
        stream.avail_out = plain.size() - stream.total_out;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    std::string_view result(plain.data(), stream.total_out);
    inflateEnd(&stream);
    return status == Z_STREAM_END ? std::optional(result) : std::nullopt;
}

} // namespace

void count_request(std::string_view body, BodyForm form) {
    static constexpr uint64_t path_to_spans[] = {1, 2, 2}; // resource_spans, scope_spans, spans
    std::optional<uint64_t> spans;
    if (auto plain = form.gzip ? gunzip(body) : body)
        spans = form.json ? count_json(*plain) : count_protobuf(*plain, path_to_spans);
    totals.requests++;
    totals.spans += spans.value_or(0);
    totals.malformed += !spans;
}
