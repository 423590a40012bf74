/* Borrowed text: a pointer and a length, never assumed to end in NUL. */
#ifndef SPB_BASE_STR_H
#define SPB_BASE_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct spb_str {
    const char *ptr; /* May be NULL when len is 0. */
    size_t len;
} spb_str;

/* For the few small functions that run for each key or value, where a call costs more than the body. */
#ifdef __OPTIMIZE__
#define SPB_HOT static inline __attribute__((always_inline))
#else
#define SPB_HOT static inline
#endif

#define SPB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SPB_STR_INIT(literal) \
    { "" literal, sizeof(literal) - 1 }
#define SPB_STR(literal) ((spb_str)SPB_STR_INIT(literal))
/* The two arguments of printf's "%.*s". */
#define SPB_PRINT(text) (int)(text).len, (text).len ? (text).ptr : ""

static inline spb_str spb_cstr(const char *text) {
    return (spb_str){text, text ? strlen(text) : 0};
}

static inline bool spb_is_digit(int c) {
    return c >= '0' && c <= '9';
}

static inline bool spb_is_upper(int c) {
    return c >= 'A' && c <= 'Z';
}

static inline bool spb_is_alpha(int c) {
    return spb_is_upper(c) || (c >= 'a' && c <= 'z');
}

static inline bool spb_is_alnum(int c) {
    return spb_is_alpha(c) || spb_is_digit(c);
}

static inline bool spb_is_space(int c) {
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

static inline char spb_lower(char c) {
    return (char)(spb_is_upper(c) ? c + ('a' - 'A') : c);
}

/* Whether c is one of the characters of set; NUL never is. */
static inline bool spb_is_one_of(char c, const char *set) {
    return c != '\0' && strchr(set, c) != NULL;
}

/* A word from each end settles short text without a call. */
SPB_HOT bool spb_str_eq(spb_str a, spb_str b) {
    size_t len = a.len;
    if (len != b.len)
        return false;
    if (len < 4)
        return !len ||
               (a.ptr[0] == b.ptr[0] && a.ptr[len / 2] == b.ptr[len / 2] && a.ptr[len - 1] == b.ptr[len - 1]);
    if (len < 8)
        return memcmp(a.ptr, b.ptr, 4) == 0 && memcmp(a.ptr + len - 4, b.ptr + len - 4, 4) == 0;
    return memcmp(a.ptr, b.ptr, 8) == 0 && memcmp(a.ptr + len - 8, b.ptr + len - 8, 8) == 0 &&
           (len <= 16 || memcmp(a.ptr + 8, b.ptr + 8, len - 16) == 0);
}

static inline bool spb_str_starts(spb_str text, spb_str prefix) {
    return text.len >= prefix.len && spb_str_eq((spb_str){text.ptr, prefix.len}, prefix);
}

/* The text after its first `skip` bytes, of which it must have as many. */
static inline spb_str spb_str_from(spb_str text, size_t skip) {
    return skip ? (spb_str){text.ptr + skip, text.len - skip} : text;
}

static inline spb_str spb_str_head(spb_str text, size_t most) {
    return (spb_str){text.ptr, text.len < most ? text.len : most};
}

static inline bool spb_str_ends(spb_str text, spb_str suffix) {
    return text.len >= suffix.len && spb_str_eq(spb_str_from(text, text.len - suffix.len), suffix);
}

/* Removes prefix from text if it is there. */
static inline bool spb_str_strip(spb_str *text, spb_str prefix) {
    if (!spb_str_starts(*text, prefix))
        return false;
    *text = spb_str_from(*text, prefix.len);
    return true;
}

SPB_HOT spb_str spb_str_trim(spb_str text) {
    while (text.len && spb_is_space(text.ptr[0]))
        text = spb_str_from(text, 1);
    while (text.len && spb_is_space(text.ptr[text.len - 1]))
        text.len--;
    return text;
}

/* Copies text and gives the end of the copy. Most text here is a key or a word, for which two overlapping
 * moves beat a call. */
SPB_HOT char *spb_put(char *at, spb_str text) {
    size_t len = text.len;
    if (len > 32) {
        memcpy(at, text.ptr, len);
    } else if (len >= 16) {
        memcpy(at, text.ptr, 16);
        memcpy(at + len - 16, text.ptr + len - 16, 16);
    } else if (len >= 8) {
        memcpy(at, text.ptr, 8);
        memcpy(at + len - 8, text.ptr + len - 8, 8);
    } else if (len >= 4) {
        memcpy(at, text.ptr, 4);
        memcpy(at + len - 4, text.ptr + len - 4, 4);
    } else if (len) {
        at[0] = text.ptr[0];
        at[len / 2] = text.ptr[len / 2];
        at[len - 1] = text.ptr[len - 1];
    }
    return at + len;
}

/* Comparisons that ignore ASCII case. */
static inline bool spb_str_ieq(spb_str a, spb_str b) {
    if (a.len != b.len)
        return false;
    for (size_t i = 0; i < a.len; i++)
        if (a.ptr[i] != b.ptr[i] && spb_lower(a.ptr[i]) != spb_lower(b.ptr[i]))
            return false;
    return true;
}

static inline bool spb_str_istarts(spb_str text, spb_str prefix) {
    return spb_str_ieq(spb_str_head(text, prefix.len), prefix);
}

bool spb_str_iends(spb_str text, spb_str suffix);
bool spb_str_icontains(spb_str text, spb_str part);

/* The position of word in a list such as "a|b|c", whatever its case, or -1. */
int spb_word_index(spb_str word, const char *words);

static inline bool spb_word_in(spb_str word, const char *words) {
    return spb_word_index(word, words) >= 0;
}

/* Whether two field names differ only in case and in '_', '-' and ' ', as traceId and trace_id do. */
bool spb_same_name(spb_str a, spb_str b);

/* Takes the last word off a key. Words end at punctuation and at camelCase humps. */
spb_str spb_pop_word(spb_str *key);

/* Takes the text before the first separator off rest. Without a separator that is all of it. */
spb_str spb_str_split(spb_str *rest, char separator);

/* '*' matches any run of bytes and '?' one byte. */
bool spb_glob_match(spb_str glob, spb_str text);

#endif
