/* The sink that writes text, in the input's order, to a file. */
#ifndef SPB_PIPELINE_WRITING_H
#define SPB_PIPELINE_WRITING_H

#include "pipeline/worker.h"

typedef enum spb_packing {
    SPB_PLAIN,
    SPB_PACK_GZIP,
    SPB_PACK_ZSTD
} spb_packing;

/* Appends one trace's text. It may run on several threads at once. */
typedef void spb_renderer(void *context, spb_workspace *work, const spb_cleared *cleared, spb_buffer *out);

typedef struct spb_writing {
    spb_renderer *render;
    void *context;
    int fd;
    const char *name; /* For messages. */
    spb_packing packing;
} spb_writing;

/* The sink borrows `writing`. */
spb_sink spb_writing_sink(spb_writing *writing);

/* OTLP/JSON, a line a trace. The context is the spb_settings. */
spb_renderer spb_render_otlp_json;

#endif
