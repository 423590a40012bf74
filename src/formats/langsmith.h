/* The second half of the LangSmith reader: from merged runs to spans. */
#ifndef SPB_FORMATS_LANGSMITH_H
#define SPB_FORMATS_LANGSMITH_H

#include "formats/format.h"

/* A dotted order lists a run's ancestors and the run, each as 20260214T235856497512Z and an id. These give
 * the id of the first entry, and that of the entry `back` from the end; empty if there is none. */
spb_str spb_dotted_root(spb_str order);
spb_str spb_dotted_id(spb_str order, int back);

void spb_finish_langsmith(spb_workspace *work, spb_trace *trace);

#endif
