/* Completion scripts for bash and zsh. */
#include "cli/manual.h"
#include "export/backends.h"
#include "formats/format.h"

typedef enum completion {
    NOTHING,
    FILES,
    FOLDERS,
    CHOICES,
    COMMANDS
} completion;

static bool is_choices(const char *argument) {
    return strchr(argument, '|') && !spb_is_upper(argument[0]);
}

static completion of_argument(const cli_option *option) {
    if (is_choices(option->argument) || option->target == &cli_settings.format ||
        option->target == &cli_settings.backend)
        return CHOICES;
    spb_str argument = spb_cstr(option->argument);
    return spb_word_in(argument, "FILE|PATH") ? FILES : spb_word_in(argument, "DIR") ? FOLDERS : NOTHING;
}

static completion of_operands(const cli_command *command) {
    if (is_choices(command->operands))
        return CHOICES;
    if (strstr(command->operands, "-- COMMAND") == command->operands)
        return COMMANDS;
    return command->operands[0] && !strstr(command->operands, "_ID") ? FILES : NOTHING;
}

/* Each word is followed by a space. */
static void add_words(spb_buffer *out, const char *choices) {
    for (spb_str rest = spb_cstr(choices); rest.len;) {
        spb_buffer_add_str(out, spb_str_split(&rest, '|'));
        spb_buffer_add_char(out, ' ');
    }
}

static void add_choices(spb_buffer *out, const cli_option *option) {
    if (option->target == &cli_settings.format)
        for (size_t i = 0; spb_format_at(i); i++)
            add_words(out, spb_format_at(i)->name);
    else if (option->target == &cli_settings.backend)
        for (size_t i = 0; spb_backend_at(i); i++)
            add_words(out, spb_backend_at(i)->name);
    else
        add_words(out, option->argument);
}

static void for_each_option(spb_buffer *out, const cli_command *command,
                            void (*add)(spb_buffer *, const cli_option *)) {
    for (const cli_group *const *group = command->groups; *group; group++)
        for (const cli_option *option = (*group)->options; option->name; option++)
            add(out, option);
}

static const char *const bash_actions[] = {[NOTHING] = "",
                                           [FILES] = "action=file",
                                           [FOLDERS] = "action=directory",
                                           [CHOICES] = "words='",
                                           [COMMANDS] = "action=command"};

static void add_bash_name(spb_buffer *out, const cli_option *option) {
    spb_buffer_printf(out, "--%s ", option->name);
}

static void add_bash_case(spb_buffer *out, const cli_option *option) {
    if (!option->argument)
        return;
    spb_buffer_printf(out, "        --%s", option->name);
    if (option->letter)
        spb_buffer_printf(out, "|-%c", option->letter);
    spb_buffer_printf(out, ") %s", bash_actions[of_argument(option)]);
    if (of_argument(option) == CHOICES) {
        add_choices(out, option);
        spb_buffer_add_char(out, '\'');
    }
    spb_buffer_add_cstr(out, " ;;\n");
}

static void add_bash_command(spb_buffer *out, const cli_command *command) {
    spb_buffer_printf(out, "    %s)\n        case $previous in\n", command->name);
    for_each_option(out, command, add_bash_case);
    spb_buffer_add_cstr(out, "        *) if [[ $current == -* ]]; then words='");
    for_each_option(out, command, add_bash_name);
    spb_buffer_printf(out, "'; else :; %s", bash_actions[of_operands(command)]);
    if (of_operands(command) == CHOICES) {
        add_words(out, command->operands);
        spb_buffer_add_char(out, '\'');
    }
    spb_buffer_add_cstr(out, "\n           fi ;;\n        esac ;;\n");
}

void cli_add_bash_completion(spb_buffer *out) {
    spb_buffer_add_cstr(out,
                        "# Written by `spanbridge manual bash`.\n"
                        "_spanbridge() {\n"
                        "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
                        "    local command=${COMP_WORDS[1]} words= action= i\n"
                        "    if [[ $current == = ]]; then current=\n"
                        "    elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi\n"
                        "    ((COMP_CWORD == 1)) && command=help\n"
                        "    for ((i = 2; i < COMP_CWORD - 1; i++)); do\n"
                        "        [[ ${COMP_WORDS[i]} == -- ]] && command= action=file\n"
                        "    done\n"
                        "    case $command in\n"
                        "    help) words='");
    for (size_t i = 0; cli_command_at(i); i++)
        add_words(out, cli_command_at(i)->name);
    spb_buffer_add_cstr(out, "--help --version' ;;\n");
    for (size_t i = 0; cli_command_at(i); i++)
        add_bash_command(out, cli_command_at(i));
    spb_buffer_add_cstr(
        out, "    esac\n"
             "    [[ $action ]] && compopt -o filenames 2>/dev/null\n"
             "    mapfile -t COMPREPLY < <(compgen ${action:+-A \"$action\"} -W \"$words\" -- \"$current\")\n"
             "}\n"
             "complete -F _spanbridge spanbridge\n");
}

/* For the inside of single quotes, in a specification of _arguments or _describe. */
static void add_zsh_text(spb_buffer *out, const char *text) {
    for (; *text; text++) {
        spb_buffer_add_cstr(out, *text == '\'' ? "'\\'" : spb_is_one_of(*text, "[]:\\$`") ? "\\" : "");
        spb_buffer_add_char(out, *text);
    }
}

static const char *const zsh_actions[] = {
    [NOTHING] = " ", [FILES] = "_files", [FOLDERS] = "_files -/", [CHOICES] = "(", [COMMANDS] = "_normal"};

static void add_zsh_option(spb_buffer *out, const cli_option *option) {
    spb_buffer_add_cstr(out, " \\\n        '*'");
    if (option->letter)
        spb_buffer_printf(out, "{-%c%s,", option->letter, option->argument ? "+" : "");
    spb_buffer_printf(out, "--%s%s%s'[", option->name, option->argument ? "=" : "",
                      option->letter ? "}" : "");
    add_zsh_text(out, option->help);
    spb_buffer_add_char(out, ']');
    if (option->argument) {
        spb_buffer_add_char(out, ':');
        add_zsh_text(out, option->argument);
        spb_buffer_printf(out, ":%s", zsh_actions[of_argument(option)]);
        if (of_argument(option) == CHOICES) {
            add_choices(out, option);
            spb_buffer_add_char(out, ')');
        }
    }
    spb_buffer_add_char(out, '\'');
}

static void add_zsh_command(spb_buffer *out, const cli_command *command) {
    completion operands = of_operands(command);
    spb_buffer_printf(out, "%s)\n    _arguments -S", command->name);
    for_each_option(out, command, add_zsh_option);
    if (operands != NOTHING) {
        spb_buffer_printf(out, " \\\n        '%s%s",
                          operands == COMMANDS ? "*::command:" : "*:operand:", zsh_actions[operands]);
        add_words(out, operands == CHOICES ? command->operands : "");
        spb_buffer_add_cstr(out, operands == CHOICES ? ")'" : "'");
    }
    spb_buffer_add_cstr(out, " ;;\n");
}

void cli_add_zsh_completion(spb_buffer *out) {
    spb_buffer_add_cstr(
        out, "#compdef spanbridge\n# Written by `spanbridge manual zsh`.\nlocal -a subcommands=(\n");
    for (size_t i = 0; cli_command_at(i); i++) {
        spb_buffer_printf(out, "    '%s:", cli_command_at(i)->name);
        add_zsh_text(out, cli_command_at(i)->summary);
        spb_buffer_add_cstr(out, "'\n");
    }
    spb_buffer_add_cstr(out, ")\n"
                             "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
                             "    _describe command subcommands\n"
                             "    return\n"
                             "fi\n"
                             "shift words\n"
                             "((CURRENT--))\n"
                             "case $words[1] in\n");
    for (size_t i = 0; cli_command_at(i); i++)
        add_zsh_command(out, cli_command_at(i));
    spb_buffer_add_cstr(out, "esac\n");
}
