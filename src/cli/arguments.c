/* Reading the command line. */
#include <stdio.h>

#include "base/time.h"
#include "cli/command.h"
#include "cli/console.h"

spb_settings cli_settings;
spb_list cli_operands;
char **cli_after_dashes;
int cli_quiet, cli_wants_help;

const char *cli_set_on(const cli_option *option, const char *value) {
    (void)value;
    *(int *)option->target = 1;
    return NULL;
}

const char *cli_set_off(const cli_option *option, const char *value) {
    (void)value;
    *(int *)option->target = 0;
    return NULL;
}

const char *cli_set_choice(const cli_option *option, const char *value) {
    *(int *)option->target = spb_word_index(spb_cstr(value), option->argument);
    return *(int *)option->target < 0 ? option->argument : NULL;
}

const char *cli_set_text(const cli_option *option, const char *value) {
    *(const char **)option->target = value;
    return value[0] ? NULL : "a value that is not empty";
}

const char *cli_set_limit(const cli_option *option, const char *value) {
    int64_t *number = option->target;
    return spb_parse_int(spb_cstr(value), number) && *number >= 0 ? NULL : "a whole number from 0";
}

const char *cli_set_count(const cli_option *option, const char *value) {
    return !cli_set_limit(option, value) && *(int64_t *)option->target > 0 ? NULL : "a whole number from 1";
}

const char *cli_set_size(const cli_option *option, const char *value) {
    int64_t *bytes = option->target;
    return spb_parse_size(spb_cstr(value), bytes) && *bytes > 0 ? NULL
                                                                : "a size, such as 500000, 512KiB or 4MB";
}

const char *cli_set_duration(const cli_option *option, const char *value) {
    return spb_parse_duration(spb_cstr(value), option->target)
               ? NULL
               : "a duration, such as 500ms, 30s, 5m, 2h or 90d";
}

const char *cli_set_time(const cli_option *option, const char *value) {
    *(int64_t *)option->target = spb_now();
    return spb_word_in(spb_cstr(value), "now") || spb_parse_time(spb_cstr(value), option->target)
               ? NULL
               : "a time, such as 2026-09-23, 2026-09-23T08:20:00Z or now";
}

const char *cli_set_amount(const cli_option *option, const char *value) {
    double *number = option->target;
    return spb_parse_double(spb_cstr(value), number) && *number >= 0 && *number <= 1e12 ? NULL
                                                                                        : "a number from 0";
}

const char *cli_set_share(const cli_option *option, const char *value) {
    return !cli_set_amount(option, value) && *(double *)option->target <= 1
               ? NULL
               : "a share from 0 to 1, such as 0.1";
}

const char *cli_add_text(const cli_option *option, const char *value) {
    spb_list_add(option->target, &cli_settings.arena, SPB_STR(""), spb_cstr(value));
    return value[0] ? NULL : "a value that is not empty";
}

const char *cli_add_pair(const cli_option *option, const char *value) {
    spb_str rest = spb_cstr(value), key = spb_str_trim(spb_str_split(&rest, '='));
    spb_list_add(option->target, &cli_settings.arena, key, spb_str_trim(rest));
    return key.len && strchr(value, '=') ? NULL : option->argument;
}

/* How many letters the two have in common at their ends; enough to spot a slip of the finger. */
static size_t likeness(spb_str a, spb_str b) {
    size_t shortest = a.len < b.len ? a.len : b.len, head = 0, tail = 0;
    while (head < shortest && a.ptr[head] == b.ptr[head])
        head++;
    while (head + tail < shortest && a.ptr[a.len - 1 - tail] == b.ptr[b.len - 1 - tail])
        tail++;
    return head + tail;
}

static const cli_option *find_option(const cli_command *command, spb_str spelled) {
    spb_str name = spelled;
    bool is_long = spb_str_strip(&name, SPB_STR("--"));
    const cli_option *closest = NULL;
    for (const cli_group *const *group = command->groups; *group; group++) {
        for (const cli_option *option = (*group)->options; option->name; option++) {
            if (is_long ? spb_str_eq(name, spb_cstr(option->name)) : name.ptr[1] == option->letter)
                return option;
            if (!closest || likeness(name, spb_cstr(option->name)) > likeness(name, spb_cstr(closest->name)))
                closest = option;
        }
    }
    if (is_long && closest && name.len > 3 && likeness(name, spb_cstr(closest->name)) + 2 >= name.len)
        cli_error("%s has no option %.*s; did you mean --%s?", command->name, SPB_PRINT(spelled),
                  closest->name);
    else
        cli_error("%s has no option %.*s; see `spanbridge %s --help`", command->name, SPB_PRINT(spelled),
                  command->name);
    return NULL;
}

/* Moves `*at` to the option's last argument. A bad value is not quoted, because it may be a credential. */
static bool take_option(const cli_command *command, char ***at) {
    const char *word = **at;
    size_t name_len = word[1] == '-' ? strcspn(word, "=") : 2;
    const cli_option *option = find_option(command, (spb_str){word, name_len});
    const char *value = word[name_len] ? word + name_len + (word[name_len] == '=') : NULL;
    if (!option)
        return false;
    if (option->argument && !value && (*at)[1])
        value = *++*at;
    const char *expected = !option->argument == !value ? option->set(option, value)
                           : option->argument          ? option->argument
                                                       : "no value";
    if (expected)
        cli_error("--%s takes %s", option->name, expected);
    return !expected;
}

int cli_parse(const cli_command *command, char **arguments) {
    for (char **at = arguments; *at; at++) {
        const char *word = *at;
        if (cli_after_dashes || word[0] != '-' || !word[1])
            spb_list_add(&cli_operands, &cli_settings.arena, SPB_STR(""), spb_cstr(word));
        else if (strcmp(word, "--") == 0)
            cli_after_dashes = at + 1;
        else if (!take_option(command, &at))
            return CLI_USAGE;
    }
    if (!cli_settings.arena.failed)
        return CLI_OK;
    cli_error("out of memory");
    return CLI_INCOMPLETE;
}
