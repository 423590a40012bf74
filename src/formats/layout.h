/* Parents and times for the spans of a record that holds a whole trace but need not give either well. */
#ifndef SPB_FORMATS_LAYOUT_H
#define SPB_FORMATS_LAYOUT_H

#include "model/trace.h"

/* What the source says of one span. */
typedef struct spb_placement {
    int64_t start;     /* 0 if not given. */
    int64_t duration;  /* -1 if not given: the span then covers its children. */
    spb_str parent_id; /* As spelled, for the mark on a span whose parent is missing. */
} spb_placement;

/* Hangs spans whose parent is missing, and one span of each cycle, under the root. Then sets every span's
 * times: its own start wins; otherwise siblings lie end to end from their parent's start, or all start with
 * it if they do not fit. Top spans start at `start`. There is one placement a span. */
void spb_lay_out(spb_arena *arena, spb_trace *trace, spb_placement *placements, int64_t start);

#endif
