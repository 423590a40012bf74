/* A trace as a waterfall, for a terminal. */
#ifndef SPB_VIEW_WATERFALL_H
#define SPB_VIEW_WATERFALL_H

#include "pipeline/writing.h"

typedef struct spb_waterfall {
    size_t columns;
    bool colour;
    int with_attributes;
} spb_waterfall;

/* Sets the width and the colours to suit the file. */
void spb_waterfall_fit(spb_waterfall *style, int fd);

/* The context is an spb_waterfall. */
spb_renderer spb_render_waterfall;

#endif
