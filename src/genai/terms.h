/* The attribute names of other vocabularies, and what each means. The tables are in vocabularies/. */
#ifndef SPB_GENAI_TERMS_H
#define SPB_GENAI_TERMS_H

#include "genai/usage.h"

/* An attribute that keeps its name keeps its class too; but only the registry's stay under gen_ai.*. */
typedef enum spb_role {
    SPB_ROLE_KEEP,
    SPB_ROLE_CONTENT, /* Goes under the site namespace as content. */
    SPB_ROLE_FIELD,   /* The application's own data: goes there as an unknown field. */
    SPB_ROLE_RENAME,  /* Is the key `target`. */
    SPB_ROLE_IMPLY,   /* Stays, and gives the key `target` where nothing else does. */
    SPB_ROLE_COUNT,   /* Is the spb_count `target`. */
    SPB_ROLE_LIST,    /* Is part of an item of the spb_indexed_list `target`; the index follows the prefix. */
    SPB_ROLE_CLUE,    /* Stays, and fills the spb_slot `target`. */
    SPB_ROLE_PAYLOAD  /* Content that fills the spb_slot `target`; its key depends on the span's operation. */
} spb_role;

typedef enum spb_indexed_list {
    SPB_LIST_INPUT,
    SPB_LIST_OUTPUT,
    SPB_LIST_TOOLS,
    SPB_LIST_DOCUMENTS,
    SPB_LIST_COUNT
} spb_indexed_list;

typedef enum spb_slot {
    SPB_SLOT_KIND,
    SPB_SLOT_SUBJECT, /* The name of the tool, agent or workflow. */
    SPB_SLOT_USAGE,   /* An object of counts. */
    SPB_SLOT_COST,    /* A number, or an object with a total. */
    SPB_SLOT_INPUT_COST,
    SPB_SLOT_OUTPUT_COST,
    SPB_SLOT_FIRST_CHUNK_MS,
    SPB_SLOT_PARAMETERS,
    SPB_SLOT_INPUT,
    SPB_SLOT_OUTPUT,
    SPB_SLOT_REPLY_CALLS,
    SPB_SLOT_REPLY_REASONING,
    SPB_SLOT_TOOLS,
    SPB_SLOT_COUNT
} spb_slot;

/* A name less its vocabulary's prefix. The first row that matches counts. */
typedef struct spb_term {
    spb_str name;
    bool is_prefix;
    uint8_t role;
    uint16_t target;
} spb_term;

#define SPB_TERM(name, role, target) \
    { SPB_STR_INIT(name), false, SPB_ROLE_##role, target }
#define SPB_TERMS_UNDER(prefix, role, target) \
    { SPB_STR_INIT(prefix), true, SPB_ROLE_##role, target }

typedef struct spb_vocabulary {
    spb_str prefix;
    const spb_term *terms;
    size_t count;
} spb_vocabulary;

#define SPB_VOCABULARY(prefix, terms) \
    { SPB_STR_INIT(prefix), terms, SPB_COUNT(terms) }

extern const spb_vocabulary spb_gen_ai_terms, spb_llm_terms, spb_openinference_terms, spb_traceloop_terms,
    spb_vercel_terms, spb_mlflow_terms, spb_langfuse_terms, spb_langsmith_terms, spb_adk_terms,
    spb_vendor_terms, spb_companion_terms;

/* The term for a name that only LLM instrumentation writes, or NULL. `rest` is what follows a prefix. */
const spb_term *spb_llm_term(spb_str name, spb_str *rest);

/* Also for names that any program might use, such as tool.name, which mean something beside such a term. */
const spb_term *spb_any_term(spb_str name, spb_str *rest);

#endif
