/* Feedback on a trace, given at any later time: a small span that carries the evaluation event. */
#include "formats/reader.h"
#include "formats/step_line.h"
#include "genai/evaluation.h"

enum {
    TRACE_ID,
    SPAN_ID,
    NAME,
    LABEL,
    SCORE,
    VALUE,
    COMMENT,
    EXPLANATION,
    TIME,
    EXAMPLE,
    FIELD_COUNT
};
static const spb_str field_names[FIELD_COUNT] = {
    SPB_STR_INIT("trace_id"), SPB_STR_INIT("span_id"), SPB_STR_INIT("name"),    SPB_STR_INIT("label"),
    SPB_STR_INIT("score"),    SPB_STR_INIT("value"),   SPB_STR_INIT("comment"), SPB_STR_INIT("explanation"),
    SPB_STR_INIT("time"),     SPB_STR_INIT("example")};

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    return spb_has(record, "trace_id") && spb_has(record, "name") &&
           (spb_has(record, "label") || spb_has(record, "score") || spb_has(record, "value")) &&
           !spb_has(record, "kind") && !spb_has(record, "title") && !spb_has(record, "ms");
}

static spb_status read_evaluation(spb_reading *reading, const spb_value **fields,
                                  spb_evaluation *evaluation) {
    double number;
    *evaluation = (spb_evaluation){spb_as_text(reading->arena, fields[NAME]), 0,
                                   spb_either(fields[SCORE], fields[VALUE]), fields[LABEL],
                                   spb_either(fields[COMMENT], fields[EXPLANATION])};
    const spb_value *score = evaluation->score;
    if (!evaluation->name.len)
        return spb_bad_field(reading, (spb_field){.name = field_names[NAME]}, "text, such as \"thumbs\"");
    if (spb_is_missing(score) && spb_is_missing(evaluation->label))
        return spb_bad_field(reading, (spb_field){.name = SPB_STR("label or score")}, "given");
    if (!spb_is_missing(score) && score->type != SPB_BOOL && !spb_as_double(score, &number))
        return spb_bad_field(reading, (spb_field){.name = field_names[SCORE]},
                             "a number or a boolean; a word is a label");
    return spb_read_time(reading, (spb_field){.name = field_names[TIME]}, fields[TIME], &evaluation->time);
}

static spb_status read_feedback(spb_reading *reading, const spb_value *record) {
    spb_arena *arena = reading->arena;
    const spb_value *fields[FIELD_COUNT];
    spb_evaluation evaluation;
    spb_trace *trace = NULL;
    spb_pick(record, field_names, FIELD_COUNT, fields);
    SPB_TRY(read_evaluation(reading, fields, &evaluation));
    SPB_TRY(spb_fragment_of_line(reading, fields[TRACE_ID], &trace));
    spb_span *span = spb_trace_add_span(arena, trace);
    if (!span)
        return SPB_ERR_MEMORY;
    spb_str parent = spb_as_text(arena, fields[SPAN_ID]), example = spb_as_text(arena, fields[EXAMPLE]);
    trace->used_fallback_time = !evaluation.time;
    span->start = span->end = evaluation.time = evaluation.time ? evaluation.time : reading->fallback_time;
    span->id = spb_id_of_line(reading->work, trace, record, -1);
    span->parent = parent.len ? spb_span_id_from_text(&trace->id, parent) : spb_root_span_id(&trace->id);
    span->name = SPB_STR("feedback");
    span->name_is_ours = true;
    span->emitter = example.len ? spb_own_emitter(arena, example) : NULL;
    spb_add_evaluation(arena, span, &evaluation);
    spb_value others = spb_other_members(arena, record, fields, FIELD_COUNT);
    spb_add_fields(arena, &span->attrs, SPB_STR(""), &others);
    return SPB_OK;
}

const spb_format spb_feedback_format = {"feedback", "a label or a score for an earlier trace", recognises,
                                        read_feedback, NULL};
