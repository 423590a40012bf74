/* Finding sensitive data in text. docs/privacy.md says what each kind matches. */
#ifndef SPB_POLICY_SECRETS_H
#define SPB_POLICY_SECRETS_H

#include "base/str.h"

#define SPB_SECRET_NAMES "email|card|iban|ssn|phone|url_password|bearer|jwt|private_key|api_key|secret|custom"
#define SPB_REDACTED "[REDACTED:"

typedef enum spb_secret {
    SPB_EMAIL,
    SPB_CARD,
    SPB_IBAN,
    SPB_SSN,
    SPB_PHONE,
    SPB_URL_PASSWORD,
    SPB_BEARER,
    SPB_JWT,
    SPB_PRIVATE_KEY,
    SPB_API_KEY,
    SPB_NAMED_SECRET, /* The value of a key such as password. */
    SPB_CUSTOM,
    SPB_SECRET_COUNT,
    SPB_SUSPECT /* A key whose value, if the text is JSON, can be judged only once it is parsed. */
} spb_secret;

spb_str spb_secret_name(spb_secret kind);

typedef struct spb_hit {
    size_t start, end;
    spb_secret kind;
} spb_hit;

/* One pass over the text looks for the cheap anchors of every kind at once; only those are examined. */
typedef struct spb_scanner {
    uint64_t steps[256]; /* For each byte, the anchor positions that accept it. */
    uint64_t firsts, lasts;
    uint32_t kinds; /* A bit for each kind that is looked for. */
} spb_scanner;

void spb_scanner_init(spb_scanner *scanner, uint32_t kinds);

/* The next hit that lies wholly at or after `from`. */
bool spb_scan(const spb_scanner *scanner, spb_str text, size_t from, spb_hit *hit);

/* Whether a key's name says that its value is a credential. */
bool spb_is_secret_key(spb_str key);

#endif
