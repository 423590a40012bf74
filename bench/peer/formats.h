// The two native formats, as far as the benchmark's corpora use them.
#pragma once

#include "exporter.h"

#include <simdjson.h>

#include <cmath>
#include <cstdlib>
#include <ctime>

// `source` is the record's text, which is hashed for its trace id.
void convert_step_list(simdjson::dom::object record, std::string_view source, Exporter &out);
void convert_span_tree(simdjson::dom::object record, Exporter &out);

inline int64_t nanoseconds_of_ms(double ms) {
    return std::llround(ms * 1e6);
}

// Reads an RFC 3339 time in UTC. simdjson ends its strings with NUL.
inline int64_t nanoseconds_of_time(const char *text) {
    std::tm time{};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);
    if (!rest)
        throw std::runtime_error("a time is not in RFC 3339 form");
    double fraction = *rest == '.' ? std::strtod(rest, nullptr) : 0;
    return timegm(&time) * 1'000'000'000 + std::llround(fraction * 1e9);
}

// Containers become JSON text, because the SDK has no structured values.
inline void set_value(Exporter &out, std::string_view key, simdjson::dom::element value) {
    using type = simdjson::dom::element_type;
    switch (value.type()) {
    case type::STRING:
        return out.set_text(key, value.get_string());
    case type::INT64:
        return out.set(key, int64_t(value));
    case type::DOUBLE:
        return out.set(key, double(value));
    case type::BOOL:
        return out.set(key, bool(value));
    case type::NULL_VALUE:
        return;
    default:
        return out.set_text(key, simdjson::minify(value));
    }
}
