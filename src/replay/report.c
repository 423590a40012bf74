#include "replay/report.h"

#include "base/utf8.h"
#include "model/coerce.h"
#include "replay/case.h"
#include "view/columns.h"
#include "json/write.h"

enum {
    REPORT_VERSION = 1,
    MOST_DIFF_LINES = 40,
    WIDEST_LINE = 400
};

typedef struct totals {
    int64_t cases, not_judged, changed_unjudged, scored;
    double before, after; /* Sums of scores. */
} totals;

static const spb_value *side_field(const spb_value *report, const char *side, const char *field) {
    return spb_member_named(spb_member_named(report, spb_cstr(side)), spb_cstr(field));
}

static bool is_unjudged(const spb_replayed *entry) {
    return entry->outcome == SPB_UNCHANGED &&
           side_field(&entry->report, "after", "verdict")->type == SPB_NULL;
}

static bool scores_of(const spb_value *report, double *before, double *after) {
    return spb_as_double(side_field(report, "before", "score"), before) &&
           spb_as_double(side_field(report, "after", "score"), after);
}

static totals add_up(const spb_replay *replay) {
    totals sum = {0};
    for (uint32_t i = 0; i < replay->count; i++) {
        const spb_replayed *entry = &replay->cases[i];
        double before, after;
        if (!entry->finished)
            continue;
        sum.cases++;
        sum.not_judged += is_unjudged(entry);
        sum.changed_unjudged +=
            is_unjudged(entry) && spb_is_truthy(spb_get(&entry->report, "answer_changed"));
        if (scores_of(&entry->report, &before, &after)) {
            sum.scored++;
            sum.before += before;
            sum.after += after;
        }
    }
    return sum;
}

static void add_outcome(spb_buffer *out, spb_outcome outcome) {
    spb_str name = spb_outcome_name(outcome);
    for (size_t i = 0; i < name.len; i++)
        spb_buffer_add_char(out, (char)(name.ptr[i] == '_' ? ' ' : name.ptr[i]));
}

static void add_line(spb_buffer *out, const char *lead, spb_str text) {
    if (!text.len)
        return;
    spb_buffer_printf(out, "    %s", lead);
    spb_add_cell(out, text, WIDEST_LINE);
    spb_buffer_add_char(out, '\n');
}

static bool is_change(const spb_value *diff, uint32_t index) {
    spb_str line = spb_text(spb_item(diff, index));
    return line.len && line.ptr[0] != ' ';
}

/* The changes, each with a line on either side. */
static void add_diff(spb_buffer *out, const spb_value *diff) {
    for (uint32_t i = 0, shown = 0, next = 0; i < spb_item_count(diff); i++) {
        if (!is_change(diff, i) && !is_change(diff, i + 1) && !(i && is_change(diff, i - 1)))
            continue;
        if (shown++ == MOST_DIFF_LINES) {
            add_line(out, "", SPB_STR("… --json has the rest"));
            return;
        }
        if (i > next)
            add_line(out, "  ", SPB_STR("…"));
        add_line(out, "", spb_text(spb_item(diff, i)));
        next = i + 1;
    }
}

static void add_stray_call(spb_buffer *out, const spb_value *call) {
    spb_buffer text = {0};
    spb_buffer_add_str(&text, spb_text(spb_get(call, "name")));
    spb_buffer_add_char(&text, ' ');
    spb_json_write(&text, spb_get(call, "arguments"));
    add_line(out, "the record has no result for: ", spb_buffer_view(&text));
    spb_buffer_free(&text);
}

static void add_votes(spb_buffer *out, const spb_value *report, const char *side) {
    long long passes = side_field(report, side, "passes")->as.integer;
    spb_buffer_printf(out, "    %s: passed %lld of %lld\n", side, passes,
                      passes + (long long)side_field(report, side, "failures")->as.integer);
}

static void add_case(spb_buffer *out, const spb_replayed *entry) {
    const spb_value *report = &entry->report;
    double before, after;
    bool score_moved = scores_of(report, &before, &after) && before != after;
    if (entry->outcome == SPB_UNCHANGED && !score_moved && !spb_is_truthy(spb_get(report, "answer_changed")))
        return;
    if (is_unjudged(entry))
        spb_buffer_add_cstr(out, "not judged");
    else
        add_outcome(out, entry->outcome);
    if (entry->outcome == SPB_UNCHANGED && !is_unjudged(entry))
        spb_buffer_printf(out, " (%.*s)", SPB_PRINT(spb_text(side_field(report, "after", "verdict"))));
    spb_buffer_add_cstr(out, ": ");
    spb_add_printable(out, spb_text(spb_get(report, "file")));
    spb_buffer_add_char(out, '\n');
    add_line(out, "trace ", spb_text(side_field(report, "origin", "source_id")));
    add_line(out, "", spb_text(spb_get(report, "error")));
    if (entry->outcome == SPB_OFF_TRACE)
        add_stray_call(out, spb_get(report, "stray_call"));
    if (entry->outcome == SPB_UNSTABLE) {
        add_votes(out, report, "before");
        add_votes(out, report, "after");
    }
    if (score_moved)
        spb_buffer_printf(out, "    score %.4g -> %.4g (%+.4g)\n", before, after, after - before);
    add_line(out, "judge: ", spb_text(side_field(report, "after", "explanation")));
    add_diff(out, spb_get(report, "diff"));
    spb_buffer_add_char(out, '\n');
}

/* The worst comes last, where it is seen. */
void spb_report_as_text(const spb_replay *replay, spb_buffer *out) {
    static const spb_outcome order[SPB_OUTCOME_COUNT] = {SPB_UNCHANGED, SPB_FAIL_TO_PASS, SPB_UNSTABLE,
                                                         SPB_OFF_TRACE, SPB_ERRORED,      SPB_PASS_TO_FAIL};
    for (size_t k = 0; k < SPB_COUNT(order); k++)
        for (uint32_t i = 0; i < replay->count; i++)
            if (replay->cases[i].finished && replay->cases[i].outcome == order[k])
                add_case(out, &replay->cases[i]);
    totals sum = add_up(replay);
    spb_buffer_printf(out, "%lld case%s", (long long)sum.cases, sum.cases == 1 ? "" : "s");
    for (int outcome = 0; outcome < SPB_OUTCOME_COUNT; outcome++) {
        spb_buffer_printf(out, "%s %lld ", outcome ? "," : ":", (long long)replay->outcomes[outcome]);
        add_outcome(out, (spb_outcome)outcome);
    }
    spb_buffer_add_char(out, '\n');
    if (sum.scored)
        spb_buffer_printf(out, "Mean score of the %lld scored: %.4g -> %.4g\n", (long long)sum.scored,
                          sum.before / (double)sum.scored, sum.after / (double)sum.scored);
    if (sum.not_judged)
        spb_buffer_printf(
            out,
            "Not judged, so counted as unchanged: %lld, of which %lld answered differently; give "
            "--judge, or checks in \"expected\"\n",
            (long long)sum.not_judged, (long long)sum.changed_unjudged);
}

void spb_report_as_json(const spb_replay *replay, spb_buffer *out) {
    spb_arena arena = {0};
    spb_builder counts = {0}, cases = {0};
    for (int outcome = 0; outcome < SPB_OUTCOME_COUNT; outcome++)
        spb_push_member(&arena, &counts, spb_outcome_name((spb_outcome)outcome),
                        spb_int(replay->outcomes[outcome]));
    for (uint32_t i = 0; i < replay->count; i++)
        if (replay->cases[i].finished)
            spb_push_item(&arena, &cases, replay->cases[i].report);
    totals sum = add_up(replay);
    spb_value means =
        sum.scored ? SPB_OBJECT(&arena, SPB_FIELD("before", spb_double(sum.before / (double)sum.scored)),
                                SPB_FIELD("after", spb_double(sum.after / (double)sum.scored)))
                   : spb_null;
    spb_value report = SPB_OBJECT(
        &arena, SPB_FIELD("version", spb_int(REPORT_VERSION)),
        SPB_FIELD("complete", spb_bool(replay->failure.status == SPB_OK)),
        SPB_FIELD("counts", spb_built_map(&counts)), SPB_FIELD("not_judged", spb_int(sum.not_judged)),
        SPB_FIELD("mean_score", means), SPB_FIELD("cases", spb_built_array(&cases)));
    spb_write_indented(out, &report);
    if (arena.failed)
        out->status = SPB_ERR_MEMORY;
    spb_arena_free(&arena);
}
