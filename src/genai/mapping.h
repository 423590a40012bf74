/* The gen_ai stage: what every trace needs whichever reader made it. */
#ifndef SPB_GENAI_MAPPING_H
#define SPB_GENAI_MAPPING_H

#include "genai/attrs.h"
#include "model/counters.h"
#include "json/workspace.h"

typedef enum spb_names {
    SPB_NAMES_CONVENTION,
    SPB_NAMES_SOURCE,
    SPB_NAMES_GENERIC
} spb_names;
typedef enum spb_semconv {
    SPB_SEMCONV_1_41,
    SPB_SEMCONV_GENAI_0_1
} spb_semconv;

typedef struct spb_mapping {
    spb_str site_prefix;  /* The namespace and its dot. */
    const char *provider; /* For spans that need one and have none; may be NULL. */
    int names;            /* An spb_names. */
    int semconv;          /* An spb_semconv. */
} spb_mapping;

/* Translates other vocabularies, makes span ids unique, names spans and counts what is missing. */
void spb_map_trace(spb_workspace *work, const spb_mapping *mapping, spb_trace *trace, spb_counters *counters);

/* A resource with this service.name, if it is not empty, and our own scope. NULL without memory. */
spb_emitter *spb_own_emitter(spb_arena *arena, spb_str service_name);

#endif
