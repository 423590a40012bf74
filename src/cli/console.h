/* Standard error: messages, and the progress line under them. Thread-safe. */
#ifndef SPB_CLI_CONSOLE_H
#define SPB_CLI_CONSOLE_H

#include "base/buffer.h"

/* Prints "spanbridge: " and the text, made printable. Under --quiet, only problems. */
extern const spb_reporter cli_reporter;

#define cli_error(...) spb_say(&cli_reporter, SPB_PROBLEM, __VA_ARGS__)

/* Prints the error, and gives the exit status that it calls for. */
int cli_fail(const spb_error *error);

/* Writes all of it to standard output, and frees it. Gives an exit status. */
int cli_print(spb_buffer *text);

/* Writes lines that are printable already. */
void cli_say_lines(spb_str lines);

/* Replaces the progress line; "" removes it. */
void cli_show_progress(const char *line);

#endif
