#include "cli/job.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/utf8.h"
#include "base/walk.h"
#include "cli/console.h"
#include "pipeline/unpack.h"

enum {
    MOST_PRINTED_PROBLEMS = 50,
    MOST_LISTED_PROBLEMS = 10000
};

int cli_job_open(cli_job *job) {
    spb_error error;
    if (!cli_operands.count) {
        cli_error("name an input: a file, a folder, or - for standard input");
        return CLI_USAGE;
    }
    for (uint32_t i = 0; i < cli_operands.count; i++) {
        const char *path = cli_operands.items[i].value.ptr;
        if (strcmp(path, "-") != 0 && access(path, F_OK) != 0) {
            cli_error("%s: %s", path, strerror(errno));
            return CLI_USAGE;
        }
    }
    if (spb_settings_resolve(&cli_settings, &cli_reporter, &error) != SPB_OK ||
        spb_pipeline_open(&job->pipeline, &cli_settings, cli_reporter, &error) != SPB_OK)
        return cli_fail(&error);
    const spb_policy_options *policy = &cli_settings.policy;
    if (!policy->capture_content && (policy->blob_root || policy->content_sample >= 0))
        spb_say(&cli_reporter, SPB_WARNING, "%s does nothing without --capture-content",
                policy->blob_root ? "--blob-root" : "--content-sample");
    job->unreadable = cJSON_CreateArray();
    job->watch.inputs = &cli_operands;
    job->watch.draw = !cli_quiet && isatty(STDERR_FILENO);
    return CLI_OK;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether a file starts like a report, a page or spans that we wrote. */
static bool is_earlier_output(const char *path, const struct stat *info) {
    atomic_int_fast64_t consumed = 0;
    spb_unpacker *unpacker = spb_unpacker_new(&consumed);
    spb_member_stream member = {0};
    spb_error error;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ours = false;
    if (unpacker && fd >= 0) {
        spb_unpacker_start(unpacker, &(spb_raw_input){.name = path, .fd = fd, .size = info->st_size});
        if (spb_unpacker_next(unpacker, &member, &error) == SPB_OK && !member.in_archive)
            ours = spb_str_starts(member.head, SPB_STR("{\n\t\"version\":\t1,\n\t\"traces\":")) ||
                   spb_str_starts(member.head, SPB_STR("<!doctype html>")) ||
                   (spb_str_starts(member.head, SPB_STR("{\"resourceSpans\":")) &&
                    spb_str_icontains(member.head, SPB_STR("\"spanbridge")));
    }
    spb_unpacker_free(unpacker);
    if (fd >= 0)
        close(fd);
    return ours;
}

static bool is_in_input_folder(const struct stat *wanted) {
    spb_walk walk = {.roots = &cli_operands};
    spb_walked file;
    spb_error error;
    spb_status status;
    struct stat info;
    bool found = false;
    while (!found && (status = spb_walk_next(&walk, &file, &error)) != SPB_ERR_MEMORY &&
           (status != SPB_OK || file.path))
        found = status == SPB_OK && !file.named && stat(file.path, &info) == 0 && same_file(&info, wanted);
    spb_walk_free(&walk);
    return found;
}

int cli_job_check_output(const char *path) {
    struct stat output, input;
    if (!path || stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return CLI_OK;
    /* A run may replace what the one before it left in a folder of inputs. */
    bool replaceable = !output.st_size || is_earlier_output(path, &output), is_input = false;
    for (uint32_t i = 0; i < cli_operands.count && !is_input; i++) {
        const char *name = cli_operands.items[i].value.ptr;
        is_input = (strcmp(name, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(name, &input)) == 0 &&
                   same_file(&input, &output);
    }
    if (!is_input && (replaceable || !is_in_input_folder(&output)))
        return CLI_OK;
    cli_error("%s is an input too, and writing would destroy it; name another file", path);
    return CLI_USAGE;
}

void cli_job_ignore(cli_job *job, int fd) {
    if (job->output_count < CLI_MOST_OUTPUTS && fstat(fd, &job->outputs[job->output_count]) == 0)
        job->output_count++;
}

int cli_job_open_output(cli_job *job, const char *path, int *fd) {
    bool standard = !path || strcmp(path, "-") == 0;
    *fd = -1;
    if (!standard && cli_job_check_output(path) != CLI_OK)
        return CLI_USAGE;
    *fd = standard ? STDOUT_FILENO
                   : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                          cli_settings.policy.capture_content ? 0600 : 0666);
    if (*fd < 0) {
        cli_error("cannot create %s: %s", path, strerror(errno));
        return CLI_USAGE;
    }
    cli_job_ignore(job, *fd);
    job->watch.draw &= job->sending || !isatty(*fd);
    return CLI_OK;
}

static bool admit(void *context, const char *path, const struct stat *info) {
    const cli_job *job = context;
    for (int i = 0; i < job->output_count; i++)
        if (same_file(info, &job->outputs[i]))
            return false;
    return !job->sending || spb_sending_admit(job->sending, path, info);
}

static void on_problem(void *context, const spb_problem *problem) {
    cli_job *job = context;
    if (job->problem_count == MOST_LISTED_PROBLEMS)
        return;
    if (++job->problem_count > MOST_PRINTED_PROBLEMS) {
        if (job->problem_count == MOST_PRINTED_PROBLEMS + 1)
            cli_error(
                "further unreadable records are only counted; `check --json` and `send --report` list them");
    } else if (problem->line) {
        cli_error("%s:%llu: %s", problem->file, (unsigned long long)problem->line, problem->error.message);
    } else {
        cli_error("%s%s%s", problem->file, problem->file[0] ? ": " : "", problem->error.message);
    }
    spb_arena arena = {0};
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "file",
                            spb_arena_copy(&arena, spb_utf8_repair(&arena, spb_cstr(problem->file))).ptr);
    cJSON_AddNumberToObject(entry, "line", (double)problem->line);
    cJSON_AddStringToObject(
        entry, "message",
        spb_arena_copy(&arena, spb_utf8_repair(&arena, spb_cstr(problem->error.message))).ptr);
    if (!cJSON_AddItemToArray(job->unreadable, entry))
        cJSON_Delete(entry);
    spb_arena_free(&arena);
}

static int check_found(const cli_job *job) {
    const int64_t *n = job->result.counters.n;
    const spb_policy_options *policy = &cli_settings.policy;
    if (!job->result.read_all || n[SPB_N_RECORDS_UNREADABLE] ||
        (job->sending && job->sending->unchanged_files))
        return CLI_OK;
    if (!n[SPB_N_SPANS])
        cli_error("no trace found; `spanbridge formats` lists what we read");
    else if (n[SPB_N_SPANS_NOT_SELECTED] == n[SPB_N_SPANS] && (policy->ids.count || policy->conditions.count))
        cli_error("no trace matches %s", policy->ids.count ? "--id" : "--where");
    else
        return CLI_OK;
    return CLI_INCOMPLETE;
}

int cli_job_run(cli_job *job, const spb_sink *sink) {
    spb_run_options options = {
        .source = {.paths = &cli_operands, .admit = admit, .context = job, .consumed = &job->watch.consumed},
        .on_problem = on_problem,
        .context = job,
        .interrupt = &job->watch.interrupted};
    spb_error error;
    cli_watch_start(&job->watch);
    spb_status status = spb_run(&job->pipeline, &options, sink, &job->result, &error);
    if (!job->sending)
        cli_watch_stop(&job->watch);
    /* Threads take no signals, so a reader that has gone, such as head, shows as a failed write. */
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (status == SPB_ERR_IO && poll(&output, 1, 0) == 1 && output.revents & POLLERR)
        raise(SIGPIPE);
    /* A delivery that stops has said why. */
    if (status != SPB_OK && status != SPB_ERR_STOPPED)
        cli_error("%s", error.message);
    bool complete =
        status == SPB_OK && job->result.read_all && !job->result.counters.n[SPB_N_RECORDS_UNREADABLE];
    return cli_worst(check_found(job), complete ? CLI_OK : CLI_INCOMPLETE);
}

void cli_job_close(cli_job *job) {
    cli_watch_stop(&job->watch);
    cJSON_Delete(job->unreadable);
    spb_run_result_free(&job->result);
    spb_pipeline_close(&job->pipeline);
}
