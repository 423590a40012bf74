#include "base/str.h"

bool spb_str_iends(spb_str text, spb_str suffix) {
    return text.len >= suffix.len && spb_str_ieq(spb_str_from(text, text.len - suffix.len), suffix);
}

bool spb_str_icontains(spb_str text, spb_str part) {
    for (size_t i = 0; i + part.len <= text.len; i++)
        if (spb_str_istarts(spb_str_from(text, i), part))
            return true;
    return false;
}

int spb_word_index(spb_str word, const char *words) {
    for (int index = 0; *words; index++) {
        size_t same = 0;
        while (same < word.len && words[same] && words[same] != '|' &&
               spb_lower(word.ptr[same]) == spb_lower(words[same]))
            same++;
        words += same;
        if (same == word.len && (*words == '|' || *words == '\0'))
            return index;
        while (*words && *words++ != '|') {
        }
    }
    return -1;
}

static size_t skip_separators(spb_str name, size_t at) {
    while (at < name.len && (name.ptr[at] == '_' || name.ptr[at] == '-' || name.ptr[at] == ' '))
        at++;
    return at;
}

bool spb_same_name(spb_str a, spb_str b) {
    /* A leading '_' counts: _id and id are different fields. */
    if (!a.len || !b.len || spb_lower(a.ptr[0]) != spb_lower(b.ptr[0]))
        return false;
    for (size_t i = 1, k = 1;; i++, k++) {
        i = skip_separators(a, i);
        k = skip_separators(b, k);
        if (i == a.len || k == b.len)
            return i == a.len && k == b.len;
        if (spb_lower(a.ptr[i]) != spb_lower(b.ptr[k]))
            return false;
    }
}

spb_str spb_pop_word(spb_str *key) {
    size_t end = key->len;
    while (end && !spb_is_alnum(key->ptr[end - 1]))
        end--;
    size_t start = end;
    while (start && spb_is_alnum(key->ptr[start - 1])) {
        start--;
        if (start && spb_is_upper(key->ptr[start]) && !spb_is_upper(key->ptr[start - 1]))
            break;
    }
    key->len = start;
    return spb_str_from((spb_str){key->ptr, end}, start);
}

spb_str spb_str_split(spb_str *rest, char separator) {
    const char *found = rest->len ? memchr(rest->ptr, separator, rest->len) : NULL;
    spb_str head = {rest->ptr, found ? (size_t)(found - rest->ptr) : rest->len};
    *rest = spb_str_from(*rest, head.len + (found != NULL));
    return head;
}

bool spb_glob_match(spb_str glob, spb_str text) {
    size_t at = 0, after_star = 0, star_matched_to = 0;
    for (size_t i = 0; i < text.len;) {
        if (at < glob.len && glob.ptr[at] == '*') {
            after_star = ++at;
            star_matched_to = i;
        } else if (at < glob.len && (glob.ptr[at] == '?' || glob.ptr[at] == text.ptr[i])) {
            at++;
            i++;
        } else if (after_star) {
            at = after_star;
            i = ++star_matched_to;
        } else {
            return false;
        }
    }
    while (at < glob.len && glob.ptr[at] == '*')
        at++;
    return at == glob.len;
}
