#include "genai/request.h"

#include "model/coerce.h"

#define SETTINGS(X)                           \
    X("temperature", TEMPERATURE)             \
    X("top_p", TOP_P)                         \
    X("top_k", TOP_K)                         \
    X("max_tokens", MAX_TOKENS)               \
    X("max_completion_tokens", MAX_TOKENS)    \
    X("max_output_tokens", MAX_TOKENS)        \
    X("frequency_penalty", FREQUENCY_PENALTY) \
    X("presence_penalty", PRESENCE_PENALTY)   \
    X("seed", SEED)                           \
    X("n", CHOICE_COUNT)                      \
    X("stream", STREAM)                       \
    X("stop", STOP_SEQUENCES)                 \
    X("stop_sequences", STOP_SEQUENCES)

uint32_t spb_add_request_settings(spb_arena *arena, spb_attrs *attrs, const spb_value *settings) {
#define NAME(name, key) SPB_STR_INIT(name),
#define KEY(name, key) SPB_KEY_##key,
    static const spb_str names[] = {SETTINGS(NAME)};
    static const spb_key keys[] = {SETTINGS(KEY)};
    const spb_value *found[SPB_COUNT(names)];
    if (!spb_member_count(settings))
        return 0;
    uint32_t others = spb_pick(settings, names, SPB_COUNT(names), found);
    for (size_t i = 0; i < SPB_COUNT(names); i++) {
        spb_value value;
        if (spb_is_missing(found[i]) || spb_find(attrs, keys[i]))
            continue;
        if (!spb_convert(arena, keys[i], found[i], &value))
            others++;
        else if (keys[i] != SPB_KEY_STREAM || value.as.boolean)
            spb_add(arena, attrs, keys[i], value);
    }
    return others;
}
