/* Telling content from metadata, and withholding it unless it is captured. */
#include "base/overlap.h"
#include "genai/evaluation.h"
#include "genai/operations.h"
#include "genai/shape.h"
#include "policy/gate.h"

enum {
    LONGEST_METADATA = 128,
    LONGEST_COMPARED_NAME = 1024
};

/* The span whose attributes are being screened. */
typedef struct subject {
    spb_span *span; /* NULL for an emitter's. */
    spb_overlap name;
    bool name_repeats_content;
    bool any_redacted;
} subject;

static bool reads_as_content(spb_str text) {
    return text.len > LONGEST_METADATA ||
           (text.len > 2 && spb_json_looks_structured(text) && !spb_str_starts(text, SPB_STR(SPB_REDACTED)));
}

static bool value_reads_as_content(const spb_value *value) {
    if (value->type == SPB_MAP)
        return true;
    for (uint32_t i = 0; i < spb_item_count(value); i++)
        if (spb_is_container(&value->as.items[i]) || value_reads_as_content(&value->as.items[i]))
            return true;
    return value->type == SPB_BYTES ? value->count > LONGEST_METADATA : reads_as_content(spb_text(value));
}

/* For an attribute that somebody's instrumentation wrote. */
static spb_class class_of_foreign(const spb_gate *gate, const spb_attr *attr, const spb_name_rule *rule) {
    if (gate->passing_through)
        return SPB_METADATA;
    if (attr->key)
        return spb_keys[attr->key].class;
    bool number = attr->value.type == SPB_INT || attr->value.type == SPB_DOUBLE;
    bool named = rule->names_content && attr->value.type > SPB_BOOL && !(number && rule->names_a_measure);
    return named || value_reads_as_content(&attr->value) ? SPB_UNKNOWN : SPB_METADATA;
}

/* A pattern frees only what we do not know; known content takes its exact name. --drop beats both. */
static spb_class final_class(const spb_gate *gate, const spb_attr *attr, const spb_name_rule *rule) {
    spb_class class = attr->class == SPB_FOREIGN ? class_of_foreign(gate, attr, rule) : attr->class;
    if (rule->dropped)
        return SPB_CONTENT;
    return (class == SPB_UNKNOWN ? rule->kept : rule->kept_by_exact_name) ? SPB_METADATA : class;
}

static bool repeats(spb_overlap *name, const spb_value *value) {
    for (uint32_t i = 0; spb_is_container(value) && i < value->count; i++)
        if (repeats(name, spb_child(value, i)))
            return true;
    return spb_overlap_found(name, spb_text(value));
}

/* A framework repeats a step's name in its own metadata, as LangGraph does a node's. */
static bool is_own_identifier(spb_str name, const spb_attr *attr) {
    for (size_t i = 0; i < name.len; i++)
        if (!spb_is_alpha(name.ptr[i]) && name.ptr[i] != '_')
            return false;
    return spb_word_in(spb_attr_name(attr), "metadata|metadata.checkpoint_ns") ||
           spb_str_starts(spb_attr_name(attr), SPB_STR("metadata.langgraph_"));
}

static void note_withheld(spb_gate *gate, subject *owner, const spb_attr *attr) {
    spb_span *span = owner->span;
    if (owner->name.text.len >= SPB_OVERLAP_BYTES && !owner->name_repeats_content)
        owner->name_repeats_content =
            repeats(&owner->name, &attr->value) && !is_own_identifier(owner->name.text, attr);
    if (!span)
        return;
    /* Our name for the span quotes its model, tool, index or agent. */
    if (span->name_is_ours && attr->key && spb_keys[attr->key].class == SPB_METADATA) {
        spb_str rest = span->name, operation = spb_str_split(&rest, ' ');
        span->name = spb_str_eq(rest, spb_text(&attr->value)) ? operation : span->name;
    }
    if (gate->options->list_withheld &&
        (span->withheld || (span->withheld = SPB_NEW(gate->arena, spb_builder)))) {
        spb_str name = spb_full_name(gate->arena, gate->policy->mapping->site_prefix, attr);
        spb_push_item(gate->arena, span->withheld, spb_string(spb_redact_text(&gate->redactor, name)));
    }
}

static void redact_attr(spb_gate *gate, subject *owner, spb_attr *attr, const spb_name_rule *rule) {
    if (rule->needs_redaction) {
        spb_str name = spb_redact_text(&gate->redactor, spb_attr_name(attr));
        attr->name = name.ptr;
        attr->name_len = (uint32_t)name.len;
    }
    owner->any_redacted |= spb_redact_value(&gate->redactor, &attr->value,
                                            rule->names_a_secret         ? SPB_MASK_WHOLE
                                            : attr->class == SPB_CONTENT ? SPB_SCAN_ALL
                                                                         : SPB_SCAN_TEXT);
}

/* A score or a later result also stands as an evaluation event. */
static void drop_evaluations(spb_span *span, spb_str name) {
    if (!spb_str_strip(&name, SPB_STR("scores.")) && !spb_str_strip(&name, SPB_STR("later.")))
        return;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < span->event_count; i++)
        if (!spb_is_evaluation(&span->events[i]) ||
            !spb_str_eq(spb_text_of(&span->events[i].attrs, SPB_KEY_EVALUATION_NAME), name))
            span->events[kept++] = span->events[i];
    span->event_count = kept;
}

/* A search tool's URL has the user's words in its query. */
static void withhold_query(spb_attr *attr, spb_name_rule *rule) {
    spb_str url = spb_text(&attr->value), query = url, path = spb_str_split(&query, '?');
    if (!query.len)
        return;
    attr->value = spb_string(path);
    rule->withheld.count++;
    rule->withheld.unknown = true;
}

/* Gives the attribute's rule if it is to leave, else NULL. */
SPB_HOT spb_name_rule *admit(spb_gate *gate, subject *owner, spb_attrs *attrs, uint32_t index) {
    spb_attr *attr = &attrs->items[index];
    if (attr->key == SPB_KEY_CONTENT_KEYS) /* Listed anew, from what leaves this time. */
        return NULL;
    spb_name_rule *rule = spb_rule_for(gate, attr);
    if (attr->class == SPB_METADATA && !rule->dropped)
        return rule;
    if (rule->names_a_url && attr->class == SPB_FOREIGN && !rule->kept && !gate->capture &&
        !gate->passing_through)
        withhold_query(attr, rule);
    spb_class class = final_class(gate, attr, rule);
    if (class != SPB_METADATA && !gate->capture) {
        if (rule->dropped && owner->span && attrs == &owner->span->attrs)
            drop_evaluations(owner->span, spb_attr_name(attr));
        rule->withheld.count++;
        rule->withheld.unknown |= class == SPB_UNKNOWN;
        note_withheld(gate, owner, attr);
        return NULL;
    }
    if (attr->flags & SPB_ATTR_RAW) {
        spb_shape_content(gate->work, owner->span, attrs, index);
        attr = &attrs->items[index];
        rule = spb_rule_for(gate, attr);
    }
    attr->class = class == SPB_METADATA ? SPB_METADATA : SPB_CONTENT;
    return rule;
}

/* One pass does all that each attribute needs; this is the policy's inner loop. */
static void screen_attrs(spb_gate *gate, subject *owner, spb_attrs *attrs) {
    uint32_t kept = 0;
    const uint64_t list = ++gate->lists;
    bool may_repeat = false;
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_name_rule *rule = admit(gate, owner, attrs, i);
        if (!rule)
            continue;
        spb_attr *attr = &attrs->items[kept++];
        if (attr != &attrs->items[i])
            *attr = attrs->items[i];
        may_repeat |= rule->seen_in_list == list;
        rule->seen_in_list = list;
        if (!attr->key ||
            (!attr->value.constant && (attr->value.type >= SPB_STRING || attr->class == SPB_CONTENT))) {
            may_repeat |= rule->needs_redaction || !attr->name_len;
            redact_attr(gate, owner, attr, rule);
        }
    }
    attrs->count = kept;
    if (may_repeat)
        spb_drop_repeated_names(gate, attrs);
}

static bool status_is_content(const spb_gate *gate, const spb_span *span) {
    const spb_value *listed = spb_value_of(&span->attrs, SPB_KEY_CONTENT_KEYS);
    for (uint32_t i = 0; i < spb_item_count(listed); i++)
        if (spb_str_eq(spb_text(&listed->as.items[i]), SPB_STR(SPB_STATUS_MESSAGE_KEY)))
            return true;
    if (gate->passing_through)
        return false;
    /* The spans around a failed model call repeat its error. */
    return !gate->foreign || span->llm || gate->llm_failed || reads_as_content(span->status_message);
}

spb_screening spb_screen_span(spb_gate *gate, spb_span *span) {
    subject owner;
    owner.span = span;
    owner.name_repeats_content = owner.any_redacted = false;
    spb_str source_name = span->name_is_ours ? spb_text_of(&span->attrs, SPB_KEY_SITE_TITLE) : span->name;
    spb_overlap_init(&owner.name, spb_str_head(source_name, LONGEST_COMPARED_NAME));

    bool content = span->status_message.len && status_is_content(gate, span);
    if (content && !gate->capture) {
        spb_attr status = {.name = SPB_STATUS_MESSAGE_KEY,
                           .name_len = sizeof SPB_STATUS_MESSAGE_KEY - 1,
                           .value = spb_string(span->status_message)};
        gate->status_messages.count++;
        note_withheld(gate, &owner, &status);
        span->status_message = SPB_STR("");
    }
    screen_attrs(gate, &owner, &span->attrs);
    for (uint32_t i = 0; i < span->event_count; i++)
        screen_attrs(gate, &owner, &span->events[i].attrs);
    for (uint32_t i = 0; i < span->link_count; i++)
        screen_attrs(gate, &owner, &span->links[i].attrs);
    return (spb_screening){content && gate->capture, owner.name_repeats_content,
                           span->name_is_ours && !owner.any_redacted &&
                               !gate->policy->redaction.pattern_count};
}

void spb_screen_emitter(spb_gate *gate, spb_emitter *emitter) {
    subject nobody;
    nobody.span = NULL;
    nobody.name_repeats_content = nobody.any_redacted = false;
    spb_overlap_init(&nobody.name, SPB_STR(""));
    screen_attrs(gate, &nobody, &emitter->resource);
    screen_attrs(gate, &nobody, &emitter->scope_attrs);
}
