/* Commands and their options. Parsing, help, the manual page and the completions all come from these rows. */
#ifndef SPB_CLI_COMMAND_H
#define SPB_CLI_COMMAND_H

#include "pipeline/settings.h"

enum {
    CLI_OK = 0,
    CLI_INCOMPLETE = 1,
    CLI_USAGE = 2
};

typedef struct cli_option cli_option;

/* Stores an option's value in its target. Gives NULL, or what the value should have been. */
typedef const char *cli_setter(const cli_option *option, const char *value);

struct cli_option {
    const char *name; /* Without its dashes. */
    const char
        *argument; /* NULL for a switch. Choices are written a|b|c; FILE, DIR and PATH are completed. */
    cli_setter *set;
    void *target;
    const char *help;
    char letter; /* Its short form, or 0. */
};

/* The target's type follows each name. Only lists and pairs may repeat; otherwise the last one wins. */
cli_setter cli_set_on, cli_set_off;    /* int */
cli_setter cli_set_choice;             /* int: the position in `argument` */
cli_setter cli_set_text;               /* const char * */
cli_setter cli_set_count;              /* int64_t, from 1 */
cli_setter cli_set_limit;              /* int64_t, from 0 */
cli_setter cli_set_size;               /* int64_t bytes */
cli_setter cli_set_duration;           /* int64_t nanoseconds */
cli_setter cli_set_time;               /* int64_t; "now" is allowed */
cli_setter cli_set_share;              /* double, from 0 to 1 */
cli_setter cli_set_amount;             /* double, from 0 */
cli_setter cli_add_text, cli_add_pair; /* spb_list */

typedef struct cli_group {
    const char *title;
    const cli_option *options; /* Ends with a row that has no name. */
} cli_group;

enum {
    CLI_MOST_GROUPS = 16
};

typedef struct cli_command {
    const char *name;
    const char *operands; /* For the usage line. */
    const char *summary;
    const char *description; /* Optional: a paragraph for the command's own help. */
    const cli_group *groups[CLI_MOST_GROUPS];
    int (*run)(void); /* Gives the exit status. */
} cli_command;

/* NULL past the last. */
const cli_command *cli_command_at(size_t index);

/* The groups that commands share; they fill cli_settings. */
extern const cli_group cli_input_options, cli_selection_options, cli_mapping_options, cli_content_options,
    cli_sampling_options, cli_export_options, cli_general_options;

/* What the command line said. */
extern spb_settings cli_settings;
extern spb_list cli_operands;   /* In order, with those after "--". */
extern char **cli_after_dashes; /* The arguments after "--", ending in NULL; NULL without one. */
extern int cli_quiet, cli_wants_help;

/* Gives an exit status; it has printed what is wrong. */
int cli_parse(const cli_command *command, char **arguments);

void cli_print_help(const cli_command *command);
void cli_print_overview(void);

#endif
