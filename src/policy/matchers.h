/* The examiners behind the scanner's anchors. Each is given where its anchor starts, and fills the hit. */
#ifndef SPB_POLICY_MATCHERS_H
#define SPB_POLICY_MATCHERS_H

#include "policy/secrets.h"

typedef bool spb_matcher(spb_str text, size_t at, spb_hit *hit);

/* personal.c */
spb_matcher spb_match_email, spb_match_card, spb_match_iban, spb_match_ssn, spb_match_phone;
/* credentials.c */
spb_matcher spb_match_url_password, spb_match_bearer, spb_match_token, spb_match_private_key,
    spb_match_assignment;

/* The prefixes that spb_match_token knows, each of three bytes or more; empty past the last. */
spb_str spb_token_prefix(size_t index);

/* NUL outside the text, on either side. */
static inline char spb_char_at(spb_str text, size_t at) {
    return (char)(at < text.len ? text.ptr[at] : '\0');
}

static inline size_t spb_skip_while(spb_str text, size_t at, bool (*belongs)(int)) {
    while (at < text.len && belongs(text.ptr[at]))
        at++;
    return at;
}

/* Whether a word starts here. The end of an escape, such as \n, %20 or a colour, is no part of the word. */
static inline bool spb_starts_word(spb_str text, size_t at) {
    return !spb_is_alnum(spb_char_at(text, at - 1)) || spb_char_at(text, at - 2) == '\\' ||
           spb_char_at(text, at - 3) == '%' ||
           (text.ptr[at - 1] == 'm' && spb_is_digit(spb_char_at(text, at - 2)) &&
            (spb_is_one_of(spb_char_at(text, at - 3), "[;") ||
             spb_is_one_of(spb_char_at(text, at - 4), "[;"))) ||
           (spb_char_at(text, at - 6) == '\\' && spb_char_at(text, at - 5) == 'u');
}

static inline bool spb_found(spb_hit *hit, size_t start, size_t end, spb_secret kind) {
    *hit = (spb_hit){start, end, kind};
    return true;
}

#endif
