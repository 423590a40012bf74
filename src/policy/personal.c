/* Matchers for personal data: addresses, cards, accounts and telephone numbers. */
#include "base/utf8.h"
#include "policy/matchers.h"

enum {
    LONGEST_LOCAL_PART = 96,
    LONGEST_DOMAIN = 255
};

/* The length of a Latin, Greek or Cyrillic letter that starts here, else 0. Wider scripts are written
 * without blanks, so taking them would swallow the sentence around an address. */
static size_t accented_letter(spb_str text, size_t at) {
    unsigned char lead = (unsigned char)spb_char_at(text, at);
    return lead >= 0xC3 && lead <= 0xD4 && spb_utf8_continues(spb_char_at(text, at + 1)) ? 2 : 0;
}

static size_t local_part_start(spb_str text, size_t at) {
    size_t start = at;
    while (at - start < LONGEST_LOCAL_PART) {
        char c = spb_char_at(text, start - 1);
        bool apostrophe = c == '\'' && spb_is_alpha(spb_char_at(text, start - 2)) && start < at;
        if (spb_is_alnum(c) || spb_is_one_of(c, "._+-%") || apostrophe)
            start--;
        else if (start >= 2 && accented_letter(text, start - 2))
            start -= 2;
        else
            break;
    }
    if (spb_char_at(text, start - 1) == '\\') /* Leave an escape whole. */
        start += text.ptr[start] == 'u' && at - start > 5
                     ? 5
                     : spb_is_one_of(text.ptr[start], "nrtbf") && at - start > 1;
    while (start < at && spb_is_one_of(text.ptr[start], ".-"))
        start++;
    return start;
}

/* The end of the last label that could be a top-level domain, or 0. */
static size_t domain_end(spb_str text, size_t start) {
    size_t end = 0, numeric_labels = 0;
    for (size_t label = start, index = 0; label - start < LONGEST_DOMAIN; index++) {
        size_t at = label;
        while (at - label < 64 && (spb_is_alnum(spb_char_at(text, at)) || spb_char_at(text, at) == '-' ||
                                   accented_letter(text, at)))
            at += accented_letter(text, at) ? 2 : 1;
        size_t letters = label;
        while (letters < at && (spb_is_alpha(text.ptr[letters]) || text.ptr[letters] & 0x80))
            letters++;
        numeric_labels +=
            index < 2 && spb_is_digit(spb_char_at(text, label)) && spb_is_digit(spb_char_at(text, at - 1));
        if (index > 0 && letters - label >= 2)
            end = spb_word_in((spb_str){text.ptr + label, letters - label},
                              "png|jpg|jpeg|gif|svg|webp|js|json|css|txt|service")
                      ? 0
                      : letters;
        if (at == label || spb_char_at(text, at) != '.')
            break;
        label = at + 1;
    }
    return numeric_labels == 2 ? 0 : end; /* As in package@1.2.0-beta.rc. */
}

bool spb_match_email(spb_str text, size_t at, spb_hit *hit) {
    size_t end = domain_end(text, at + (text.ptr[at] == '%' ? 3 : 1));
    size_t start = end ? local_part_start(text, at) : at;
    spb_str local = {text.ptr + start, at - start};
    /* A decorator on a new line of escaped source code, and a git remote. */
    bool escape_alone = local.len == 1 && spb_char_at(text, start - 1) == '\\';
    return local.len && !escape_alone && !spb_str_eq(local, SPB_STR("git")) &&
           spb_found(hit, start, end, SPB_EMAIL);
}

/* The length of a blank or dash between groups of digits, also as word processors write them, else 0. */
static size_t gap_at(spb_str text, size_t at) {
    char c = spb_char_at(text, at), next = spb_char_at(text, at + 1);
    if (c == '\xC2')
        return next == '\xA0' ? 2 : 0;
    if (c == '\xE2')
        return next == '\x80' && spb_is_one_of(spb_char_at(text, at + 2), "\x87\x89\x90\x91\x92\x93\xAF") ? 3
                                                                                                          : 0;
    return c == ' ' || c == '-';
}

/* Whether the digits from start to end stand alone, not inside a word, a decimal or a longer code. */
static bool stands_alone(spb_str text, size_t start, size_t end) {
    char before = spb_char_at(text, start - 1), after = spb_char_at(text, end);
    return spb_starts_word(text, start) && !spb_is_alnum(after) &&
           !(spb_is_one_of(before, ".-") && spb_is_digit(spb_char_at(text, start - 2))) &&
           !(spb_is_one_of(after, ".-") && spb_is_digit(spb_char_at(text, end + 1)));
}

static bool passes_luhn(const char *digits, size_t count) {
    int sum = 0;
    for (size_t i = 0; i < count; i++) {
        int digit = (digits[count - 1 - i] - '0') * (i % 2 ? 2 : 1);
        sum += digit > 9 ? digit - 9 : digit;
    }
    return sum % 10 == 0;
}

/* Whether a card network issues numbers of this length with these first four digits. */
static bool is_issued(const char *digits, size_t count) {
    static const struct {
        int from, to;
        size_t shortest, longest;
    } ranges[] = {{4000, 4999, 13, 13}, {4000, 4999, 16, 16}, {4000, 4999, 19, 19}, {5000, 5899, 16, 16},
                  {2200, 2720, 16, 16}, {3400, 3499, 15, 15}, {3700, 3799, 15, 15}, {3000, 3059, 14, 16},
                  {3600, 3699, 14, 16}, {3800, 3999, 14, 16}, {3528, 3589, 16, 19}, {6000, 6999, 16, 16},
                  {6200, 6299, 17, 19}};
    int prefix = 0;
    for (size_t i = 0; i < 4; i++)
        prefix = prefix * 10 + (digits[i] - '0');
    for (size_t i = 0; i < SPB_COUNT(ranges); i++)
        if (prefix >= ranges[i].from && prefix <= ranges[i].to && count >= ranges[i].shortest &&
            count <= ranges[i].longest)
            return true;
    return false;
}

bool spb_match_card(spb_str text, size_t at, spb_hit *hit) {
    char digits[19];
    size_t count = 0, longest = 0;
    if (!spb_starts_word(text, at))
        return false;
    /* One run of digits, or the groups of three to six in which cards are printed. */
    for (size_t group = at;;) {
        size_t end = spb_skip_while(spb_str_head(text, group + sizeof digits + 1), group, spb_is_digit),
               size = end - group;
        if (size < 3 || count + size > sizeof digits || (count && size > 6))
            break;
        memcpy(digits + count, text.ptr + group, size);
        count += size;
        if (count >= 13 && is_issued(digits, count) && passes_luhn(digits, count) &&
            stands_alone(text, at, end))
            longest = end;
        if (size > 6 || !gap_at(text, end))
            break;
        group = end + gap_at(text, end);
    }
    return longest && spb_found(hit, at, longest, SPB_CARD);
}

static size_t iban_length(const char *country) {
    static const char lengths[] = "AD24AE23AL28AT20AZ28BA20BE16BG22BH22BR29BY28CH21CR22CY28CZ24DE22DK18DO28EE"
                                  "20EG29ES24FI18FO18FR27GB22GE22"
                                  "GI23GL18GR27GT28HR21HU28IE22IL23IQ23IS26IT27JO30KW30KZ20LB28LC32LI21LT20LU"
                                  "20LV21LY25MC27MD24ME22MK19MN20"
                                  "MR27MT31MU30NL18NO15OM23PK24PL28PS29PT25QA29RO24RS22RU33SA24SC31SD18SE24SI"
                                  "19SK24SM27ST25SV28TL23TN24TR26"
                                  "UA29VA22VG24XK20";
    for (const char *row = lengths; *row; row += 4)
        if (row[0] == country[0] && row[1] == country[1])
            return (size_t)(row[2] - '0') * 10 + (size_t)(row[3] - '0');
    return 0;
}

bool spb_match_iban(spb_str text, size_t at, spb_hit *hit) {
    char account[34];
    size_t length = spb_starts_word(text, at) ? iban_length(text.ptr + at) : 0, end = at;
    for (size_t i = 0; i < length; i++, end++) {
        end += gap_at(text, end);
        account[i] = spb_char_at(text, end);
        if (!spb_is_digit(account[i]) && !spb_is_upper(account[i]))
            return false;
    }
    int remainder = 0;
    for (size_t i = 0; i < length; i++) {
        char c = account[(i + 4) % length];
        remainder = (spb_is_digit(c) ? remainder * 10 + (c - '0') : remainder * 100 + (c - 'A' + 10)) % 97;
    }
    return remainder == 1 && !spb_is_alnum(spb_char_at(text, end)) && spb_found(hit, at, end, SPB_IBAN);
}

bool spb_match_ssn(spb_str text, size_t at, spb_hit *hit) {
    const char *number = text.ptr + at;
    size_t end = at + 11;
    if (spb_skip_while(spb_str_head(text, end), at + 7, spb_is_digit) != end || number[3] != number[6] ||
        !stands_alone(text, at, end))
        return false;
    bool in_a_row_of_numbers = number[3] == ' ' && (spb_is_digit(spb_char_at(text, at - 2)) ||
                                                    spb_is_digit(spb_char_at(text, end + 1)));
    bool never_issued = memcmp(number, "000", 3) == 0 || memcmp(number, "666", 3) == 0 ||
                        memcmp(number + 4, "00", 2) == 0 || memcmp(number + 7, "0000", 4) == 0;
    return !in_a_row_of_numbers && !never_issued && spb_found(hit, at, end, SPB_SSN);
}

bool spb_match_phone(spb_str text, size_t at, spb_hit *hit) {
    size_t digits = 0, groups = 0, dots = 0, end = at + 1, first_group = 0;
    if (!spb_starts_word(text, at) || spb_char_at(text, at + 1) == '0')
        return false;
    for (;; groups++) {
        size_t start = end;
        for (int marks = 0; marks < 2; marks++)
            start += spb_is_one_of(spb_char_at(text, start), ".()/") ? 1 : gap_at(text, start);
        size_t group_end = spb_skip_while(spb_str_head(text, start + 16), start, spb_is_digit);
        bool new_sentence = start - end == 2 && text.ptr[end] == '.';
        if (group_end == start || digits + (group_end - start) > 15 || new_sentence)
            break;
        dots += text.ptr[end] == '.';
        first_group = groups ? first_group : group_end - start;
        digits += group_end - start;
        end = group_end;
    }
    bool decimal = groups == 2 && dots == 1, date = groups == 3 && digits == 8 && first_group == 4;
    bool extension = groups > 1 && spb_char_at(text, end) == 'x';
    return digits >= (groups == 1 ? 10 : 8) && !decimal && !date &&
           (extension || !spb_is_alnum(spb_char_at(text, end))) && spb_found(hit, at, end, SPB_PHONE);
}
