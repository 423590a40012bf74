/* The sink behind `check`: what an archive holds, and where sensitive data sits in it. */
#ifndef SPB_VIEW_CENSUS_H
#define SPB_VIEW_CENSUS_H

#include <cjson/cJSON.h>

#include "pipeline/worker.h"

typedef enum spb_census_topic {
    SPB_BY_FORMAT,
    SPB_BY_STEP,
    SPB_BY_MODEL,
    SPB_BY_MODEL_PAIR,
    SPB_BY_PLACE,
    SPB_TOPIC_COUNT
} spb_census_topic;

/* Zero it, and set `redaction`. */
typedef struct spb_census {
    const spb_redaction *redaction;
    spb_arena arena;
    spb_table rows[SPB_TOPIC_COUNT];
    int64_t model_decided_steps, errors;
} spb_census;

spb_sink spb_census_sink(spb_census *census);

/* Adds the counts, and an array for each topic. */
void spb_census_report(spb_census *census, cJSON *report);

#endif
