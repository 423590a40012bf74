#include "cli/console.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "cli/command.h"

#define ERASE_LINE "\r\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool progress_shown;

static void print_over_progress(spb_str text, bool is_progress) {
    pthread_mutex_lock(&lock);
    fprintf(stderr, "%s%.*s", progress_shown ? ERASE_LINE : "", SPB_PRINT(text));
    progress_shown = is_progress && text.len;
    pthread_mutex_unlock(&lock);
}

void cli_say_lines(spb_str lines) {
    print_over_progress(lines, false);
}

void cli_show_progress(const char *line) {
    print_over_progress(spb_cstr(line), true);
}

static void say(void *context, spb_level level, const char *text) {
    static const char *const labels[] = {
        [SPB_NOTE] = "note: ", [SPB_WARNING] = "warning: ", [SPB_PROBLEM] = "error: "};
    (void)context;
    if (cli_quiet && level == SPB_NOTE)
        return;
    spb_buffer line = {0};
    spb_buffer_printf(&line, "spanbridge: %s", labels[level]);
    spb_add_printable(&line, spb_cstr(text));
    spb_buffer_add_char(&line, '\n');
    cli_say_lines(line.status == SPB_OK ? spb_buffer_view(&line)
                                        : SPB_STR("spanbridge: error: out of memory\n"));
    spb_buffer_free(&line);
}

const spb_reporter cli_reporter = {say, NULL};

int cli_fail(const spb_error *error) {
    cli_error("%s", error->message);
    return error->status == SPB_ERR_CONFIG ? CLI_USAGE : CLI_INCOMPLETE;
}

int cli_print(spb_buffer *text) {
    spb_error error;
    bool printed = spb_buffer_check(text, &error) == SPB_OK &&
                   spb_write_all(STDOUT_FILENO, "standard output", spb_buffer_view(text), &error) == SPB_OK;
    spb_buffer_free(text);
    return printed ? CLI_OK : cli_fail(&error);
}
