/* Replacing sensitive data in text and in values. Nothing is changed in place. */
#ifndef SPB_POLICY_REDACT_H
#define SPB_POLICY_REDACT_H

#include "base/list.h"
#include "policy/secrets.h"
#include "json/workspace.h"

/* Constant once opened, so threads share it. */
typedef struct spb_redaction {
    spb_scanner scanner, json_scanner; /* The second also stops at what is only suspect. */
    void **patterns;                   /* The user's, compiled by PCRE2. */
    uint32_t pattern_count;
    spb_buffer key; /* With one, a hit carries a keyed hash of what it replaces. */
} spb_redaction;

/* `disabled` lists kinds by name, or "all". `key_file` may be NULL. Close it after a failure too. */
spb_status spb_redaction_open(spb_redaction *rules, const spb_list *disabled, const spb_list *patterns,
                              const char *key_file, spb_error *error);
void spb_redaction_close(spb_redaction *rules);

/* All of a text of 8 to 48 bytes, in words that overlap at its end. */
typedef struct spb_short_text {
    uint64_t words[6], len;
} spb_short_text;

/* One thread's use of the rules. Zero it, then set `rules` and `work`. */
typedef struct spb_redactor {
    const spb_redaction *rules;
    spb_workspace *work;
    int64_t hits[SPB_SECRET_COUNT];
    size_t weight; /* Grows by spb_value_weight of each value that passes. */
    int nesting;   /* How many strings of JSON are open. */
    void *match_data, *match_context;
    spb_short_text clean[256];
} spb_redactor;

void spb_redactor_free(spb_redactor *redactor);

/* The text itself if it has no hit, else a copy on the arena. Text that is JSON stays JSON. */
spb_str spb_redact_text(spb_redactor *redactor, spb_str text);

typedef enum spb_sensitivity {
    SPB_SCAN_TEXT, /* Strings and map keys, at any depth. */
    SPB_SCAN_ALL,  /* Integers too, which may be card numbers. */
    SPB_MASK_WHOLE /* Its key names a credential. */
} spb_sensitivity;

/* Gives whether the value changed. It also turns containers that lie too deep for protobuf decoders
 * into JSON text. */
bool spb_redact_value(spb_redactor *redactor, spb_value *value, spb_sensitivity sensitivity);

/* How a member of a map is treated, given how the map is. */
spb_sensitivity spb_member_sensitivity(const spb_redactor *redactor, const spb_value *map,
                                       const spb_member *member, spb_sensitivity inherited);

/* Roughly, and not less than, the bytes that a value takes in a request. */
size_t spb_value_weight(const spb_value *value);

#endif
