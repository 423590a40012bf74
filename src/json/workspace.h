/* One thread's working memory, which every stage up to the encoder uses. A zeroed struct is ready. */
#ifndef SPB_JSON_WORKSPACE_H
#define SPB_JSON_WORKSPACE_H

#include "json/parse.h"

typedef struct spb_workspace {
    spb_arena arena; /* Reset after each record or trace. */
    spb_json json;
    spb_buffer scratch; /* Any call that takes the workspace may overwrite it. */
} spb_workspace;

static inline void spb_workspace_free(spb_workspace *work) {
    spb_arena_free(&work->arena);
    spb_json_free(&work->json);
    spb_buffer_free(&work->scratch);
}

#endif
