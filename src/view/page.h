/* The trace page: one HTML file, written as its head, a block of data for each trace, and its foot. */
#ifndef SPB_VIEW_PAGE_H
#define SPB_VIEW_PAGE_H

#include "pipeline/writing.h"

void spb_page_head(spb_buffer *out, bool content_captured);
spb_renderer spb_render_page_trace;
void spb_page_foot(spb_buffer *out);

/* The files in view/page, which cmake/Page.cmake embeds. */
extern const spb_str spb_page_markup, spb_page_style, spb_page_script;

#endif
