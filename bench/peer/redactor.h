// Pattern redaction through one JIT-compiled PCRE2 alternation.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <string>
#include <string_view>

class Redactor {
  public:
    Redactor();
    Redactor(const Redactor &) = delete;
    ~Redactor();

    // Returns `text` itself if it is clean, else a copy that lasts until the next call.
    std::string_view operator()(std::string_view text);

  private:
    pcre2_code *code_;
    pcre2_match_data *match_;
    std::string redacted_;
};
