#include "replay/replay.h"

#include "base/thread.h"
#include "base/utf8.h"
#include "base/walk.h"
#include "replay/attempt.h"
#include "replay/case.h"
#include "replay/diff.h"

/* One case while it is replayed. */
typedef struct trial {
    spb_value recorded;
    spb_attempt shown; /* The first attempt whose answer differs, or else the last. */
    spb_tally before, after;
    bool answer_changed;
    spb_error error;
} trial;

spb_str spb_outcome_name(spb_outcome outcome) {
    static const char *const names[SPB_OUTCOME_COUNT] = {"fail_to_pass", "pass_to_fail", "unchanged",
                                                         "unstable",     "off_trace",    "errored"};
    return spb_cstr(names[outcome]);
}

/* Nothing is judged until every attempt has stayed on the trace. The old answer is judged as often as the
 * new, since a judge can vary too. */
static spb_status try_case(const spb_replay *replay, spb_redactor *redactor, trial *run) {
    spb_workspace *work = redactor->work;
    const spb_value *original = spb_get(&run->recorded, "answer");
    spb_str canonical = spb_canonical(work, SPB_STR(""), original);
    spb_builder built = {0};
    for (int64_t number = 1; number <= replay->repeat; number++) {
        spb_attempt attempt;
        SPB_TRY(spb_run_attempt(&replay->program, redactor, &run->recorded, number, &attempt, &run->error));
        bool strayed = attempt.stray_call.type != SPB_NULL;
        if (strayed || !run->answer_changed)
            run->shown = attempt;
        if (strayed)
            return SPB_OK;
        run->answer_changed |= !spb_str_eq(canonical, spb_canonical(work, SPB_STR(""), &attempt.answer));
        spb_push_item(&work->arena, &built, attempt.answer);
    }
    spb_value answers = spb_built_array(&built);
    for (uint32_t i = 0; i < answers.count; i++) {
        SPB_TRY(spb_judge_answer(&replay->judge, work, &run->recorded, original, &run->before, &run->error));
        SPB_TRY(spb_judge_answer(&replay->judge, work, &run->recorded, spb_item(&answers, i), &run->after,
                                 &run->error));
    }
    return SPB_OK;
}

static spb_outcome outcome_of(const trial *run) {
    if (run->shown.stray_call.type != SPB_NULL)
        return SPB_OFF_TRACE;
    if ((run->before.passes && run->before.failures) || (run->after.passes && run->after.failures))
        return SPB_UNSTABLE;
    if (run->before.passes == run->after.passes)
        return SPB_UNCHANGED;
    /* Two verdicts on the same answer are the judge's doing. */
    if (!run->answer_changed)
        return SPB_UNSTABLE;
    return run->after.passes ? SPB_FAIL_TO_PASS : SPB_PASS_TO_FAIL;
}

static spb_value describe_side(spb_redactor *redactor, const spb_value *answer, const spb_tally *tally) {
    spb_str explanation = spb_redact_text(redactor, tally->explanation);
    return SPB_OBJECT(
        &redactor->work->arena, SPB_FIELD("answer", *answer), SPB_FIELD("verdict", spb_tally_verdict(tally)),
        SPB_FIELD("passes", spb_int(tally->passes)), SPB_FIELD("failures", spb_int(tally->failures)),
        SPB_FIELD("score", spb_tally_score(tally)), SPB_FIELD("explanation", spb_text_or_null(explanation)));
}

static spb_value describe(spb_redactor *redactor, const spb_replayed *entry, const trial *run) {
    spb_arena *arena = &redactor->work->arena;
    const spb_value *original = spb_get(&run->recorded, "answer");
    spb_builder fields = {0};
    spb_push_member(arena, &fields, SPB_STR("file"),
                    spb_string(spb_utf8_repair(arena, spb_cstr(entry->path))));
    spb_push_member(arena, &fields, SPB_STR("origin"), *spb_get(&run->recorded, "origin"));
    spb_push_member(arena, &fields, SPB_STR("outcome"), spb_constant(spb_outcome_name(entry->outcome)));
    if (entry->outcome == SPB_ERRORED) {
        spb_push_member(arena, &fields, SPB_STR("error"),
                        spb_string(spb_utf8_repair(arena, spb_cstr(run->error.message))));
        return spb_built_map(&fields);
    }
    spb_push_member(
        arena, &fields, SPB_STR("tool_calls"),
        SPB_OBJECT(arena,
                   SPB_FIELD("recorded", spb_int(spb_item_count(spb_get(&run->recorded, "tool_calls")))),
                   SPB_FIELD("answered", spb_int(run->shown.calls)),
                   SPB_FIELD("matched_after_redaction", spb_int(run->shown.calls_matched_redacted))));
    if (entry->outcome == SPB_OFF_TRACE) {
        spb_push_member(arena, &fields, SPB_STR("stray_call"), run->shown.stray_call);
        return spb_built_map(&fields);
    }
    spb_push_member(arena, &fields, SPB_STR("before"), describe_side(redactor, original, &run->before));
    spb_push_member(arena, &fields, SPB_STR("after"),
                    describe_side(redactor, &run->shown.answer, &run->after));
    spb_push_member(arena, &fields, SPB_STR("answer_changed"), spb_bool(run->answer_changed));
    spb_push_member(arena, &fields, SPB_STR("diff"),
                    run->answer_changed ? spb_diff(redactor->work, original, &run->shown.answer)
                                        : spb_array(NULL, 0));
    return spb_built_map(&fields);
}

static void replay_case(spb_replay *replay, spb_redactor *redactor, spb_replayed *entry) {
    trial run = {0};
    spb_status status = spb_load_case(redactor->work, entry->path, &run.recorded, &run.error);
    bool passed_over = status == SPB_ERR_FORMAT && !entry->named;
    if (status == SPB_OK)
        status = try_case(replay, redactor, &run);
    entry->outcome = status == SPB_OK ? outcome_of(&run) : SPB_ERRORED;
    spb_value report = describe(redactor, entry, &run);

    pthread_mutex_lock(&replay->lock);
    entry->report = spb_value_copy(&replay->arena, &report);
    if (redactor->work->arena.failed || replay->arena.failed)
        status = spb_fail_memory(&run.error);
    bool ends_run = status == SPB_ERR_CONFIG || status == SPB_ERR_STOPPED || status == SPB_ERR_MEMORY;
    if (ends_run)
        replay->failure = run.error;
    entry->finished = !ends_run && !passed_over;
    replay->outcomes[entry->outcome] += entry->finished;
    if (replay->on_progress)
        replay->on_progress(++replay->done, replay->count);
    pthread_mutex_unlock(&replay->lock);
}

static spb_replayed *next_case(spb_replay *replay) {
    pthread_mutex_lock(&replay->lock);
    bool more = replay->started < replay->count && replay->failure.status == SPB_OK;
    spb_replayed *entry = more ? &replay->cases[replay->started++] : NULL;
    pthread_mutex_unlock(&replay->lock);
    return entry;
}

static void *work_through(void *opaque) {
    spb_replay *replay = opaque;
    spb_workspace work = {0};
    spb_redactor redactor = {.rules = replay->redaction, .work = &work};
    for (spb_replayed *entry; (entry = next_case(replay)); spb_arena_reset(&work.arena))
        replay_case(replay, &redactor, entry);
    spb_redactor_free(&redactor);
    spb_workspace_free(&work);
    return NULL;
}

static spb_status add_case(spb_replay *replay, const spb_walked *file, spb_error *error) {
    if (replay->count == replay->capacity) {
        spb_replayed *grown = spb_arena_grow(&replay->arena, replay->cases, &replay->capacity, sizeof *grown);
        if (!grown)
            return spb_fail_memory(error);
        replay->cases = grown;
    }
    replay->cases[replay->count++] = (spb_replayed){
        .path = spb_arena_copy(&replay->arena, spb_cstr(file->path)).ptr, .named = file->named};
    return replay->arena.failed ? spb_fail_memory(error) : SPB_OK;
}

/* Hidden files are editors' locks and macOS's resource forks. */
static bool may_be_case(const spb_walked *file) {
    const char *slash = strrchr(file->path, '/');
    return file->named ||
           (spb_str_iends(spb_cstr(file->path), SPB_STR(".json")) && !(slash && slash[1] == '.'));
}

static spb_status list_cases(spb_replay *replay, const spb_list *paths, spb_error *error) {
    spb_walk walk = {.roots = paths};
    spb_walked file;
    spb_status status = SPB_OK;
    while (status == SPB_OK && (status = spb_walk_next(&walk, &file, error)) == SPB_OK && file.path)
        if (may_be_case(&file))
            status = add_case(replay, &file, error);
    spb_walk_free(&walk);
    return status;
}

spb_status spb_replay_run(spb_replay *replay, const spb_list *paths, spb_error *error) {
    SPB_TRY(list_cases(replay, paths, error));
    uint32_t wanted = replay->jobs < replay->count ? (uint32_t)replay->jobs : replay->count, running = 0;
    pthread_t *threads = SPB_NEW_ARRAY(&replay->arena, pthread_t, wanted);
    pthread_mutex_init(&replay->lock, NULL);
    while (threads && running < wanted && spb_start_thread(&threads[running], work_through, replay))
        running++;
    for (uint32_t i = 0; i < running; i++)
        pthread_join(threads[i], NULL);
    pthread_mutex_destroy(&replay->lock);
    if (wanted && !running)
        return spb_fail(error, SPB_ERR_MEMORY, "cannot start a thread");
    *error = replay->failure;
    return error->status;
}
