/* Matchers for passwords, keys and tokens. */
#include "policy/matchers.h"

static const spb_str token_prefixes[] = {
    SPB_STR_INIT("eyJ"), /* A JWT; the others are API keys. */
    SPB_STR_INIT("sk-"),    SPB_STR_INIT("sk_"),     SPB_STR_INIT("rk_live_"),    SPB_STR_INIT("whsec_"),
    SPB_STR_INIT("AKIA"),   SPB_STR_INIT("ASIA"),    SPB_STR_INIT("ABSK"),        SPB_STR_INIT("AIza"),
    SPB_STR_INIT("ya29."),  SPB_STR_INIT("GOCSPX-"), SPB_STR_INIT("ghp_"),        SPB_STR_INIT("gho_"),
    SPB_STR_INIT("ghu_"),   SPB_STR_INIT("ghs_"),    SPB_STR_INIT("ghr_"),        SPB_STR_INIT("glpat-"),
    SPB_STR_INIT("glc_"),   SPB_STR_INIT("xoxb-"),   SPB_STR_INIT("github_pat_"), SPB_STR_INIT("xoxp-"),
    SPB_STR_INIT("xoxa-"),  SPB_STR_INIT("xapp-"),   SPB_STR_INIT("hf_"),         SPB_STR_INIT("gsk_"),
    SPB_STR_INIT("xai-"),   SPB_STR_INIT("pplx-"),   SPB_STR_INIT("r8_"),         SPB_STR_INIT("lsv2_"),
    SPB_STR_INIT("nvapi-"), SPB_STR_INIT("tvly-"),   SPB_STR_INIT("pcsk_"),       SPB_STR_INIT("npm_"),
    SPB_STR_INIT("pypi-"),  SPB_STR_INIT("dop_v1_"), SPB_STR_INIT("SG."),
};

spb_str spb_token_prefix(size_t index) {
    return index < SPB_COUNT(token_prefixes) ? token_prefixes[index] : SPB_STR("");
}

static bool is_token_char(int c) {
    return spb_is_alnum(c) || c == '_' || c == '-';
}

static bool is_bearer_char(int c) {
    return is_token_char(c) || spb_is_one_of((char)c, ".~+/=%");
}

static spb_str between(spb_str text, size_t start, size_t end) {
    return (spb_str){text.ptr + start, end - start};
}

static bool is_redacted(spb_str text, size_t at) {
    return spb_str_starts(spb_str_from(text, at), SPB_STR(SPB_REDACTED));
}

static bool match_jwt(spb_str text, size_t at, spb_hit *hit) {
    size_t end = spb_skip_while(spb_str_head(text, at + 4096), at, is_token_char), parts = 1;
    for (; parts < 5 && spb_char_at(text, end) == '.' && is_token_char(spb_char_at(text, end + 1)); parts++)
        end = spb_skip_while(text, end + 1, is_token_char);
    return parts >= 2 && spb_found(hit, at, end, SPB_JWT);
}

/* Keys are random, which identifiers such as sk-learn-style-estimators are not. */
static bool looks_random(spb_str tail) {
    size_t run = 0, digits = 0;
    for (size_t i = 0; i < tail.len && run < 16; i++) {
        run = spb_is_alnum(tail.ptr[i]) ? run + 1 : 0;
        digits += spb_is_digit(tail.ptr[i]) || spb_is_upper(tail.ptr[i]);
    }
    return run >= 16 || (tail.len >= 16 && digits >= 6);
}

bool spb_match_token(spb_str text, size_t at, spb_hit *hit) {
    size_t index = 0;
    if (!spb_starts_word(text, at))
        return false;
    while (index < SPB_COUNT(token_prefixes) &&
           !spb_str_starts(spb_str_from(text, at), token_prefixes[index]))
        index++;
    if (index == SPB_COUNT(token_prefixes))
        return false;
    if (index == 0)
        return match_jwt(text, at, hit);
    size_t tail = at + token_prefixes[index].len;
    if (!looks_random(
            between(text, tail, spb_skip_while(spb_str_head(text, tail + 128), tail, is_token_char))))
        return false;
    size_t end = spb_skip_while(text, tail, is_token_char);
    while (text.ptr[tail - 1] == '.' && spb_char_at(text, end) == '.' &&
           is_token_char(spb_char_at(text, end + 1)))
        end = spb_skip_while(text, end + 1, is_token_char);
    return spb_found(hit, at, end, SPB_API_KEY);
}

/* A word of prose: letters and dashes, with no capital past the first. */
static bool is_plain_word(spb_str word) {
    for (size_t i = 0; i < word.len; i++)
        if ((!spb_is_alpha(word.ptr[i]) && word.ptr[i] != '-') || (i && spb_is_upper(word.ptr[i])))
            return false;
    return word.len < 20;
}

bool spb_match_bearer(spb_str text, size_t at, spb_hit *hit) {
    size_t start = at + sizeof "bearer", end = spb_skip_while(text, start, is_bearer_char);
    while (end > start && text.ptr[end - 1] == '.')
        end--;
    return end - start >= 6 && spb_starts_word(text, at) && !is_plain_word(between(text, start, end)) &&
           spb_found(hit, start, end, SPB_BEARER);
}

bool spb_match_url_password(spb_str text, size_t at, spb_hit *hit) {
    size_t colon = 0, last_at_sign = 0;
    for (size_t i = at + 3;
         i < text.len && i < at + 512 && !spb_is_space(text.ptr[i]) && !spb_is_one_of(text.ptr[i], "/\"\\<>");
         i++) {
        if (text.ptr[i] == ':' && !colon)
            colon = i;
        else if (text.ptr[i] == '@')
            last_at_sign = i;
        else if (last_at_sign
                     ? spb_is_one_of(text.ptr[i], "?,'")
                     : text.ptr[i] == '?' && colon && spb_skip_while(text, colon + 1, spb_is_digit) == i)
            break; /* The host has ended, or its port. */
    }
    return colon && last_at_sign > colon + 1 && !is_redacted(text, colon + 1) && !is_redacted(text, at + 3) &&
           spb_found(hit, colon + 1, last_at_sign, SPB_URL_PASSWORD);
}

static bool is_pem_char(int c) {
    return spb_is_alnum(c) || spb_is_space(c) || spb_is_one_of((char)c, "+/=\\:,");
}

bool spb_match_private_key(spb_str text, size_t at, spb_hit *hit) {
    spb_str header = spb_str_head(spb_str_from(text, at + 2), 48);
    if (!spb_str_starts(header, SPB_STR("BEGIN ")) ||
        !spb_str_icontains(spb_str_split(&header, '-'), SPB_STR("PRIVATE KEY")))
        return false;
    size_t start = at, end = (size_t)(header.ptr - text.ptr);
    while (at - start < 3 && spb_char_at(text, start - 1) == '-')
        start--;
    /* Quoting or line numbers may stand between the lines, so go straight to the footer if it is next. */
    while (spb_char_at(text, end) == '-')
        end++;
    spb_str body = spb_str_head(spb_str_from(text, end), 16384);
    const char *dashes = memmem(body.ptr, body.len, "--", 2);
    if (dashes &&
        spb_str_icontains(spb_str_head(spb_str_from(text, (size_t)(dashes - text.ptr)), 9), SPB_STR("-END ")))
        end = (size_t)(dashes - text.ptr);
    /* Up to the footer's closing dashes. A key that was cut short has no footer. */
    bool in_footer = false;
    for (; end < text.len && (is_pem_char(text.ptr[end]) || text.ptr[end] == '-'); end++) {
        if (text.ptr[end] == '\\' && spb_char_at(text, end + 1) == '"')
            break;
        if (in_footer && text.ptr[end - 1] == '-' && text.ptr[end] != '-')
            break;
        if (spb_str_starts(spb_str_from(text, end), SPB_STR("-END "))) {
            in_footer = true;
            end += 4;
        }
    }
    return spb_found(hit, start, end, SPB_PRIVATE_KEY);
}

typedef enum key_strength {
    NOT_SECRET,
    MAYBE_SECRET,
    SECRET
} key_strength;

static key_strength strength_of(spb_str key) {
    /* Most keys fail on their last letters alone. */
    static const char endings[][4] = {"ord", "swd", "pwd", "ase", "key", "ken", "ret", "ion",
                                      "kie", "ies", "ial", "als", "uth", "ass", "eys"};
    if (key.len < 3)
        return NOT_SECRET;
    char ending[4] = {spb_lower(key.ptr[key.len - 3]), spb_lower(key.ptr[key.len - 2]),
                      spb_lower(key.ptr[key.len - 1])};
    size_t index = 0;
    while (index < SPB_COUNT(endings) && memcmp(ending, endings[index], sizeof ending) != 0)
        index++;
    if (index == SPB_COUNT(endings))
        return NOT_SECRET;

    spb_str last = spb_pop_word(&key), previous = spb_pop_word(&key);
    if (spb_str_iends(last, SPB_STR("password")) || spb_str_iends(last, SPB_STR("apikey")) ||
        spb_word_in(last, "passwd|passphrase|authorization|secretkey|privatekey|accesstoken|authtoken"))
        return SECRET;
    if (spb_word_in(last, "pass"))
        return spb_word_in(previous, "db|mysql|pg|postgres|redis|smtp|mail|ftp|admin|user") ? SECRET
                                                                                            : NOT_SECRET;
    if (spb_word_in(last, "key|keys"))
        return spb_word_in(previous,
                           "api|secret|private|access|account|subscription|license|signing|encryption|master|"
                           "auth|admin|openai|anthropic|azure|gemini|stripe")
                   ? SECRET
                   : NOT_SECRET;
    if (spb_word_in(last, "token") &&
        spb_word_in(previous,
                    "first|last|new|next|per|eos|bos|pad|stop|input|output|prompt|completion|max|page"))
        return NOT_SECRET;
    if (spb_word_in(last, "token|secret|cookie|cookies|credential|credentials"))
        return previous.len ? SECRET : MAYBE_SECRET;
    return spb_word_in(last, "pwd|auth") ? MAYBE_SECRET : NOT_SECRET;
}

bool spb_is_secret_key(spb_str key) {
    return strength_of(key) != NOT_SECRET;
}

static size_t quoted_value_end(spb_str text, size_t start, char quote, bool quote_is_escaped) {
    size_t end = start;
    while (end < text.len && text.ptr[end] != quote && text.ptr[end] != '\n' && text.ptr[end] != '"') {
        if (text.ptr[end] == '\\' &&
            (quote_is_escaped ? spb_char_at(text, end + 1) == quote : end + 1 == text.len))
            break;
        end += text.ptr[end] == '\\' && end + 1 < text.len ? 2 : 1;
    }
    return end;
}

static bool is_bare_value_char(int c) {
    return !spb_is_space(c) && !spb_is_one_of((char)c, "\"'\\&,;)}]`");
}

static bool is_name_char(int c) {
    return spb_is_alpha(c) || c == '_' || c == '.';
}

/* A variable, as in  api_key=api_key,  or a call or a type, as in  password = input(). */
static bool is_source_code(spb_str text, size_t start, size_t end, spb_str key) {
    spb_str value = between(text, start, end);
    size_t name_end = spb_skip_while(spb_str_head(text, end), start, is_name_char);
    if (name_end < end)
        return text.ptr[start - 1] == ' ' && spb_is_one_of(text.ptr[name_end], "([") &&
               spb_is_one_of(spb_char_at(text, end), ")]\"'");
    return spb_is_secret_key(value) && (spb_str_iends(key, value) || memchr(value.ptr, '_', value.len) ||
                                        memchr(value.ptr, '.', value.len));
}

/* Whether what follows "password:" is prose or a placeholder rather than a password. */
static bool is_no_secret(spb_str text, size_t start, size_t end, key_strength strength, bool assigned) {
    spb_str value = between(text, start, end);
    if (spb_is_one_of(value.ptr[0], "<{[(=") || spb_str_starts(value, SPB_STR("**")) ||
        spb_str_starts(value, SPB_STR("${")) || spb_str_starts(value, SPB_STR("os.")) ||
        spb_str_starts(value, SPB_STR("process.env")) ||
        spb_word_in(value, "null|none|nil|true|false|str|string|required|optional|undefined"))
        return true;
    if (spb_is_one_of(value.ptr[value.len - 1], ".!?"))
        value.len--;
    if (strength == MAYBE_SECRET)
        return value.len < 8 || is_plain_word(value) || value.ptr[0] == '/';
    return !assigned && is_plain_word(value) && spb_char_at(text, end) == ' ' &&
           spb_is_alpha(spb_char_at(text, end + 1));
}

/* The key before the separator, as in  password=  and  "api_key" :  and  **API key**:  */
static spb_str key_before(spb_str text, size_t separator) {
    size_t end = separator;
    while (separator - end < 32 && spb_is_one_of(spb_char_at(text, end - 1), " \t\"'\\*`"))
        end--;
    size_t start = end;
    while (end - start < 32 && is_token_char(spb_char_at(text, start - 1)))
        start--;
    if (spb_str_ends(spb_str_head(text, start), SPB_STR(SPB_REDACTED)))
        return SPB_STR("");
    start += start < end && spb_char_at(text, start - 1) == '\\';
    if (end - start == 3 && spb_str_iends(spb_str_head(text, end), SPB_STR("api key")))
        start -= 4;
    return between(text, start, end);
}

static bool is_blank(int c) {
    return c == ' ' || c == '\t';
}

/* Past what stands between a separator and its value, up to the opening quote if there is one. */
static size_t value_start(spb_str text, size_t separator) {
    static const spb_str wrappers[] = {SPB_STR_INIT("["), SPB_STR_INIT("b"), SPB_STR_INIT("SecretStr(")};
    spb_str rest = spb_str_from(text, separator);
    size_t start =
        separator + (spb_str_starts(rest, SPB_STR(":** "))                                        ? 3
                     : spb_str_starts(rest, SPB_STR("=>")) || spb_str_starts(rest, SPB_STR(":=")) ? 2
                                                                                                  : 1);
    start = spb_skip_while(text, start, is_blank);
    for (size_t i = 0; i < SPB_COUNT(wrappers); i++)
        if (spb_str_starts(spb_str_from(text, start), wrappers[i]) &&
            spb_is_one_of(spb_char_at(text, start + wrappers[i].len), "\"'"))
            return start + wrappers[i].len;
    return start;
}

static bool is_cookie_list_char(int c) {
    return !spb_is_one_of((char)c, "\r\n\"'\\`");
}

static bool match_value(spb_str text, size_t separator, spb_str key, key_strength strength, spb_hit *hit) {
    size_t start = value_start(text, separator);
    bool escaped = spb_char_at(text, start) == '\\';
    char quote = spb_char_at(text, start + escaped);
    if (spb_is_one_of(quote, "\"'`")) {
        start += 1 + (size_t)escaped;
        size_t end = quoted_value_end(text, start, quote, escaped);
        return end > start && !is_redacted(text, start) && spb_found(hit, start, end, SPB_NAMED_SECRET);
    }
    size_t end = spb_skip_while(spb_str_head(text, start + 8192), start, is_bare_value_char);
    spb_str first = between(text, start, end);
    if (spb_char_at(text, end) == ' ' &&
        spb_word_in(first, "bearer|basic|token|apikey|api-key|key|digest|negotiate|ntlm|bot|oauth|ssws")) {
        start = end + 1;
        end = spb_skip_while(text, start, is_bare_value_char);
    }
    if (end == start || is_source_code(text, start, end, key) ||
        is_no_secret(text, start, end, strength, text.ptr[separator] == '='))
        return false;
    if (spb_str_iends(key, SPB_STR("cookie")) && memchr(first.ptr, '=', first.len))
        end = spb_skip_while(text, end, is_cookie_list_char);
    return spb_found(hit, start, end, spb_word_in(first, "bearer") ? SPB_BEARER : SPB_NAMED_SECRET);
}

static bool is_element_text_char(int c) {
    return c != '<' && c != '\n';
}

/* As in  <password>hunter2</password>  */
static bool match_element(spb_str text, size_t start, spb_hit *hit) {
    size_t end = spb_skip_while(spb_str_head(text, start + 1024), start, is_element_text_char);
    return end > start && spb_str_starts(spb_str_from(text, end), SPB_STR("</")) &&
           !is_redacted(text, start) && spb_found(hit, start, end, SPB_NAMED_SECRET);
}

bool spb_match_assignment(spb_str text, size_t at, spb_hit *hit) {
    spb_str key = key_before(text, at + 1);
    key_strength strength = strength_of(key);
    if (text.ptr[at + 1] == '>')
        return strength == SECRET && spb_char_at(text, at - key.len) == '<' &&
               match_element(text, at + 2, hit);
    if (strength != NOT_SECRET && match_value(text, at + 1, key, strength, hit))
        return true;
    return (strength != NOT_SECRET || spb_str_eq(key, SPB_STR("value"))) &&
           spb_found(hit, at, at + 1, SPB_SUSPECT);
}
