#include "replay/judge.h"

#include "model/coerce.h"
#include "replay/case.h"
#include "json/write.h"

static void count(spb_tally *tally, bool passed) {
    tally->passes += passed;
    tally->failures += !passed;
}

/* `wanted` is one text or a list of them. `text` is in lower case. */
static spb_status check_presence(spb_arena *arena, spb_str text, const spb_value *wanted, bool present,
                                 bool *passed, spb_error *error) {
    for (uint32_t i = 0; i < (wanted->type == SPB_ARRAY ? wanted->count : 1); i++) {
        spb_str part =
            spb_arena_lower(arena, spb_text(wanted->type == SPB_ARRAY ? spb_item(wanted, i) : wanted));
        if (!part.len)
            return spb_fail(error, SPB_ERR_INPUT, "expected.%s must be text, or a list of texts",
                            present ? "contains" : "excludes");
        *passed &= (text.len && memmem(text.ptr, text.len, part.ptr, part.len)) == present;
    }
    return SPB_OK;
}

/* A misspelt check must not pass for want of being understood. */
static spb_status apply_checks(spb_workspace *work, const spb_value *checks, const spb_value *answer,
                               spb_tally *tally, spb_error *error) {
    spb_arena *arena = &work->arena;
    spb_str text = spb_arena_lower(
        arena, answer->type == SPB_STRING ? spb_text(answer) : spb_json_text(arena, &work->scratch, answer));
    bool passed = answer->type != SPB_NULL;
    for (uint32_t i = 0; i < checks->count; i++) {
        const spb_value *operand = spb_child(checks, i);
        int check = spb_word_index(checks->as.members[i].key, "equals|contains|excludes");
        if (check < 0)
            return spb_fail(error, SPB_ERR_INPUT,
                            "without --judge, the fields of expected must be equals, contains or excludes");
        if (check == 0)
            passed &= spb_str_eq(spb_canonical(work, SPB_STR(""), operand),
                                 spb_canonical(work, SPB_STR(""), answer));
        else
            SPB_TRY(check_presence(arena, text, operand, check == 1, &passed, error));
    }
    count(tally, passed);
    return SPB_OK;
}

static bool is_verdict(const spb_value *message) {
    return spb_has(message, "pass") || spb_has(message, "score");
}

static spb_status read_verdict(const spb_judge *judge, const spb_value *verdict, spb_tally *tally,
                               spb_error *error) {
    const spb_value *given_pass = spb_get(verdict, "pass"), *given_score = spb_get(verdict, "score");
    double score = 0;
    bool scored = spb_as_double(given_score, &score), passed = score >= judge->pass_at;
    bool stated = spb_as_bool(given_pass, &passed);
    if ((!stated && given_pass->type != SPB_NULL) || (!scored && given_score->type != SPB_NULL) ||
        !(stated || scored))
        return spb_fail(error, SPB_ERR_INPUT,
                        "the judge's \"pass\" must be true or false, and its \"score\" a number");
    count(tally, passed);
    tally->scores += scored;
    tally->score_sum += score;
    tally->explanation = spb_text(spb_get(verdict, "explanation"));
    return SPB_OK;
}

/* The judge is not told whether the answer is the old one or the new. */
static spb_status ask(const spb_judge *judge, spb_workspace *work, const spb_value *recorded,
                      const spb_value *answer, spb_tally *tally, spb_error *error) {
    spb_child_process child;
    spb_value verdict = spb_null;
    spb_value question =
        SPB_OBJECT(&work->arena, SPB_FIELD("type", SPB_CONSTANT("judge")), SPB_FIELD("protocol", spb_int(1)),
                   SPB_FIELD("trace_id", *spb_get(spb_get(recorded, "origin"), "trace_id")),
                   SPB_FIELD("input", *spb_get(recorded, "input")),
                   SPB_FIELD("passages", *spb_get(recorded, "passages")),
                   SPB_FIELD("tool_calls", *spb_get(recorded, "tool_calls")),
                   SPB_FIELD("clock", *spb_get(recorded, "clock")),
                   SPB_FIELD("expected", *spb_get(recorded, "expected")), SPB_FIELD("answer", *answer));
    spb_status status = spb_child_start(&child, &judge->program, error);
    if (status == SPB_OK) {
        spb_child_send(&child, &question);
        child.said_all = true;
        status = spb_child_receive(&child, work, is_verdict, "a verdict", &verdict, error);
    }
    if (status == SPB_OK)
        status = spb_child_finish(&child, error);
    spb_child_close(&child);
    return status == SPB_OK ? read_verdict(judge, &verdict, tally, error) : status;
}

spb_status spb_judge_answer(const spb_judge *judge, spb_workspace *work, const spb_value *recorded,
                            const spb_value *answer, spb_tally *tally, spb_error *error) {
    const spb_value *expected = spb_get(recorded, "expected");
    if (!judge->program.arguments)
        return spb_member_count(expected) ? apply_checks(work, expected, answer, tally, error) : SPB_OK;
    if (answer->type != SPB_NULL)
        return ask(judge, work, recorded, answer, tally, error);
    count(tally, false);
    return SPB_OK;
}

spb_value spb_tally_verdict(const spb_tally *tally) {
    if (tally->passes)
        return tally->failures ? SPB_CONSTANT("unstable") : SPB_CONSTANT("pass");
    return tally->failures ? SPB_CONSTANT("fail") : spb_null;
}

spb_value spb_tally_score(const spb_tally *tally) {
    return tally->scores ? spb_double(tally->score_sum / (double)tally->scores) : spb_null;
}
