#include "genai/providers.h"

static const struct {
    spb_str name;
    const char *spellings;
} providers[] = {
    {SPB_STR_INIT("openai"), ""},
    {SPB_STR_INIT("anthropic"), ""},
    {SPB_STR_INIT("ollama"), "ollama_chat"},
    {SPB_STR_INIT("aws.bedrock"), "bedrock|aws|aws_bedrock|amazon_bedrock|amazon-bedrock|bedrock_converse"},
    {SPB_STR_INIT("azure.ai.openai"), "azure|azure_openai|azure-openai|azureopenai|az.ai.openai"},
    {SPB_STR_INIT("azure.ai.inference"), "azure_ai|az.ai.inference"},
    {SPB_STR_INIT("gcp.gemini"), "gemini|google-gla|google_ai|google.generative-ai"},
    {SPB_STR_INIT("gcp.vertex_ai"), "vertex|vertex_ai|vertexai|google_vertexai|google-vertex|google.vertex"},
    {SPB_STR_INIT("gcp.gen_ai"), "google|google_genai|google-genai"},
    {SPB_STR_INIT("cohere"), ""},
    {SPB_STR_INIT("deepseek"), ""},
    {SPB_STR_INIT("groq"), ""},
    {SPB_STR_INIT("ibm.watsonx.ai"), "watsonx|ibm"},
    {SPB_STR_INIT("mistral_ai"), "mistral|mistralai"},
    {SPB_STR_INIT("perplexity"), ""},
    {SPB_STR_INIT("x_ai"), "xai|x-ai"},
    {SPB_STR_INIT("openrouter"), ""},
    {SPB_STR_INIT("vllm"), "hosted_vllm"},
};

spb_str spb_known_provider(spb_str spelling) {
    for (size_t i = 0; i < SPB_COUNT(providers); i++)
        if (spb_str_ieq(spelling, providers[i].name))
            return providers[i].name;
    for (size_t i = 0; i < SPB_COUNT(providers); i++)
        if (spb_word_in(spelling, providers[i].spellings))
            return providers[i].name;
    return SPB_STR("");
}

spb_str spb_provider_name(spb_str spelling) {
    enum {
        LONGEST_SPELLING = 64
    };
    /* The Vercel AI SDK appends the API, as in openai.responses and google.vertex.chat. */
    for (spb_str head = spelling; head.len && head.len <= LONGEST_SPELLING;) {
        spb_str known = spb_known_provider(head), api = spb_pop_word(&head);
        if (known.len)
            return known;
        if (!spb_word_in(api, "chat|responses|completion|messages|embedding|embeddings|image") ||
            !spb_str_ends(head, SPB_STR(".")))
            break;
        head.len--;
    }
    return spelling;
}

/* "mistral:7b" and "mistral:latest" are a local model and its tag, not a provider and its model. */
static bool is_model_tag(spb_str text) {
    size_t size = 0;
    while (size < text.len && (spb_is_digit(text.ptr[size]) || spb_is_one_of(text.ptr[size], ".x")))
        size++;
    return (size && size < text.len && spb_lower(text.ptr[size]) == 'b') ||
           spb_word_in(text, "latest|instruct");
}

void spb_split_model_id(spb_str id, spb_str *provider, spb_str *model) {
    *provider = SPB_STR("");
    *model = id;
    size_t cut = 0;
    while (cut < id.len && id.ptr[cut] != ':' && id.ptr[cut] != '/')
        cut++;
    if (cut + 1 >= id.len || (id.ptr[cut] == ':' && is_model_tag(spb_str_from(id, cut + 1))))
        return;
    *provider = spb_known_provider(spb_str_head(id, cut));
    if (provider->len)
        *model = spb_str_from(id, cut + 1);
}
