#include "base/overlap.h"

/* Any shared run holds a whole word at one of these steps through the long text. */
enum {
    WORD = 8,
    STEP = SPB_OVERLAP_BYTES - WORD + 1
};

static uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static unsigned filter_bit(uint64_t word) {
    return (unsigned)((word * 0x9E3779B97F4A7C15U) >> 53);
}

static void index_words(spb_overlap *overlap) {
    memset(overlap->filter, 0, sizeof overlap->filter);
    for (size_t i = 0; i + WORD <= overlap->text.len; i++) {
        unsigned bit = filter_bit(word_at(overlap->text.ptr + i));
        overlap->filter[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    overlap->indexed = true;
}

static bool shared_around(spb_str a, size_t in_a, spb_str b, size_t in_b) {
    size_t before = 0, after = WORD;
    while (before < SPB_OVERLAP_BYTES && before < in_a && before < in_b &&
           a.ptr[in_a - before - 1] == b.ptr[in_b - before - 1])
        before++;
    while (after < SPB_OVERLAP_BYTES && in_a + after < a.len && in_b + after < b.len &&
           a.ptr[in_a + after] == b.ptr[in_b + after])
        after++;
    return before + after >= SPB_OVERLAP_BYTES;
}

bool spb_overlap_found(spb_overlap *overlap, spb_str long_text) {
    spb_str text = overlap->text;
    if (text.len < SPB_OVERLAP_BYTES || long_text.len < SPB_OVERLAP_BYTES)
        return false;
    if (!overlap->indexed)
        index_words(overlap);
    for (size_t at = 0; at + WORD <= long_text.len; at += STEP) {
        uint64_t word = word_at(long_text.ptr + at);
        unsigned bit = filter_bit(word);
        if (!(overlap->filter[bit / 64] >> bit % 64 & 1))
            continue;
        for (size_t i = 0; i + WORD <= text.len; i++)
            if (word_at(text.ptr + i) == word && shared_around(text, i, long_text, at))
                return true;
    }
    return false;
}
