/* What differs between two answers. */
#ifndef SPB_REPLAY_DIFF_H
#define SPB_REPLAY_DIFF_H

#include "json/workspace.h"

/* An array with a string for each sentence or line, after "- ", "+ " or two blanks. Answers that are not
 * text are compared as indented JSON. */
spb_value spb_diff(spb_workspace *work, const spb_value *before, const spb_value *after);

#endif
