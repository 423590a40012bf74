/* What is generated from the commands' rows, besides --help. */
#ifndef SPB_CLI_MANUAL_H
#define SPB_CLI_MANUAL_H

#include "base/buffer.h"
#include "cli/command.h"

extern const cli_command cli_manual;

void cli_add_bash_completion(spb_buffer *out);
void cli_add_zsh_completion(spb_buffer *out);

#endif
