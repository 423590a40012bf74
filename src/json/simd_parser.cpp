// The only C++ in the product. It uses simdjson's error codes, so nothing throws.
#include <simdjson.h>

#include <charconv>
#include <new>

#include "json/simd_parser.h"

struct spb_simd_parser {
    simdjson::dom::parser dom;
};

namespace {

// A parser keeps buffers of some ten times its largest document; past this size they are given back.
constexpr size_t largest_kept_capacity = size_t{4} << 20;

// Reads simdjson's tape, whose layout is documented in its doc/tape.md. Going through dom::element takes
// twice as long. Each word has a type letter in its top byte; a number has a second word.
class tape_reader {
  public:
    tape_reader(const simdjson::dom::document &document, spb_arena *for_containers)
        : tape(document.tape.get()), strings(reinterpret_cast<const char *>(document.string_buf.get())),
          arena(for_containers) {}

    // Gives the word after the value.
    [[gnu::always_inline]] const uint64_t *read(const uint64_t *word, spb_value &value) const {
        char type = static_cast<char>(*word >> 56);
        if (type == '"') {
            spb_str text = text_at(word);
            value = {SPB_STRING, false, static_cast<uint32_t>(text.len), {}};
            value.as.text = text.ptr;
            return word + 1;
        }
        if (type == 'l' || type == 'd') {
            value = {static_cast<uint16_t>(type == 'l' ? SPB_INT : SPB_DOUBLE), false, 0, {}};
            memcpy(&value.as, word + 1, sizeof *word);
            return word + 2;
        }
        return read_other(word, type, value);
    }

  private:
    // A container's word holds its count, which stops at this, and where its last word ends.
    static constexpr size_t largest_stored_count = 0xFFFFFF;

    spb_str text_at(const uint64_t *word) const {
        const char *stored = strings + (*word << 8 >> 8);
        uint32_t length = 0;
        memcpy(&length, stored, sizeof length);
        return {stored + sizeof length, length};
    }

    const uint64_t *after(const uint64_t *word) const {
        char type = static_cast<char>(*word >> 56);
        return type == '{' || type == '[' ? tape + static_cast<uint32_t>(*word)
                                          : word + (type == 'l' || type == 'd' || type == 'u' ? 2 : 1);
    }

    size_t count_entries(const uint64_t *container, size_t words_an_entry) const {
        size_t count = *container >> 32 & largest_stored_count;
        if (count < largest_stored_count)
            return count;
        count = 0;
        for (const uint64_t *word = container + 1, *end = after(container) - 1; word != end;
             word = after(word))
            count++;
        return count / words_an_entry;
    }

    void read_object(const uint64_t *word, spb_value &value) const {
        size_t count = count_entries(word++, 2);
        spb_member *member = SPB_NEW_ARRAY(arena, spb_member, count);
        value = {SPB_MAP, false, member != nullptr ? static_cast<uint32_t>(count) : 0, {}};
        value.as.members = member;
        for (uint32_t left = value.count; left > 0; left--, member++) {
            member->key = text_at(word);
            word = read(word + 1, member->value);
        }
    }

    void read_array(const uint64_t *word, spb_value &value) const {
        size_t count = count_entries(word++, 1);
        spb_value *item = SPB_NEW_ARRAY(arena, spb_value, count);
        value = {SPB_ARRAY, false, item != nullptr ? static_cast<uint32_t>(count) : 0, {}};
        value.as.items = item;
        for (uint32_t left = value.count; left > 0; left--)
            word = read(word, *item++);
    }

    // Integers stay exact: one past int64 becomes its digits.
    void read_unsigned(uint64_t number, spb_value &value) const {
        constexpr size_t most_digits = 20;
        char *digits = static_cast<char *>(spb_arena_alloc(arena, most_digits));
        if (digits == nullptr)
            return;
        value = {SPB_STRING,
                 false,
                 static_cast<uint32_t>(std::to_chars(digits, digits + most_digits, number).ptr - digits),
                 {}};
        value.as.text = digits;
    }

    [[gnu::noinline]] const uint64_t *read_other(const uint64_t *word, char type, spb_value &value) const {
        value = {};
        if (type == '{')
            read_object(word, value);
        else if (type == '[')
            read_array(word, value);
        else if (type == 'u')
            read_unsigned(word[1], value);
        else if (type != 'n')
            value = {SPB_BOOL, false, 0, {type == 't'}};
        return after(word);
    }

    const uint64_t *tape;
    const char *strings;
    spb_arena *arena;
};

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
    simdjson::error_code code = simdjson::SUCCESS;
    if (capacity <= text.len)
        code = dom.allocate(text.len + text.len / 4 + simdjson::SIMDJSON_PADDING, SPB_MAX_DEPTH + 1);
    if (code == simdjson::SUCCESS)
        code = dom.parse(text.ptr, text.len, !padded).error();
    if (code == simdjson::MEMALLOC || code == simdjson::CAPACITY) {
        dom = simdjson::dom::parser();
        return SPB_SIMD_NO_MEMORY;
    }
    if (code != simdjson::SUCCESS)
        return code == simdjson::DEPTH_ERROR ? SPB_SIMD_TOO_DEEP : SPB_SIMD_REFUSED;
    tape_reader(dom.doc, arena).read(dom.doc.tape.get() + 1, *value);
    return arena->failed ? SPB_SIMD_NO_MEMORY : SPB_SIMD_OK;
}
