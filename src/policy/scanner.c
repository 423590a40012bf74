/* The anchors run as one shift-and automaton: each position of each anchor is a bit of a word. */
#include "base/utf8.h"
#include "policy/matchers.h"

/* d: a digit; s, D: a digit, or a gap's first and second byte; g: a blank or dash; U: a capital; p: a digit
 * or '('; k: the end of a key; =: one of :=>; t: a token's character; 1, 2, 3: that letter of a token's
 * prefix. Anything after a backslash stands for itself, in either case. */
static const struct anchor {
    const char *positions;
    spb_matcher *match;
} anchors[] = {
    {"\\@", spb_match_email},
    {"\\%\\4\\0", spb_match_email},
    {"ddddsD", spb_match_card},
    {"UUdd", spb_match_iban},
    {"dddgddg", spb_match_ssn},
    {"\\+p", spb_match_phone},
    {"\\:\\/\\/", spb_match_url_password},
    {"\\b\\e\\a\\r\\e\\r\\ ", spb_match_bearer},
    {"123ttttttttt", spb_match_token},
    {"\\-\\-\\b\\e\\g", spb_match_private_key},
    {"k=", spb_match_assignment},
};

spb_str spb_secret_name(spb_secret kind) {
    spb_str rest = SPB_STR(SPB_SECRET_NAMES), name = spb_str_split(&rest, '|');
    for (int i = 0; i < (int)kind; i++)
        name = spb_str_split(&rest, '|');
    return name;
}

static bool accepts(const char *position, char c) {
    switch (*position) {
    case '\\':
        return spb_lower(c) == position[1];
    case 'd':
        return spb_is_digit(c);
    case 's':
        return spb_is_digit(c) || spb_is_one_of(c, " -\xC2\xE2");
    case 'D':
        return spb_is_digit(c) || spb_is_one_of(c, "\xA0\x80");
    case 'g':
        return c == ' ' || c == '-';
    case 'U':
        return spb_is_upper(c);
    case 'p':
        return spb_is_digit(c) || c == '(';
    case 'k':
        return spb_is_alpha(c) || spb_is_one_of(c, "\"' \t*`");
    case '=':
        return spb_is_one_of(c, ":=>");
    case 't':
        return spb_is_alnum(c) || spb_is_one_of(c, "_-.");
    default:
        return false;
    }
}

static void add_position(spb_scanner *scanner, const char *position, uint64_t bit) {
    if (spb_is_digit(*position)) {
        for (size_t i = 0; spb_token_prefix(i).len; i++)
            scanner->steps[(unsigned char)spb_token_prefix(i).ptr[*position - '1']] |= bit;
        return;
    }
    for (int c = 1; c < 256; c++)
        scanner->steps[c] |= accepts(position, (char)c) ? bit : 0;
}

void spb_scanner_init(spb_scanner *scanner, uint32_t kinds) {
    *scanner = (spb_scanner){.kinds = kinds};
    uint64_t bit = 1;
    for (size_t i = 0; i < SPB_COUNT(anchors); i++) {
        scanner->firsts |= bit;
        for (const char *position = anchors[i].positions; *position;
             position += *position == '\\' ? 2 : 1, bit <<= 1)
            add_position(scanner, position, bit);
        scanner->lasts |= bit >> 1;
    }
}

/* Examines each anchor whose last position is in `ended`, and which ends just before `end`. */
static bool examine(const spb_scanner *scanner, spb_str text, size_t end, uint64_t ended, spb_hit *hit) {
    for (; ended; ended &= ended - 1) {
        int last = __builtin_ctzll(ended);
        uint64_t firsts_so_far = scanner->firsts & (UINT64_MAX >> (63 - last));
        size_t length = (size_t)(last - (63 - __builtin_clzll(firsts_so_far))) + 1;
        if (anchors[__builtin_popcountll(firsts_so_far) - 1].match(text, end - length, hit) &&
            (scanner->kinds >> hit->kind & 1))
            return true;
    }
    return false;
}

/* Matchers count bytes and stop at their own limits, which may be inside a character. */
static bool place_hit(spb_str text, size_t offset, spb_hit *hit) {
    while (hit->start > 0 && spb_utf8_continues(text.ptr[hit->start]))
        hit->start--;
    while (spb_utf8_continues(spb_char_at(text, hit->end)))
        hit->end++;
    return spb_found(hit, offset + hit->start, offset + hit->end, hit->kind);
}

bool spb_scan(const spb_scanner *scanner, spb_str text, size_t from, spb_hit *hit) {
    const uint64_t firsts = scanner->firsts, lasts = scanner->lasts;
    uint64_t state = 0;
    text = spb_str_from(text, from); /* Matchers look back, and must not see into an earlier hit. */
    for (size_t at = 0; at < text.len; at++) {
        /* No last position is set here, so the sum never carries. */
        state = (state * 2 + firsts) & scanner->steps[(unsigned char)text.ptr[at]];
        if (__builtin_expect((state & lasts) != 0, 0)) {
            if (examine(scanner, text, at + 1, state & lasts, hit))
                return place_hit(text, from, hit);
            state &= ~lasts;
        }
    }
    return false;
}
