#include "genai/terms.h"

static const spb_vocabulary *const vocabularies[] = {
    &spb_gen_ai_terms,        &spb_llm_terms,      &spb_vercel_terms,    &spb_mlflow_terms,
    &spb_traceloop_terms,     &spb_langfuse_terms, &spb_langsmith_terms, &spb_adk_terms,
    &spb_openinference_terms, &spb_vendor_terms};

static const spb_term *term_in(const spb_vocabulary *vocabulary, spb_str name, spb_str *rest) {
    if (!spb_str_strip(&name, vocabulary->prefix) || !name.len)
        return NULL;
    for (const spb_term *term = vocabulary->terms; term < vocabulary->terms + vocabulary->count; term++) {
        if (term->name.len && term->name.ptr[0] != name.ptr[0])
            continue;
        if (term->is_prefix ? spb_str_starts(name, term->name) : spb_str_eq(name, term->name)) {
            *rest = spb_str_from(name, term->name.len);
            return term;
        }
    }
    return NULL;
}

const spb_term *spb_llm_term(spb_str name, spb_str *rest) {
    const spb_term *term = NULL;
    for (size_t i = 0; !term && i < SPB_COUNT(vocabularies); i++)
        term = term_in(vocabularies[i], name, rest);
    return term;
}

const spb_term *spb_any_term(spb_str name, spb_str *rest) {
    const spb_term *term = spb_llm_term(name, rest);
    return term ? term : term_in(&spb_companion_terms, name, rest);
}
