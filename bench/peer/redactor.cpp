#include "redactor.h"

#include <stdexcept>

namespace {

// Written for speed: bytes rather than UTF, possessive runs, and one look-behind so that only the start of a
// word is tried. Each mark names its kind.
constexpr std::string_view patterns = R"re((?x) (?<![A-Za-z0-9]) (?:
    [A-Za-z0-9._%+-]{1,64}+ @ [A-Za-z0-9-]++ (?:\.[A-Za-z0-9-]++)++ (*:email)
  | \d{3}-\d\d-\d{4} \b (*:ssn)
  | [2-6] (?:[ -]?\d){12,18} \b (*:card)
  | [A-Z]{2}\d\d (?:[ ]?[A-Z0-9]){11,30} \b (*:iban)
  | \+[1-9] (?:[ .()-]{0,2}\d){7,14} \b (*:phone)
  | //[^\s:/@]*+: \K [^\s/@]++ (?=@) (*:url_password)
  | [Bb]earer[ ]++ \K [A-Za-z0-9._~+/-]{16,}+ =*+ (*:bearer)
  | eyJ[\w-]{8,}+ \. [\w-]{8,}+ \. [\w-]*+ (*:jwt)
  | -----BEGIN[A-Z ]*PRIVATE[ ]KEY----- (?s:.*?) (?:-----END[A-Z ]*+-----|\z) (*:private_key)
  | (?: sk-[\w-]{20,}+ | A[KS]IA[A-Z0-9]{16} | AIza[\w-]{35} | gh[pousr]_\w{36,}+ | hf_\w{30,}+
      | gsk_\w{40,}+ | xox[abprs]-[\w-]{10,}+ | [sr]k_live_\w{20,}+ ) (*:api_key)
))re";

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool passes_luhn(std::string_view number) {
    int sum = 0, position = 0;
    for (auto c = number.rbegin(); c != number.rend(); ++c) {
        if (!is_digit(*c))
            continue;
        int value = (*c - '0') << (position++ & 1);
        sum += value > 9 ? value - 9 : value;
    }
    return sum % 10 == 0;
}

bool passes_mod97(std::string_view iban) {
    int remainder = 0;
    for (std::string_view part : {iban.substr(4), iban.substr(0, 4)})
        for (char c : part)
            if (c != ' ')
                remainder =
                    (is_digit(c) ? remainder * 10 + (c - '0') : remainder * 100 + (c - 'A' + 10)) % 97;
    return remainder == 1;
}

} // namespace

Redactor::Redactor() {
    int error;
    PCRE2_SIZE offset;
    code_ = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(patterns.data()), patterns.size(), 0, &error, &offset,
                          nullptr);
    if (!code_ || pcre2_jit_compile(code_, PCRE2_JIT_COMPLETE) != 0)
        throw std::runtime_error("PCRE2 cannot compile the patterns to machine code");
    match_ = pcre2_match_data_create_from_pattern(code_, nullptr);
}

Redactor::~Redactor() {
    pcre2_match_data_free(match_);
    pcre2_code_free(code_);
}

std::string_view Redactor::operator()(std::string_view text) {
    constexpr size_t shortest_hit = 5;
    if (text.size() < shortest_hit)
        return text;
    redacted_.clear();
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(match_);
    auto subject = reinterpret_cast<PCRE2_SPTR>(text.data());
    size_t copied = 0;
    for (size_t from = 0; pcre2_jit_match(code_, subject, text.size(), from, 0, match_, nullptr) > 0;
         from = bounds[1]) {
        std::string_view kind = reinterpret_cast<const char *>(pcre2_get_mark(match_));
        std::string_view hit = text.substr(bounds[0], bounds[1] - bounds[0]);
        if ((kind == "card" && !passes_luhn(hit)) || (kind == "iban" && !passes_mod97(hit)))
            continue;
        redacted_.append(text, copied, bounds[0] - copied).append("[REDACTED:").append(kind).append("]");
        copied = bounds[1];
    }
    return copied ? std::string_view(redacted_.append(text, copied)) : text;
}
