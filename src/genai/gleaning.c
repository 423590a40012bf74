#include "genai/gleaning.h"

#include "genai/indexed.h"
#include "genai/vocabulary.h"
#include "model/coerce.h"

static bool is_under_gen_ai(spb_str name) {
    return spb_str_starts(name, SPB_STR("gen_ai."));
}

static void move_to_site(spb_attr *attr, spb_class class) {
    *attr = spb_site_attr(spb_attr_name(attr), class, attr->value);
}

static void keep(spb_attr *attr) {
    if (is_under_gen_ai(spb_attr_name(attr)))
        move_to_site(attr, SPB_FOREIGN);
}

/* Makes the attribute the key's, with the key's type. False, with no change, if the value has not that type.
 */
static bool become(spb_workspace *work, spb_attr *attr, spb_key key) {
    const spb_key_info *info = &spb_keys[key];
    spb_value value = attr->value;
    if (info->type == SPB_AS_ANY && !info->flags) {
        spb_str fallback = spb_attr_name(attr);
        if (attr->key)
            spb_str_strip(&fallback, SPB_STR("gen_ai."));
        *attr =
            (spb_attr){fallback.ptr, (uint32_t)fallback.len, (uint16_t)key, SPB_CONTENT, SPB_ATTR_RAW, value};
        return true;
    }
    /* Jaeger and Zipkin have no arrays, and write them as JSON text. */
    spb_value source =
        info->type == SPB_AS_TEXTS ? spb_json_unwrap(&work->json, &work->arena, &value) : value;
    if (!spb_convert(&work->arena, key, &source, &value))
        return false;
    *attr = spb_known_attr(key, value);
    return true;
}

/* These give whether the attribute stays in its list. */

static bool read_registry_key(spb_workspace *work, spb_attr *attr) {
    if (!is_under_gen_ai(spb_attr_name(attr)))
        return true;
    if (spb_is_missing(&attr->value))
        return false;
    if (!become(work, attr, attr->key))
        move_to_site(attr, SPB_UNKNOWN);
    return true;
}

static bool rename_attr(spb_gleaning *gleaning, spb_attr *attr, spb_key key) {
    spb_attr renamed = *attr;
    bool content = spb_keys[key].class == SPB_CONTENT;
    if (spb_is_missing(&attr->value))
        return false;
    if (!spb_gleaned(gleaning, key) && become(gleaning->work, &renamed, key)) {
        spb_note_key(gleaning, key);
        *attr = renamed;
    } else if (content) {
        move_to_site(attr, SPB_CONTENT);
    } else {
        keep(attr);
    }
    return true;
}

static bool read_count(spb_gleaning *gleaning, spb_attr *attr, spb_count count) {
    int64_t number;
    spb_str name = spb_attr_name(attr);
    if (!spb_as_int(&attr->value, &number) || number < 0) {
        keep(attr);
        return !spb_is_missing(&attr->value);
    }
    if (gleaning->usage.n[count] < 0)
        gleaning->usage.n[count] = number;
    gleaning->openai_spelling |= count == SPB_USED_INPUT;
    gleaning->anthropic_spelling |= count != SPB_USED_INPUT && spb_str_ends(name, SPB_STR("_input_tokens"));
    return false;
}

static void imply(spb_gleaning *gleaning, const spb_attr *attr, spb_key key) {
    if (gleaning->implied_count < SPB_COUNT(gleaning->implied)) {
        gleaning->implied[gleaning->implied_count].key = key;
        gleaning->implied[gleaning->implied_count++].value = attr->value;
    }
}

static bool fill_slot(spb_gleaning *gleaning, const spb_attr *attr, spb_slot slot) {
    if (gleaning->slots[slot].key.len || spb_is_missing(&attr->value))
        return false;
    gleaning->slots[slot] = (spb_member){spb_attr_name(attr), attr->value};
    return true;
}

spb_attr *spb_unread_attr(const spb_attrs *attrs, spb_str name) {
    for (uint32_t i = 0; i < attrs->count; i++)
        if (!attrs->items[i].key && !attrs->items[i].flags &&
            spb_str_eq(spb_attr_name(&attrs->items[i]), name))
            return &attrs->items[i];
    return NULL;
}

void spb_take_payload(spb_gleaning *gleaning, spb_event *event, spb_attr *attr, spb_slot slot) {
    if (attr && fill_slot(gleaning, attr, slot))
        spb_attrs_remove(&event->attrs, attr);
}

static bool apply_term(spb_gleaning *gleaning, spb_attr *attr, const spb_term *term, spb_str rest) {
    switch ((spb_role)term->role) {
    case SPB_ROLE_RENAME:
        return rename_attr(gleaning, attr, term->target);
    case SPB_ROLE_COUNT:
        return read_count(gleaning, attr, term->target);
    case SPB_ROLE_IMPLY:
        imply(gleaning, attr, term->target);
        break;
    case SPB_ROLE_CLUE:
        /* A wrapper's usage and cost may move later, so an object of them must not stay behind. */
        if (fill_slot(gleaning, attr, term->target) &&
            (term->target == SPB_SLOT_USAGE || term->target == SPB_SLOT_COST))
            return false;
        break;
    case SPB_ROLE_LIST:
        if (spb_is_indexed(rest)) {
            spb_push_member(gleaning->arena, &gleaning->lists[term->target], rest, attr->value);
            return false;
        }
        move_to_site(attr, SPB_CONTENT);
        return true;
    case SPB_ROLE_PAYLOAD:
        if (fill_slot(gleaning, attr, term->target))
            return false;
        move_to_site(attr, SPB_CONTENT);
        return true;
    case SPB_ROLE_CONTENT:
    case SPB_ROLE_FIELD:
        move_to_site(attr, term->role == SPB_ROLE_FIELD ? SPB_UNKNOWN : SPB_CONTENT);
        return true;
    case SPB_ROLE_KEEP:
        break;
    }
    keep(attr);
    return true;
}

/* Frameworks write their own names where the provider belongs. */
static bool names_a_framework(const spb_attr *attr) {
    return spb_word_in(spb_text(&attr->value),
                       "gcp.vertex.agent|langchain|langgraph|llamaindex|llama_index|crewai|"
                       "strands-agents|autogen|litellm|openai_agents|spring_ai|haystack");
}

static bool read_former_name(spb_gleaning *gleaning, spb_attr *attr, spb_key key) {
    if (key == SPB_KEY_INPUT_TOKENS || key == SPB_KEY_OUTPUT_TOKENS)
        return read_count(gleaning, attr, key == SPB_KEY_INPUT_TOKENS ? SPB_USED_INPUT : SPB_USED_OUTPUT);
    if (key == SPB_KEY_INPUT_MESSAGES || key == SPB_KEY_OUTPUT_MESSAGES) {
        /* LangSmith writes any run's input and output under these. */
        spb_term payload =
            SPB_TERM("", PAYLOAD, key == SPB_KEY_INPUT_MESSAGES ? SPB_SLOT_INPUT : SPB_SLOT_OUTPUT);
        return apply_term(gleaning, attr, &payload, SPB_STR(""));
    }
    if (key == SPB_KEY_PROVIDER && names_a_framework(attr)) {
        keep(attr);
        return true;
    }
    return rename_attr(gleaning, attr, key);
}

static bool is_written_as_json(spb_str name) {
    return spb_str_starts(name, SPB_STR("mlflow.")) || spb_str_starts(name, SPB_STR("ai.toolCall.")) ||
           spb_str_starts(name, SPB_STR("traceloop.entity."));
}

static bool glean_attr(spb_gleaning *gleaning, spb_attr *attr) {
    spb_str name = spb_attr_name(attr), rest;
    if (attr->class != SPB_FOREIGN || attr->flags)
        return true;
    if (attr->key == SPB_KEY_SESSION_ID)
        imply(gleaning, attr, SPB_KEY_CONVERSATION_ID);
    if (attr->key)
        return read_registry_key(gleaning->work, attr);
    spb_key former = is_under_gen_ai(name) ? spb_key_once_named(name) : SPB_NO_KEY;
    if (former)
        return read_former_name(gleaning, attr, former);
    const spb_term *term = spb_any_term(name, &rest);
    if (term && is_written_as_json(name))
        attr->value = spb_unquote(gleaning->work, &attr->value);
    if (!term || (!gleaning->span->llm && term->role != SPB_ROLE_CONTENT && term->role != SPB_ROLE_FIELD))
        return true;
    return apply_term(gleaning, attr, term, rest);
}

void spb_glean_span(spb_gleaning *gleaning) {
    spb_attrs *attrs = &gleaning->span->attrs;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_attr *attr = &attrs->items[i];
        if (attr->key == SPB_KEY_PROVIDER && attr->class == SPB_FOREIGN && !gleaning->ours &&
            names_a_framework(attr))
            keep(attr);
        if (attr->key && !spb_is_missing(&attr->value))
            spb_note_key(gleaning, attr->key);
    }
    for (uint32_t i = 0; i < attrs->count; i++)
        if (glean_attr(gleaning, &attrs->items[i]))
            attrs->items[kept++] = attrs->items[i];
    attrs->count = kept;
}

static bool is_content_term(spb_str name) {
    spb_str rest;
    const spb_term *term = spb_any_term(name, &rest);
    return term && (term->role == SPB_ROLE_CONTENT || term->role == SPB_ROLE_FIELD ||
                    term->role == SPB_ROLE_LIST || term->role == SPB_ROLE_PAYLOAD ||
                    (term->role == SPB_ROLE_RENAME && spb_keys[term->target].class == SPB_CONTENT));
}

void spb_glean_attrs(spb_workspace *work, spb_attrs *attrs, bool all_content) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_attr *attr = &attrs->items[i];
        spb_str name = spb_attr_name(attr);
        bool untouched = attr->class == SPB_FOREIGN && !attr->flags;
        if (untouched && attr->key && !read_registry_key(work, attr))
            continue;
        if (untouched && !attr->key && !attr->flags) {
            if (all_content || is_content_term(name))
                move_to_site(attr, SPB_CONTENT);
            else
                keep(attr);
        }
        attrs->items[kept++] = *attr;
    }
    attrs->count = kept;
}

bool spb_is_plain_name(spb_str name) {
    enum {
        LONGEST = 96,
        MOST_WORDS = 3
    };
    size_t words = 1;
    for (size_t i = 0; i < name.len && i <= LONGEST; i++) {
        char c = name.ptr[i];
        bool ends_phrase = (c == ':' || c == '.') && (i + 1 == name.len || name.ptr[i + 1] == ' ');
        if (ends_phrase || !(spb_is_alnum(c) || spb_is_one_of(c, "._-/:#$ ")))
            return false;
        words += c == ' ';
    }
    return name.len <= LONGEST && words <= MOST_WORDS;
}
