/* What a backend has accepted, so that a later run sends only the rest. It holds hashes of records,
 * counts, and the paths of finished files; docs/backfill.md describes the file. Thread-safe. */
#ifndef SPB_EXPORT_PROGRESS_H
#define SPB_EXPORT_PROGRESS_H

#include "export/delivery.h"

typedef struct spb_progress spb_progress;

typedef struct spb_progress_setup {
    const char *path;
    bool lasting;            /* It is kept after a run that succeeds, and remembers finished files. */
    uint64_t output_options; /* A hash of what decides where spans go and what they hold. */
    uint64_t select_options; /* A hash of what decides which spans go. */
    spb_reporter reporter;
} spb_progress_setup;

/* What an earlier run that did not succeed left behind; all 0 if there was none. */
typedef struct spb_unfinished {
    int64_t started, shift_to;
    int64_t accepted, rejected; /* Spans; the latter by partial rejections, which are not sent again. */
    int64_t in_flight;          /* Spans in requests that got no answer, which may repeat. */
} spb_unfinished;

/* See spb_store_open for the failures. */
spb_status spb_progress_open(const spb_progress_setup *setup, spb_progress **progress,
                             spb_unfinished *unfinished, spb_error *error);

/* Notes this run's start, and the time that it shifts traces to. */
void spb_progress_begin(spb_progress *progress, int64_t shift_to);

/* Whether any earlier run's acceptances are known. If not, the next function is never true. */
bool spb_progress_has_history(const spb_progress *progress);

/* `memo` is the caller's, starts zeroed, and saves a query for each further span of a record. */
bool spb_progress_was_accepted(spb_progress *progress, spb_origin origin, spb_origin_run *memo);

typedef enum spb_file_state {
    SPB_FILE_NEW,
    SPB_FILE_CHANGED,
    SPB_FILE_FINISHED
} spb_file_state;

/* For lasting progress: how the file compares with the last run that succeeded. If this run does too, the
 * file is finished as it is now. */
spb_file_state spb_progress_meet_file(spb_progress *progress, const char *path, int64_t size,
                                      int64_t modified);

void spb_progress_in_flight(spb_progress *progress, int64_t spans);
void spb_progress_record(spb_progress *progress, const spb_batch *batch, const spb_settlement *settlement);

/* `finished` says that another run would have nothing to add. Gives whether one can resume from the file. */
bool spb_progress_close(spb_progress *progress, bool finished);

#endif
