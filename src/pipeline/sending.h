/* The sink that sends to a backend: it resumes an earlier run, and accounts for every span. */
#ifndef SPB_PIPELINE_SENDING_H
#define SPB_PIPELINE_SENDING_H

#include "export/progress.h"
#include "export/rejects.h"
#include "pipeline/run.h"

typedef struct spb_sending_options {
    const spb_list *inputs; /* With the endpoint, they name the progress file. */
    const char *state_file; /* Instead: progress that lasts. */
    const char *rejects_file;
    int no_resume;
} spb_sending_options;

/* read = accepted + sampled_out + rejected + undelivered. */
typedef struct spb_accounts {
    int64_t read, accepted, sampled_out, rejected, undelivered;
    int64_t accepted_earlier; /* Of the accepted: by an earlier run. */
    int64_t possible_repeats;
    spb_delivery_totals delivery;
    bool resumable;
} spb_accounts;

typedef struct spb_sending {
    spb_sink sink;
    spb_settings *settings;
    spb_reporter reporter;
    spb_delivery *delivery;
    spb_progress *progress; /* NULL if the run cannot resume. */
    spb_unfinished unfinished;
    spb_rejects rejects;
    spb_buffer state_path;
    struct stat state_files[2]; /* The database and its log, which may lie in an input folder. */
    bool lasting, noted_change;
    atomic_int_fast64_t skipped;
    atomic_bool described_spans;
    int64_t unchanged_files;
} spb_sending;

/* The struct must not move. A resumed run puts its earlier --shift-to time in the settings. Close it after
 * a failure too. */
spb_status spb_sending_open(spb_sending *sending, spb_settings *settings, const spb_sending_options *options,
                            spb_reporter reporter, spb_error *error);

/* For spb_source_options.admit: passes over finished files, and notices changed ones. */
bool spb_sending_admit(spb_sending *sending, const char *path, const struct stat *info);

/* Waits for the last answers, and closes the progress file. */
spb_accounts spb_sending_finish(spb_sending *sending, spb_run_result *result);

void spb_sending_close(spb_sending *sending);

#endif
