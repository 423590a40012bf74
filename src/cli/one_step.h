/* What `exec` and `span` share: one step that flags describe, sent through the C API. */
#ifndef SPB_CLI_ONE_STEP_H
#define SPB_CLI_ONE_STEP_H

#include "api/config.h"
#include "cli/command.h"

extern const cli_group cli_step_options;

/* Like cli_set_text, but the text may be empty, as the output of a command may be. */
cli_setter cli_set_any_text;

typedef struct cli_one_step {
    spb_config config;
    spb_context parent, context;
    spb_str state;
    spb_exporter *exporter;
} cli_one_step;

/* Chooses the step's ids, under --traceparent or TRACEPARENT. It starts no thread. */
void cli_place_step(cli_one_step *one);

/* Opens the exporter, and starts the step with what the flags say. `name` serves without --name. Gives an
 * exit status, and has printed what is wrong. */
int cli_start_step(cli_one_step *one, const char *name, spb_step **step);

/* Ends the step, and waits until it is accepted, refused or given up. Gives an exit status. */
int cli_send_step(cli_one_step *one, spb_step *step);

#endif
