/* The closing summary on standard error, and the same facts as JSON. `accounts` is NULL unless spans were
 * sent. */
#ifndef SPB_CLI_SUMMARY_H
#define SPB_CLI_SUMMARY_H

#include "cli/job.h"

void cli_print_summary(const spb_run_result *result, const spb_accounts *accounts);

/* The caller deletes it. NULL without memory. */
cJSON *cli_make_report(const cli_job *job, const spb_accounts *accounts);

/* Adds the value's JSON and a line end. */
void cli_add_json(spb_buffer *out, const cJSON *value);

/* The withheld keys, the most frequent first, on the arena; their values are spb_withheld. NULL without
 * memory. */
spb_table_entry *cli_sorted_withheld(spb_arena *arena, const spb_findings *findings);

#endif
