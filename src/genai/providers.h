/* Provider names, as the registry spells them. */
#ifndef SPB_GENAI_PROVIDERS_H
#define SPB_GENAI_PROVIDERS_H

#include "base/str.h"

/* The registry's name for a provider that we know under this spelling; else empty. */
spb_str spb_known_provider(spb_str spelling);

/* The registry's name if we know the provider, else the spelling as it is. */
spb_str spb_provider_name(spb_str spelling);

/* Splits "ollama:llama3.1:8b" or "openai/gpt-4.1". If the prefix is no provider, as in "llama3.1:8b",
 * the provider is empty and the model is the whole id. */
void spb_split_model_id(spb_str id, spb_str *provider, spb_str *model);

#endif
