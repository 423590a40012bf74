/* The table of commands, and the choice between them. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/console.h"

extern const cli_command cli_send, cli_convert, cli_show, cli_check, cli_serve, cli_exec, cli_span,
    cli_feedback, cli_cases, cli_replay, cli_formats, cli_backends, cli_manual;

const cli_command *cli_command_at(size_t index) {
    static const cli_command *const commands[] = {
        &cli_send,     &cli_convert, &cli_show,   &cli_check,   &cli_serve,    &cli_exec,  &cli_span,
        &cli_feedback, &cli_cases,   &cli_replay, &cli_formats, &cli_backends, &cli_manual};
    return index < SPB_COUNT(commands) ? commands[index] : NULL;
}

static const cli_command *command_named(const char *name) {
    for (size_t i = 0; cli_command_at(i); i++)
        if (strcmp(cli_command_at(i)->name, name) == 0)
            return cli_command_at(i);
    cli_error("there is no command \"%s\"; `spanbridge --help` lists them", name);
    return NULL;
}

static int dispatch(char **arguments) {
    bool help = !arguments[0] || spb_word_in(spb_cstr(arguments[0]), "help|--help|-h");
    if (help && (!arguments[0] || !arguments[1])) {
        cli_print_overview();
        return arguments[0] ? CLI_OK : CLI_USAGE;
    }
    if (spb_word_in(spb_cstr(arguments[0]), "version|--version|-V")) {
        puts("spanbridge " SPB_VERSION);
        return CLI_OK;
    }
    const cli_command *command = command_named(arguments[help]);
    int status = !command ? CLI_USAGE : help ? CLI_OK : cli_parse(command, arguments + 1);
    if (status != CLI_OK)
        return status;
    if (!help && !cli_wants_help)
        return command->run();
    cli_print_help(command);
    return CLI_OK;
}

int main(int count, char **arguments) {
    spb_settings_init(&cli_settings);
    int status = count > 0 ? dispatch(arguments + 1) : CLI_USAGE;
    spb_settings_free(&cli_settings);
    return status;
}
