/* spanbridge manual: the manual page and the shells' completions, from the rows that --help prints. */
#include "cli/manual.h"

#include "cli/console.h"

/* So that text stays text in roff: no escape, request or typographic dash comes of it. */
static void add_roff(spb_buffer *out, const char *text) {
    spb_buffer_add_cstr(out, spb_is_one_of(text[0], ".'") ? "\\&" : "");
    for (; *text; text++) {
        const char *escape = *text == '\\'  ? "\\e"
                             : *text == '-' ? "\\-"
                             : *text == '`' ? "\\(ga"
                             : *text == '|' ? "|\\:"
                                            : NULL;
        spb_buffer_add_str(out, escape ? spb_cstr(escape) : (spb_str){text, 1});
    }
}

static void add_line(spb_buffer *out, const char *before, const char *text, const char *after) {
    spb_buffer_add_cstr(out, before);
    add_roff(out, text);
    spb_buffer_printf(out, "%s\n", after);
}

static void add_options(spb_buffer *out, const cli_group *group) {
    for (const cli_option *option = group->options; option->name; option++) {
        spb_buffer_add_cstr(out, ".TP\n");
        if (option->letter)
            spb_buffer_printf(out, "\\fB\\-%c\\fR, ", option->letter);
        add_line(out, "\\fB\\-\\-", option->name, option->argument ? "\\fR \\c" : "\\fR");
        if (option->argument)
            add_line(out, "\\fI", option->argument, "\\fR");
        add_line(out, "", option->help, "");
    }
}

/* How many commands have the group, among the first `limit`. */
static size_t users_of(const cli_group *group, size_t limit) {
    size_t users = 0;
    for (size_t i = 0; i < limit && cli_command_at(i); i++)
        for (const cli_group *const *other = cli_command_at(i)->groups; *other; other++)
            users += *other == group;
    return users;
}

static void add_command(spb_buffer *out, const cli_command *command) {
    bool any_shared = false;
    spb_buffer_printf(out, ".SS \"spanbridge %s [OPTION]... ", command->name);
    add_line(out, "", command->operands, "\"");
    add_line(out, "", command->description ? command->description : command->summary, "");
    for (const cli_group *const *group = command->groups; *group; group++)
        if (users_of(*group, SIZE_MAX) == 1)
            add_options(out, *group);
    for (const cli_group *const *group = command->groups; *group; group++) {
        if (users_of(*group, SIZE_MAX) > 1) {
            add_line(out, any_shared ? "\\(bu " : ".PP\nShared options:\n", (*group)->title, "");
            any_shared = true;
        }
    }
}

static void add_page(spb_buffer *out) {
    spb_buffer_add_cstr(
        out, ".TH SPANBRIDGE 1 \"\" \"spanbridge " SPB_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
             ".SH NAME\nspanbridge \\- turn the step records of LLM applications into OpenTelemetry spans\n"
             ".SH SYNOPSIS\n.B spanbridge\n.I COMMAND\n[\\fIOPTION\\fR]... [\\fIINPUT\\fR]...\n"
             ".SH DESCRIPTION\nAn input is a file, a folder or \\-.\n"
             "Content is withheld unless you pass \\fB\\-\\-capture\\-content\\fR.\n"
             "Data goes to standard output, and messages to standard error.\n.SH COMMANDS\n");
    for (size_t i = 0; cli_command_at(i); i++)
        add_command(out, cli_command_at(i));
    spb_buffer_add_cstr(out, ".SH SHARED OPTIONS\n");
    for (size_t i = 0; cli_command_at(i); i++) {
        for (const cli_group *const *group = cli_command_at(i)->groups; *group; group++) {
            if (users_of(*group, SIZE_MAX) > 1 && !users_of(*group, i)) {
                add_line(out, ".SS \"", (*group)->title, "\"");
                add_options(out, *group);
            }
        }
    }
    spb_buffer_add_cstr(
        out,
        ".SH ENVIRONMENT\nOpenTelemetry's \\fBOTEL_*\\fR variables apply; an option beats its variable.\n"
        "\\fBexec\\fR and \\fBspan\\fR read \\fBTRACEPARENT\\fR and \\fBTRACESTATE\\fR.\n"
        ".SH EXIT STATUS\n.TP\n0\nAll went through.\n"
        ".TP\n1\nSomething was rejected or is undelivered, or no trace was found.\n"
        ".TP\n2\nThe call or the configuration is wrong.\n"
        ".PP\n\\fBexec\\fR gives its command's status.\n");
}

static int run(void) {
    static void (*const writers[])(spb_buffer *) = {add_page, cli_add_bash_completion,
                                                    cli_add_zsh_completion};
    int form =
        cli_operands.count == 1 ? spb_word_index(cli_operands.items[0].value, cli_manual.operands) : -1;
    spb_buffer text = {0};
    if (form < 0) {
        cli_error("manual takes one of %s", cli_manual.operands);
        return CLI_USAGE;
    }
    writers[form](&text);
    return cli_print(&text);
}

const cli_command cli_manual = {
    .name = "manual",
    .operands = "man|bash|zsh",
    .summary = "Print the manual page, or a shell's completions.",
    .groups = {&cli_general_options},
    .run = run,
};
