#include "genai/usage.h"

#include "base/number.h"
#include "model/coerce.h"

const spb_key spb_count_keys[SPB_USED_TOTAL] = {SPB_KEY_INPUT_TOKENS, SPB_KEY_OUTPUT_TOKENS,
                                                SPB_KEY_CACHE_READ_TOKENS, SPB_KEY_CACHE_CREATION_TOKENS,
                                                SPB_KEY_REASONING_TOKENS};

/* What a spelling says of how its source counts. */
enum {
    BESIDE_INPUT = 1,  /* Anthropic's and Bedrock's names for cached tokens. */
    BESIDE_OUTPUT = 4, /* Gemini counts thoughts beside the answer. */
    WHOLE_PROMPT = 2 /* OpenAI's names, under which gateways and agents count inclusively for any provider. */
};

static const struct {
    spb_str name;
    uint8_t count, hint;
} spellings[] = {
    {SPB_STR_INIT("input_tokens"), SPB_USED_INPUT, 0},
    {SPB_STR_INIT("output_tokens"), SPB_USED_OUTPUT, 0},
    {SPB_STR_INIT("total_tokens"), SPB_USED_TOTAL, 0},
    {SPB_STR_INIT("prompt_tokens"), SPB_USED_INPUT, WHOLE_PROMPT},
    {SPB_STR_INIT("completion_tokens"), SPB_USED_OUTPUT, 0},
    {SPB_STR_INIT("cached_tokens"), SPB_USED_CACHE_READ, 0},
    {SPB_STR_INIT("reasoning_tokens"), SPB_USED_REASONING, 0},
    {SPB_STR_INIT("cache_read"), SPB_USED_CACHE_READ, 0},
    {SPB_STR_INIT("cache_creation"), SPB_USED_CACHE_CREATION, 0},
    {SPB_STR_INIT("reasoning"), SPB_USED_REASONING, 0},
    {SPB_STR_INIT("cache_read_input_tokens"), SPB_USED_CACHE_READ, BESIDE_INPUT},
    {SPB_STR_INIT("cache_creation_input_tokens"), SPB_USED_CACHE_CREATION, BESIDE_INPUT},
    {SPB_STR_INIT("cache_write_input_tokens"), SPB_USED_CACHE_CREATION, BESIDE_INPUT},
    {SPB_STR_INIT("cached_input_tokens"), SPB_USED_CACHE_READ, WHOLE_PROMPT},
    {SPB_STR_INIT("cache_read_tokens"), SPB_USED_CACHE_READ, 0},
    {SPB_STR_INIT("cache_write_tokens"), SPB_USED_CACHE_CREATION, 0},
    {SPB_STR_INIT("prompt_cache_hit_tokens"), SPB_USED_CACHE_READ, 0},
    {SPB_STR_INIT("prompt_token_count"), SPB_USED_INPUT, WHOLE_PROMPT},
    {SPB_STR_INIT("candidates_token_count"), SPB_USED_OUTPUT, 0},
    {SPB_STR_INIT("cached_content_token_count"), SPB_USED_CACHE_READ, 0},
    {SPB_STR_INIT("thoughts_token_count"), SPB_USED_REASONING, BESIDE_OUTPUT},
    {SPB_STR_INIT("total_token_count"), SPB_USED_TOTAL, 0},
    {SPB_STR_INIT("input"), SPB_USED_INPUT, 0},
    {SPB_STR_INIT("output"), SPB_USED_OUTPUT, 0},
    {SPB_STR_INIT("total"), SPB_USED_TOTAL, 0},
};

static size_t spelling_of(spb_str name) {
    size_t at = 0;
    while (at < SPB_COUNT(spellings) && !spb_str_eq(name, spellings[at].name))
        at++;
    for (size_t i = 0; at == SPB_COUNT(spellings) && i < SPB_COUNT(spellings); i++)
        if (name.len <= spellings[i].name.len && spb_same_name(name, spellings[i].name))
            at = i;
    return at;
}

/* Gives the hints of the spellings that it met. */
static unsigned read_counts(const spb_value *object, bool details, spb_usage *usage) {
    unsigned hints = 0;
    for (uint32_t i = 0; i < spb_member_count(object); i++) {
        const spb_member *member = &object->as.members[i];
        int64_t number;
        if (member->value.type == SPB_MAP && !details && spb_str_iends(member->key, SPB_STR("details")))
            read_counts(&member->value, true, usage);
        size_t at = spb_as_int(&member->value, &number) ? spelling_of(member->key) : SPB_COUNT(spellings);
        if (at == SPB_COUNT(spellings))
            continue;
        int count = spellings[at].count;
        if (usage->n[count] < number && (!details || (count > SPB_USED_OUTPUT && count < SPB_USED_TOTAL)))
            usage->n[count] = number;
        hints |= spellings[at].hint;
    }
    return hints;
}

spb_usage spb_usage_from(const spb_value *object) {
    spb_usage usage = SPB_NO_USAGE;
    unsigned hints = read_counts(object, false, &usage);
    usage.cache_apart =
        (hints & (BESIDE_INPUT | WHOLE_PROMPT)) == BESIDE_INPUT && usage.n[SPB_USED_TOTAL] < 0;
    usage.reasoning_apart = hints & BESIDE_OUTPUT;
    return usage;
}

static int64_t given(const spb_usage *usage, spb_count count) {
    return usage->n[count] > 0 ? usage->n[count] : 0;
}

int64_t spb_cached_tokens(const spb_usage *usage) {
    return spb_add_capped(given(usage, SPB_USED_CACHE_READ), given(usage, SPB_USED_CACHE_CREATION));
}

spb_usage spb_usage_of(const spb_attrs *attrs) {
    _Static_assert(SPB_KEY_REASONING_TOKENS - SPB_KEY_INPUT_TOKENS == SPB_USED_REASONING,
                   "keys.def has the counts in spb_count's order");
    spb_usage usage = SPB_NO_USAGE;
    for (uint32_t i = attrs->count; i-- > 0;) {
        const spb_attr *attr = &attrs->items[i];
        if (attr->key >= SPB_KEY_INPUT_TOKENS && attr->key <= SPB_KEY_REASONING_TOKENS &&
            attr->value.type == SPB_INT && attr->value.as.integer >= 0)
            usage.n[attr->key - SPB_KEY_INPUT_TOKENS] = attr->value.as.integer;
    }
    return usage;
}

void spb_add_usage(spb_arena *arena, spb_attrs *attrs, const spb_usage *usage) {
    spb_usage whole = *usage;
    int64_t input = given(usage, SPB_USED_INPUT), output = given(usage, SPB_USED_OUTPUT);
    int64_t cached = spb_cached_tokens(usage);
    int64_t unexplained = given(usage, SPB_USED_TOTAL) - spb_add_capped(input, output);
    if (usage->n[SPB_USED_INPUT] >= 0 && (usage->cache_apart || cached > input || unexplained == cached))
        whole.n[SPB_USED_INPUT] = spb_add_capped(input, cached);
    if (usage->n[SPB_USED_OUTPUT] >= 0 && (usage->reasoning_apart || usage->n[SPB_USED_REASONING] > output))
        whole.n[SPB_USED_OUTPUT] = spb_add_capped(output, given(usage, SPB_USED_REASONING));
    for (int count = 0; count < SPB_USED_TOTAL; count++)
        if (whole.n[count] >= 0)
            spb_set(arena, attrs, spb_count_keys[count], spb_int(whole.n[count]));
}
