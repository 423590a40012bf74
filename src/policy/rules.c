/* What each attribute name implies, worked out once a thread, with a count of what was withheld under it. */
#include "base/utf8.h"
#include "policy/gate.h"

enum {
    MOST_REMEMBERED_NAMES = 4096,
    LONGEST_REMEMBERED_NAME = 256,
    LONGEST_REPORTED_NAME = 96
};

#define CONTENT_WORDS                                                                                        \
    "input|inputs|output|outputs|prompt|prompts|query|queries|question|questions|answer|answers|message|"    \
    "messages|text|texts|"                                                                                   \
    "content|contents|completion|completions|response|responses|request|reply|result|results|arguments|"     \
    "args|kwargs|params|"                                                                                    \
    "parameters|document|documents|doc|docs|passage|passages|chunk|chunks|context|body|payload|instruction|" \
    "instructions|"                                                                                          \
    "template|comment|comments|feedback|summary|transcript|reasoning|thought|thoughts|thinking|history|"     \
    "detail|details|"                                                                                        \
    "description|explanation|statement|utterance|snippet|value|values|data|note|notes|task|goal|plan|"       \
    "observation|msg|userprompt|systemprompt|userinput|error|exception|stack|stacktrace|traceback"

static bool matches(const spb_list *globs, spb_str name, spb_str short_name,
                    bool (*match)(spb_str, spb_str)) {
    for (uint32_t i = 0; i < globs->count; i++)
        if (match(globs->items[i].value, name) || match(globs->items[i].value, short_name))
            return true;
    return false;
}

static spb_str last_word(spb_str name) {
    spb_str word = spb_pop_word(&name);
    /* As in documents.3 and input_json. */
    while (word.len && (spb_is_digit(word.ptr[0]) || spb_word_in(word, "str|string|json|raw|preview")))
        word = spb_pop_word(&name);
    return word;
}

/* An error's text quotes the request that failed. */
static bool names_error_text(spb_str name) {
    return (spb_str_starts(name, SPB_STR("error.")) || spb_str_starts(name, SPB_STR("exception."))) &&
           !spb_word_in(last_word(name), "type|code|kind|class|name|status|id|count");
}

static bool names_a_measure(spb_str name) {
    for (spb_str word = spb_pop_word(&name); word.len; word = spb_pop_word(&name))
        if (spb_word_in(word, "token|tokens|usage|cost|count|score|scores|eval|evaluation|later|size|length|"
                              "duration|latency|max|num"))
            return true;
    return false;
}

/* A pattern may name a key under the site namespace with or without that namespace. */
static void apply_patterns(const spb_gate *gate, spb_arena *arena, spb_name_rule *rule,
                           const spb_attr *attr) {
    const spb_policy_options *options = gate->options;
    if (!options->keep.count && !options->drop.count)
        return;
    spb_str short_name = spb_attr_name(attr),
            name = spb_full_name(arena, gate->policy->mapping->site_prefix, attr);
    bool surely_content =
        attr->key ? spb_keys[attr->key].class == SPB_CONTENT
                  : spb_word_in(last_word(name), "prompt|prompts|completion|completions|messages");
    rule->kept_by_exact_name = matches(&options->keep, name, short_name, spb_str_eq);
    rule->kept =
        surely_content ? rule->kept_by_exact_name : matches(&options->keep, name, short_name, spb_glob_match);
    rule->dropped = matches(&options->drop, name, short_name, spb_glob_match);
}

void spb_init_key_rules(spb_gate *gate) {
    for (int key = 1; key < SPB_KEY_COUNT; key++) {
        spb_attr attr = spb_known_attr((spb_key)key, spb_null);
        apply_patterns(gate, &gate->rule_arena, &gate->key_rules[key], &attr);
    }
}

/* Looks without counting what it finds. */
static spb_str redact_quietly(spb_gate *gate, spb_str name) {
    int64_t hits[SPB_SECRET_COUNT];
    memcpy(hits, gate->redactor.hits, sizeof hits);
    name = spb_redact_text(&gate->redactor, name);
    memcpy(gate->redactor.hits, hits, sizeof hits);
    return name;
}

spb_name_rule *spb_rule_for_name(spb_gate *gate, const spb_attr *attr) {
    spb_table *rules = &gate->name_rules[attr->flags & SPB_ATTR_SITE];
    spb_str name = spb_attr_name(attr);
    spb_name_rule *rule = spb_table_find(rules, name);
    if (rule)
        return rule;
    if (rules->count < MOST_REMEMBERED_NAMES && name.len <= LONGEST_REMEMBERED_NAME)
        rule = spb_table_ensure(rules, &gate->rule_arena, name, sizeof *rule);
    rule = rule ? rule : &gate->overflow;
    apply_patterns(gate, gate->arena, rule, attr);
    rule->names_content = spb_word_in(last_word(name), CONTENT_WORDS) || names_error_text(name);
    rule->names_a_url = spb_word_in(name, "url.full|url.original|http.url|http.target");
    rule->names_a_measure = names_a_measure(name);
    rule->names_a_secret = spb_is_secret_key(name);
    rule->needs_redaction = redact_quietly(gate, name).ptr != name.ptr;
    /* A rule made without memory may be wrong, and would outlast the trace that failed. */
    gate->rule_arena.failed |= gate->arena->failed;
    return rule;
}

static void report(spb_gate *gate, spb_findings *findings, const spb_attr *attr,
                   const spb_withheld *withheld) {
    if (!withheld->count)
        return;
    spb_str name = redact_quietly(gate, spb_full_name(gate->arena, gate->policy->mapping->site_prefix, attr));
    spb_withheld *total =
        spb_table_ensure(&findings->withheld, &findings->arena,
                         spb_utf8_prefix(name, LONGEST_REPORTED_NAME, SIZE_MAX), sizeof *total);
    if (total) {
        total->count += withheld->count;
        total->unknown |= withheld->unknown;
    }
}

static spb_attr attr_named(spb_str name, int flags) {
    return (spb_attr){.name = name.ptr, .name_len = (uint32_t)name.len, .flags = (uint8_t)flags};
}

void spb_gate_report(spb_gate *gate, spb_findings *findings) {
    for (int key = 1; key < SPB_KEY_COUNT; key++) {
        spb_attr attr = spb_known_attr((spb_key)key, spb_null);
        report(gate, findings, &attr, &gate->key_rules[key].withheld);
    }
    for (int flags = 0; flags <= SPB_ATTR_SITE; flags++) {
        for (uint32_t i = 0; i < gate->name_rules[flags].count; i++) {
            const spb_table_entry *entry = &gate->name_rules[flags].entries[i];
            spb_attr attr = attr_named(entry->key, flags);
            report(gate, findings, &attr, &((const spb_name_rule *)entry->value)->withheld);
        }
    }
    spb_attr status = attr_named(SPB_STR("(status message)"), 0),
             others = attr_named(SPB_STR("(other keys)"), 0);
    report(gate, findings, &status, &gate->status_messages);
    report(gate, findings, &others, &gate->overflow.withheld);
    for (int kind = 0; kind < SPB_SECRET_COUNT; kind++)
        findings->redactions[kind] += gate->redactor.hits[kind];
}
