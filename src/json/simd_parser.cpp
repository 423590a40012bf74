// The only C++ in the product. It uses simdjson's error codes, so nothing throws.
#include <simdjson.h>

#include <charconv>
#include <new>

#include "json/simd_parser.h"

using simdjson::dom::element;
using simdjson::dom::element_type;

struct spb_simd_parser {
    simdjson::dom::parser dom;
};

namespace {

// A parser keeps buffers of some ten times its largest document; past this size they are given back.
constexpr size_t largest_kept_capacity = size_t{4} << 20;
// simdjson's count of a container's entries stops here.
constexpr size_t largest_stored_count = 0xFFFFFF;

template <typename Container> size_t count_entries(const Container &container) {
    size_t count = container.size();
    if (count == largest_stored_count) {
        count = 0;
        for (auto at = container.begin(); at != container.end(); ++at)
            count++;
    }
    return count;
}

inline void set_string(spb_value &value, std::string_view text) {
    value = {SPB_STRING, false, static_cast<uint32_t>(text.size()), {}};
    value.as.text = text.data();
}

// Integers stay exact: one past int64 becomes its digits.
void convert_unsigned(uint64_t number, spb_arena *arena, spb_value &value) {
    constexpr size_t most_digits = 20;
    char *digits = static_cast<char *>(spb_arena_alloc(arena, most_digits));
    value = {};
    if (digits != nullptr)
        set_string(value, {digits, static_cast<size_t>(
                                       std::to_chars(digits, digits + most_digits, number).ptr - digits)});
}

void convert_container(element source, spb_arena *arena, spb_value &value);

[[gnu::always_inline]] inline void convert(element source, spb_arena *arena, spb_value &value) {
    element_type type = source.type();
    if (type == element_type::STRING) {
        set_string(value, source.get_string().value_unsafe());
    } else if (type == element_type::INT64) {
        value = {SPB_INT, false, 0, {}};
        value.as.integer = source.get_int64().value_unsafe();
    } else if (type == element_type::DOUBLE) {
        value = {SPB_DOUBLE, false, 0, {}};
        value.as.real = source.get_double().value_unsafe();
    } else if (type == element_type::OBJECT || type == element_type::ARRAY) {
        convert_container(source, arena, value);
    } else if (type == element_type::BOOL) {
        value = {SPB_BOOL, false, 0, {source.get_bool().value_unsafe()}};
    } else if (type == element_type::UINT64) {
        convert_unsigned(source.get_uint64().value_unsafe(), arena, value);
    } else {
        value = {};
    }
}

[[gnu::flatten]] void convert_container(element source, spb_arena *arena, spb_value &value) {
    value = {};
    if (source.is_object()) {
        simdjson::dom::object object = source.get_object().value_unsafe();
        size_t count = count_entries(object);
        spb_member *member = SPB_NEW_ARRAY(arena, spb_member, count);
        if (member == nullptr)
            return;
        value = {SPB_MAP, false, static_cast<uint32_t>(count), {}};
        value.as.members = member;
        for (auto at = object.begin(), end = object.end(); at != end; ++at, ++member) {
            member->key = {at.key_c_str(), at.key_length()};
            convert(at.value(), arena, member->value);
        }
    } else {
        simdjson::dom::array array = source.get_array().value_unsafe();
        size_t count = count_entries(array);
        spb_value *item = SPB_NEW_ARRAY(arena, spb_value, count);
        if (item == nullptr)
            return;
        value = {SPB_ARRAY, false, static_cast<uint32_t>(count), {}};
        value.as.items = item;
        for (element child : array)
            convert(child, arena, *item++);
    }
}

} // namespace

spb_simd_parser *spb_simd_parser_new() {
    return new (std::nothrow) spb_simd_parser;
}

void spb_simd_parser_free(spb_simd_parser *parser) {
    delete parser;
}

spb_simd_result spb_simd_parse(spb_simd_parser *parser, spb_str text, bool padded, spb_arena *arena,
                               spb_value *value) {
    simdjson::dom::parser &dom = parser->dom;
    size_t capacity = dom.capacity();
    if (capacity > largest_kept_capacity && text.len < largest_kept_capacity) {
        dom = simdjson::dom::parser();
        capacity = 0;
    }
    element root;
    simdjson::error_code code = simdjson::SUCCESS;
    if (capacity <= text.len)
        code = dom.allocate(text.len + text.len / 4 + simdjson::SIMDJSON_PADDING, SPB_MAX_DEPTH + 1);
    if (code == simdjson::SUCCESS)
        code = dom.parse(text.ptr, text.len, !padded).get(root);
    if (code == simdjson::MEMALLOC || code == simdjson::CAPACITY) {
        dom = simdjson::dom::parser();
        return SPB_SIMD_NO_MEMORY;
    }
    if (code != simdjson::SUCCESS)
        return code == simdjson::DEPTH_ERROR ? SPB_SIMD_TOO_DEEP : SPB_SIMD_REFUSED;
    convert(root, arena, *value);
    return arena->failed ? SPB_SIMD_NO_MEMORY : SPB_SIMD_OK;
}
