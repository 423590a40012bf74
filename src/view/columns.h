/* Text in terminal columns. Whatever a trace holds stays text. */
#ifndef SPB_VIEW_COLUMNS_H
#define SPB_VIEW_COLUMNS_H

#include <cjson/cJSON.h>

#include "base/buffer.h"

/* Adds printable text, cut with an ellipsis to at most `most` columns. Gives how many it takes. */
size_t spb_add_cell(spb_buffer *out, spb_str text, size_t most);

void spb_add_blanks(spb_buffer *out, size_t count);

/* Draws at most `most_rows` of an array of flat objects, under the first one's keys. */
void spb_add_table(spb_buffer *out, const cJSON *rows, int most_rows);

#endif
