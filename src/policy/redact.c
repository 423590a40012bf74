#include "policy/redact.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <openssl/hmac.h>
#include <pcre2.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/number.h"
#include "base/table.h"
#include "model/coerce.h"
#include "json/write.h"

enum {
    MATCH_LIMIT = 1000000,
    SHORTEST_KEY = 16,
    HASH_BYTES = 8,
    /* Protobuf decoders stop at 100 nested messages, and each level of a map takes three. */
    DEEPEST_CONTAINER = 30,
    DEEPEST_JSON_TEXT = 6, /* JSON in a string in JSON, and so on. */
    SMALL_MAP = 8,         /* Looking at the siblings of each member of a large one would be quadratic. */
    VALUE_OVERHEAD = 48
};

static spb_status compile_pattern(spb_redaction *rules, spb_str pattern, spb_error *error) {
    int code;
    PCRE2_SIZE offset;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)pattern.ptr, pattern.len,
                      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
    if (!compiled) {
        PCRE2_UCHAR cause[160];
        pcre2_get_error_message(code, cause, sizeof cause);
        return spb_fail(error, SPB_ERR_CONFIG, "--redact pattern %u, at character %zu: %s",
                        rules->pattern_count + 1, offset + 1, (const char *)cause);
    }
    pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE);
    rules->patterns[rules->pattern_count++] = compiled;
    return SPB_OK;
}

static spb_status read_key(spb_redaction *rules, const char *path, spb_error *error) {
    rules->key.limit = 4096;
    if (spb_read_file(path, &rules->key, error) != SPB_OK)
        return error->status = SPB_ERR_CONFIG;
    while (rules->key.len && spb_is_one_of(rules->key.data[rules->key.len - 1], "\r\n"))
        rules->key.len--;
    if (rules->key.len < SHORTEST_KEY)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "the key in %s has fewer than %d bytes; make one with `openssl rand -hex 32`", path,
                        SHORTEST_KEY);
    return SPB_OK;
}

spb_status spb_redaction_open(spb_redaction *rules, const spb_list *disabled, const spb_list *patterns,
                              const char *key_file, spb_error *error) {
    uint32_t kinds = (1U << SPB_SECRET_COUNT) - 1;
    *rules = (spb_redaction){0};
    for (uint32_t i = 0; i < disabled->count; i++) {
        for (spb_str rest = disabled->items[i].value; rest.len;) {
            spb_str name = spb_str_trim(spb_str_split(&rest, ','));
            int kind = spb_word_index(name, SPB_SECRET_NAMES "|all");
            if (kind < 0)
                return spb_fail(error, SPB_ERR_CONFIG,
                                "--no-redact takes " SPB_SECRET_NAMES "|all, not \"%.*s\"", SPB_PRINT(name));
            kinds &= kind == SPB_SECRET_COUNT ? 1U << SPB_CUSTOM : ~(1U << kind);
        }
    }
    spb_scanner_init(&rules->scanner, kinds);
    rules->json_scanner = rules->scanner;
    rules->json_scanner.kinds |= (kinds >> SPB_NAMED_SECRET & 1) << SPB_SUSPECT;
    if (patterns->count && !(rules->patterns = calloc(patterns->count, sizeof *rules->patterns)))
        return spb_fail_memory(error);
    for (uint32_t i = 0; i < patterns->count && (kinds >> SPB_CUSTOM & 1); i++)
        SPB_TRY(compile_pattern(rules, patterns->items[i].value, error));
    return key_file ? read_key(rules, key_file, error) : SPB_OK;
}

void spb_redaction_close(spb_redaction *rules) {
    for (uint32_t i = 0; i < rules->pattern_count; i++)
        pcre2_code_free(rules->patterns[i]);
    free(rules->patterns);
    spb_buffer_free(&rules->key);
}

void spb_redactor_free(spb_redactor *redactor) {
    pcre2_match_data_free(redactor->match_data);
    pcre2_match_context_free(redactor->match_context);
}

static void add_mark(spb_redactor *redactor, spb_buffer *out, spb_secret kind, spb_str hidden) {
    const spb_buffer *key = &redactor->rules->key;
    redactor->hits[kind]++;
    spb_buffer_add_cstr(out, SPB_REDACTED);
    spb_buffer_add_str(out, spb_secret_name(kind));
    if (key->len) {
        unsigned char hash[EVP_MAX_MD_SIZE] = {0};
        char hex[1 + 2 * HASH_BYTES] = {':'};
        if (!HMAC(EVP_sha256(), key->data, (int)key->len, (const unsigned char *)hidden.ptr, hidden.len, hash,
                  NULL))
            out->status = SPB_ERR_MEMORY;
        spb_hex_encode(hex + 1, hash, HASH_BYTES);
        spb_buffer_add(out, hex, sizeof hex);
    }
    spb_buffer_add_char(out, ']');
}

static spb_str keep_scratch(spb_workspace *work) {
    work->arena.failed |= work->scratch.status != SPB_OK;
    return spb_arena_copy(&work->arena, spb_buffer_view(&work->scratch));
}

static bool match_pattern(spb_redactor *redactor, const pcre2_code *pattern, spb_str text, size_t from,
                          spb_hit *hit) {
    if (!redactor->match_data)
        redactor->match_data = pcre2_match_data_create(1, NULL);
    if (!redactor->match_context && (redactor->match_context = pcre2_match_context_create(NULL)))
        pcre2_set_match_limit(redactor->match_context, MATCH_LIMIT);
    /* A match that cannot be finished might have hit anywhere, so all the rest goes. */
    *hit = (spb_hit){from, text.len, SPB_CUSTOM};
    if (!redactor->match_data || !redactor->match_context)
        return true;
    int result = pcre2_match(pattern, (PCRE2_SPTR)text.ptr, text.len, from, PCRE2_NOTEMPTY,
                             redactor->match_data, redactor->match_context);
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(redactor->match_data);
    if (result >= 0 && offsets[0] >= from && offsets[1] > offsets[0])
        *hit = (spb_hit){offsets[0], offsets[1], SPB_CUSTOM};
    return result != PCRE2_ERROR_NOMATCH;
}

/* `pattern` is NULL for the built-in kinds. */
static bool next_hit(spb_redactor *redactor, const pcre2_code *pattern, spb_str text, size_t from,
                     spb_hit *hit) {
    return from < text.len && (pattern ? match_pattern(redactor, pattern, text, from, hit)
                                       : spb_scan(&redactor->rules->scanner, text, from, hit));
}

/* The end of one of our marks that holds the hit's start, or 0. A user's pattern must not eat into it. */
static size_t enclosing_mark_end(spb_str text, size_t at) {
    enum {
        LONGEST_MARK = 48
    };
    for (size_t open = at + 1;
         open-- > 0 && at - open < LONGEST_MARK && (open == at || text.ptr[open] != ']');) {
        spb_str rest = spb_str_head(spb_str_from(text, open), LONGEST_MARK);
        const char *close =
            spb_str_starts(rest, SPB_STR(SPB_REDACTED)) ? memchr(rest.ptr, ']', rest.len) : NULL;
        if (close)
            return (size_t)(close - text.ptr) + 1;
    }
    return 0;
}

static spb_str replace_hits(spb_redactor *redactor, const pcre2_code *pattern, spb_str text, spb_hit hit) {
    spb_buffer *out = &redactor->work->scratch;
    size_t copied = 0;
    spb_buffer_clear(out);
    do {
        size_t mark_end = pattern ? enclosing_mark_end(text, hit.start) : 0;
        if (mark_end >= hit.end)
            continue;
        hit.start = mark_end ? mark_end : hit.start;
        spb_buffer_add(out, text.ptr + copied, hit.start - copied);
        add_mark(redactor, out, hit.kind, (spb_str){text.ptr + hit.start, hit.end - hit.start});
        copied = hit.end;
    } while (next_hit(redactor, pattern, text, hit.end, &hit));
    spb_buffer_add_str(out, spb_str_from(text, copied));
    return copied ? keep_scratch(redactor->work) : text;
}

static spb_str redact_plain(spb_redactor *redactor, spb_str text) {
    const spb_redaction *rules = redactor->rules;
    spb_hit hit;
    for (uint32_t i = 0; i <= rules->pattern_count; i++) {
        const pcre2_code *pattern = i ? rules->patterns[i - 1] : NULL;
        if (next_hit(redactor, pattern, text, 0, &hit))
            text = replace_hits(redactor, pattern, text, hit);
    }
    return text;
}

static bool redact_value(spb_redactor *redactor, spb_value *value, spb_sensitivity sensitivity, int depth);

/* JSON is redacted as a value, so that it stays JSON and its escapes hide nothing. False if it is not JSON.
 */
static bool redact_json(spb_redactor *redactor, spb_str *text) {
    spb_workspace *work = redactor->work;
    spb_value parsed;
    spb_error ignored;
    if (spb_json_parse(&work->json, &work->arena, *text, &parsed, &ignored) != SPB_OK)
        return false;
    size_t weight = redactor->weight;
    if (redact_value(redactor, &parsed, SPB_SCAN_ALL, -SPB_MAX_DEPTH))
        *text = spb_json_text(&work->arena, &work->scratch, &parsed);
    redactor->weight = weight;
    /* A user's pattern may name a key with its value, as "mrn":"\w+" does, which no single string matches. */
    for (uint32_t i = 0; i < redactor->rules->pattern_count; i++) {
        const pcre2_code *pattern = redactor->rules->patterns[i];
        spb_hit hit;
        if (next_hit(redactor, pattern, *text, 0, &hit) &&
            memmem(text->ptr + hit.start, hit.end - hit.start, "\":", 2))
            *text = replace_hits(redactor, pattern, *text, hit);
    }
    return true;
}

/* An object, an array, or a string, which is what JSON that was encoded twice is. */
SPB_HOT bool may_be_json(spb_str text) {
    if (text.len <= 2 || spb_is_alnum(text.ptr[0]))
        return false;
    return (text.ptr[0] == '"' && text.ptr[text.len - 1] == '"') || spb_json_looks_structured(text);
}

/* Escapes can hide a hit from a scan of the text itself. */
static bool may_hide_hits(spb_str json) {
    return memmem(json.ptr, json.len, "\\u00", 4) || memmem(json.ptr, json.len, ":\\/", 3);
}

static spb_str redact_text(spb_redactor *redactor, spb_str text) {
    const spb_redaction *rules = redactor->rules;
    spb_hit hit;
    bool structured = may_be_json(text);
    if (!spb_scan(structured ? &rules->json_scanner : &rules->scanner, text, 0, &hit) &&
        !rules->pattern_count && !(structured && may_hide_hits(text)))
        return text;
    if (structured && redactor->nesting < DEEPEST_JSON_TEXT) {
        redactor->nesting++;
        structured = redact_json(redactor, &text);
        redactor->nesting--;
        if (structured)
            return text;
    }
    return redact_plain(redactor, text);
}

/* Names and labels repeat all through an archive, so those that were clean are not scanned again. */
spb_str spb_redact_text(spb_redactor *redactor, spb_str text) {
    spb_short_text key = {.len = text.len};
    if (text.len < sizeof *key.words || text.len > sizeof key.words)
        return redact_text(redactor, text);
    uint64_t mixed = 0, last = text.len - sizeof *key.words;
    for (size_t i = 0, at = 0; i < SPB_COUNT(key.words); i++, at += sizeof *key.words) {
        memcpy(&key.words[i], text.ptr + (at < last ? at : last), sizeof *key.words);
        mixed = mixed * 33 + key.words[i];
    }
    spb_short_text *slot = &redactor->clean[(mixed * 0x9E3779B97F4A7C15U >> 32) % SPB_COUNT(redactor->clean)];
    uint64_t difference = slot->len ^ key.len;
    for (size_t i = 0; i < SPB_COUNT(key.words); i++)
        difference |= slot->words[i] ^ key.words[i];
    if (!difference)
        return text;
    spb_str redacted = redact_text(redactor, text);
    if (redacted.ptr == text.ptr && !redactor->nesting && !redactor->work->arena.failed)
        *slot = key;
    return redacted;
}

static bool replace_text(spb_value *value, spb_str before, spb_str after) {
    if (after.ptr == before.ptr)
        return false;
    *value = value->type == SPB_BYTES ? spb_bytes(after) : spb_string(after);
    return true;
}

static bool redact_scalar(spb_redactor *redactor, spb_value *value, spb_sensitivity sensitivity) {
    char digits[SPB_NUMBER_TEXT];
    spb_str text = {value->as.text, value->count};
    if (value->type == SPB_INT) {
        bool short_ones_too = sensitivity == SPB_MASK_WHOLE || redactor->rules->pattern_count;
        if (sensitivity == SPB_SCAN_TEXT ||
            value->as.integer < (short_ones_too ? 1000 : INT64_C(100000000000000)))
            return false;
        text = spb_format_int(digits, value->as.integer);
    } else if ((value->type != SPB_STRING && value->type != SPB_BYTES) || value->constant || !text.len) {
        return false;
    }
    if (sensitivity == SPB_MASK_WHOLE && enclosing_mark_end(text, 0) != text.len) {
        spb_buffer_clear(&redactor->work->scratch);
        add_mark(redactor, &redactor->work->scratch, SPB_NAMED_SECRET, text);
        return replace_text(value, text, keep_scratch(redactor->work));
    }
    return replace_text(value, text,
                        value->type == SPB_STRING ? spb_redact_text(redactor, text)
                                                  : redact_plain(redactor, text));
}

/* Two keys can be redacted to the same text, and a map's keys must differ. */
static void number_equal_keys(spb_arena *arena, const spb_value *map) {
    spb_table seen = {0};
    for (uint32_t i = 0; i < map->count; i++) {
        spb_member *member = (spb_member *)&map->as.members[i];
        uint32_t *count = spb_table_ensure(&seen, arena, member->key, sizeof *count);
        if (count && ++*count > 1)
            member->key = spb_arena_printf(arena, "%.*s#%u", SPB_PRINT(member->key), *count);
    }
}

spb_sensitivity spb_member_sensitivity(const spb_redactor *redactor, const spb_value *map,
                                       const spb_member *member, spb_sensitivity inherited) {
    spb_str key = member->key;
    if (map->count <= SMALL_MAP && spb_str_eq(key, SPB_STR("value"))) /* A header or variable, as a pair. */
        key = spb_text(spb_either(spb_get(map, "name"), spb_get(map, "key")));
    if (!(redactor->rules->scanner.kinds >> SPB_NAMED_SECRET & 1) || !spb_is_secret_key(key))
        return inherited;
    /* A tool's schema for a parameter called password holds none, and a model's token is a piece of a word.
     */
    bool schema =
        spb_word_in(spb_text(spb_get(&member->value, "type")), "string|object|integer|number|array");
    return schema || (map->count <= SMALL_MAP && spb_has(map, "logprob")) ? inherited : SPB_MASK_WHOLE;
}

static bool redact_container(spb_redactor *redactor, spb_value *container, spb_sensitivity sensitivity,
                             int depth) {
    spb_arena *arena = &redactor->work->arena;
    const spb_value source = *container;
    bool changed = false, keys_changed = false;
    for (uint32_t i = 0; i < source.count; i++) {
        const spb_member *member = source.type == SPB_MAP ? &source.as.members[i] : NULL;
        spb_value child = *spb_child(&source, i);
        spb_str key = member ? spb_redact_text(redactor, member->key) : SPB_STR("");
        bool key_changed = member && key.ptr != member->key.ptr;
        redactor->weight += key.len;
        if (!redact_value(redactor, &child,
                          member ? spb_member_sensitivity(redactor, &source, member, sensitivity)
                                 : sensitivity,
                          depth + 1) &&
            !key_changed)
            continue;
        if (!changed)
            *container = spb_container_clone(arena, &source);
        if (container->type == SPB_NULL)
            return true;
        *spb_writable_child(container, i) = child;
        if (member)
            ((spb_member *)container->as.members)[i].key = key;
        changed = true;
        keys_changed |= key_changed;
    }
    if (keys_changed)
        number_equal_keys(arena, container);
    return changed;
}

static size_t own_weight(const spb_value *value) {
    return VALUE_OVERHEAD + (spb_is_container(value) ? 0 : value->count);
}

static bool redact_value(spb_redactor *redactor, spb_value *value, spb_sensitivity sensitivity, int depth) {
    redactor->weight += own_weight(value);
    if (!spb_is_container(value))
        return redact_scalar(redactor, value, sensitivity);
    bool changed = redact_container(redactor, value, sensitivity, depth);
    if (depth != DEEPEST_CONTAINER)
        return changed;
    *value = spb_string(spb_json_text(&redactor->work->arena, &redactor->work->scratch, value));
    return true;
}

bool spb_redact_value(spb_redactor *redactor, spb_value *value, spb_sensitivity sensitivity) {
    if (sensitivity == SPB_MASK_WHOLE && !(redactor->rules->scanner.kinds >> SPB_NAMED_SECRET & 1))
        sensitivity = SPB_SCAN_ALL;
    return redact_value(redactor, value, sensitivity, 0);
}

size_t spb_value_weight(const spb_value *value) {
    size_t weight = own_weight(value);
    for (uint32_t i = 0; spb_is_container(value) && i < value->count; i++)
        weight += (value->type == SPB_MAP ? value->as.members[i].key.len : 0) +
                  spb_value_weight(spb_child(value, i));
    return weight;
}
