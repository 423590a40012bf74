/* What a replay found: for people, for programs, and for the backend. */
#ifndef SPB_REPLAY_REPORT_H
#define SPB_REPLAY_REPORT_H

#include "pipeline/worker.h"
#include "replay/replay.h"

void spb_report_as_text(const spb_replay *replay, spb_buffer *out);
void spb_report_as_json(const spb_replay *replay, spb_buffer *out);

/* Takes a span for each judged case, under its original root, through the worker to its sink. */
spb_status spb_report_as_spans(const spb_replay *replay, spb_worker *worker, spb_error *error);

#endif
