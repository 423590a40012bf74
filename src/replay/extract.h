/* Finding in a mapped trace, of any format, what a replay needs. */
#ifndef SPB_REPLAY_EXTRACT_H
#define SPB_REPLAY_EXTRACT_H

#include "genai/operations.h"
#include "model/tree.h"
#include "replay/case.h"

typedef struct spb_extraction {
    spb_workspace *work;
    spb_trace trace; /* Its spans are in the order in which they started. */
    spb_tree tree;
    spb_builder lacks; /* Strings, each of which can follow "lacks". */
    bool unusable;     /* A replay cannot do without one of them. */
} spb_extraction;

/* Fills `state`, and gives the case. It borrows from the trace and lives on the workspace's arena. */
spb_value spb_extract_case(spb_extraction *state, spb_workspace *work, const spb_trace *trace);

/* The rest is shared by the files that extract. */

spb_value spb_extract_tool_calls(spb_extraction *state);

void spb_note_lack(spb_extraction *state, bool needed, spb_str what);

/* The value under the first of the names, such as "input|input.value", that the span has in the site
 * namespace or outside it; JSON text is parsed. */
spb_value spb_value_under(spb_workspace *work, const spb_span *span, const char *names);

#endif
