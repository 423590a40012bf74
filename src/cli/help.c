/* --help. */
#include <stdio.h>

#include "cli/command.h"

enum {
    WIDTH = 100,
    HELP_COLUMN = 32
};

/* Goes on from column `at`, and starts further lines at `indent`. */
static void print_wrapped(const char *text, int at, int indent) {
    for (spb_str rest = spb_cstr(text); rest.len;) {
        spb_str word = spb_str_split(&rest, ' ');
        if (at > indent && at + 1 + (int)word.len > WIDTH)
            at = printf("\n") - 1;
        at += printf("%*s%.*s", at < indent ? indent - at : at > indent, "", SPB_PRINT(word));
    }
    putchar('\n');
}

static void print_option(const cli_option *option) {
    int at = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
    at += printf("--%s%s%s", option->name, option->argument ? " " : "",
                 option->argument ? option->argument : "");
    print_wrapped(option->help, at + 2 > HELP_COLUMN ? printf("\n") - 1 : at, HELP_COLUMN);
}

void cli_print_help(const cli_command *command) {
    printf("Usage: spanbridge %s [OPTION]...%s%s\n\n", command->name, command->operands[0] ? " " : "",
           command->operands);
    print_wrapped(command->description ? command->description : command->summary, 0, 0);
    for (const cli_group *const *group = command->groups; *group; group++) {
        printf("\n%s:\n", (*group)->title);
        for (const cli_option *option = (*group)->options; option->name; option++)
            print_option(option);
    }
}

void cli_print_overview(void) {
    puts("Usage: spanbridge COMMAND [OPTION]... [INPUT]...\n\n"
         "Turns the step records of LLM applications into OpenTelemetry spans, and exports "
         "them.\n\nCommands:");
    for (size_t i = 0; cli_command_at(i); i++)
        printf("  %-12s%s\n", cli_command_at(i)->name, cli_command_at(i)->summary);
    puts("\nAn input is a file, a folder or -. Content is withheld unless you pass --capture-content.\n"
         "Exit status: 0 if all went through; 1 if something was rejected or is undelivered, or no trace\n"
         "was found; 2 if the call or the configuration is wrong.\n\n"
         "`spanbridge COMMAND --help` lists a command's options, and `spanbridge --version` the release.");
}
