/* Token counts and costs that add up: input includes cached tokens, and nothing is counted twice. */
#ifndef SPB_GENAI_USAGE_H
#define SPB_GENAI_USAGE_H

#include "genai/attrs.h"

typedef enum spb_count {
    SPB_USED_INPUT,
    SPB_USED_OUTPUT,
    SPB_USED_CACHE_READ,
    SPB_USED_CACHE_CREATION,
    SPB_USED_REASONING,
    SPB_USED_TOTAL, /* The source's own sum. It only helps to tell how the source counted. */
    SPB_USED_COUNT
} spb_count;

typedef struct spb_usage {
    int64_t n[SPB_USED_COUNT]; /* -1 where the source gives none. */
    bool cache_apart;          /* The source is known to leave cached tokens out of its input count. */
    bool reasoning_apart;      /* And reasoning out of its output count. */
} spb_usage;

#define SPB_NO_USAGE ((spb_usage){.n = {-1, -1, -1, -1, -1, -1}})

extern const spb_key spb_count_keys[SPB_USED_TOTAL];

/* The counts that a span has under the conventions' keys. */
spb_usage spb_usage_of(const spb_attrs *attrs);

int64_t spb_cached_tokens(const spb_usage *usage);

/* Reads a usage object as OpenAI, Anthropic, Gemini, Bedrock, LangChain or the Vercel AI SDK writes it. */
spb_usage spb_usage_from(const spb_value *object);

/* Sets the gen_ai.usage.* attributes. Cached tokens are added to the input if they are `cache_apart`, or if
 * the numbers show it: they exceed the input, or the total counts them beside it. */
void spb_add_usage(spb_arena *arena, spb_attrs *attrs, const spb_usage *usage);

#endif
