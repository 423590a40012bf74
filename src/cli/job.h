/* What the commands that read INPUT... have in common: checking the call, running, and the exit status. */
#ifndef SPB_CLI_JOB_H
#define SPB_CLI_JOB_H

#include <cjson/cJSON.h>

#include "cli/command.h"
#include "cli/watch.h"
#include "pipeline/sending.h"

enum {
    CLI_MOST_OUTPUTS = 4
};

/* A zeroed struct is ready to be opened. It must not move. */
typedef struct cli_job {
    spb_pipeline pipeline;
    spb_run_result result;
    cli_watch watch;
    spb_sending *sending; /* Set by `send`. */
    cJSON *unreadable;    /* The first problems: file, line and message. */
    int problem_count;
    struct stat outputs[CLI_MOST_OUTPUTS];
    int output_count;
} cli_job;

/* These give an exit status, and have printed what is wrong. Close the job whatever they give. */

/* Resolves cli_settings, checks that cli_operands exist, and opens the pipeline. */
int cli_job_open(cli_job *job);

/* Refuses an output that is one of the inputs. Call it before the file is emptied. NULL is fine. */
int cli_job_check_output(const char *path);

/* Opens a file for the job's output, or standard output for NULL and "-". A folder's walk passes over it.
 * Under capture it is created for its owner alone. */
int cli_job_open_output(cli_job *job, const char *path, int *fd);

/* Makes the walk pass over a file that is open already. */
void cli_job_ignore(cli_job *job, int fd);

/* Incomplete if the run failed, a record was unreadable, or no trace was found. */
int cli_job_run(cli_job *job, const spb_sink *sink);

void cli_job_close(cli_job *job);

static inline int cli_worst(int a, int b) {
    return a > b ? a : b;
}

#endif
