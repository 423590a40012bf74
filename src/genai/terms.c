#include "genai/terms.h"

#include <pthread.h>

static const spb_vocabulary *const vocabularies[] = {
    &spb_gen_ai_terms,        &spb_llm_terms,      &spb_vercel_terms,    &spb_mlflow_terms,
    &spb_traceloop_terms,     &spb_langfuse_terms, &spb_langsmith_terms, &spb_adk_terms,
    &spb_openinference_terms, &spb_vendor_terms};

enum {
    OPENING_COUNT = 4096
};

/* Whether any term's name starts as the given one does. Most names are of no vocabulary, and this tells so
 * at once. Written once, and constant from then on. */
static bool openings[OPENING_COUNT];
static pthread_once_t openings_noted = PTHREAD_ONCE_INIT;

/* Every term's name has three bytes or more. */
static size_t opening_of(spb_str name) {
    const unsigned char *bytes = (const unsigned char *)name.ptr;
    return ((size_t)bytes[0] * 961 + (size_t)bytes[1] * 31 + bytes[2]) % OPENING_COUNT;
}

static void note_vocabulary(const spb_vocabulary *vocabulary) {
    for (size_t i = 0; i < vocabulary->count; i++)
        openings[opening_of(vocabulary->prefix.len ? vocabulary->prefix : vocabulary->terms[i].name)] = true;
}

static void note_openings(void) {
    for (size_t i = 0; i < SPB_COUNT(vocabularies); i++)
        note_vocabulary(vocabularies[i]);
    note_vocabulary(&spb_companion_terms);
}

static bool may_be_term(spb_str name) {
    pthread_once(&openings_noted, note_openings);
    return name.len >= 3 && openings[opening_of(name)];
}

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
    if (!may_be_term(name))
        return NULL;
    for (size_t i = 0; !term && i < SPB_COUNT(vocabularies); i++)
        term = term_in(vocabularies[i], name, rest);
    return term;
}

const spb_term *spb_any_term(spb_str name, spb_str *rest) {
    const spb_term *term = spb_llm_term(name, rest);
    return term || !may_be_term(name) ? term : term_in(&spb_companion_terms, name, rest);
}
