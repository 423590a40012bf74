#include "genai/evaluation.h"

#include "model/coerce.h"

bool spb_is_label(spb_str text) {
    for (size_t i = 0; i < text.len; i++)
        if (!spb_is_alpha(text.ptr[i]) && !spb_is_one_of(text.ptr[i], "_-"))
            return spb_word_in(text, "👍|👎|+1|-1|0|1|thumbs up|thumbs down");
    return text.len > 0 && text.len <= 24;
}

void spb_add_evaluation(spb_arena *arena, spb_span *span, const spb_evaluation *evaluation) {
    spb_event *event = spb_span_add_event(arena, span, SPB_STR(SPB_EVALUATION_EVENT), evaluation->time);
    if (!event)
        return;
    const spb_value *score = evaluation->score ? evaluation->score : &spb_null;
    const spb_value *label = evaluation->label ? evaluation->label : &spb_null;
    spb_add_text(arena, &event->attrs, SPB_KEY_EVALUATION_NAME, evaluation->name);
    if (score->type == SPB_BOOL) {
        spb_add(arena, &event->attrs, SPB_KEY_EVALUATION_VALUE, spb_double(score->as.boolean));
        label = spb_either(label, score);
    } else {
        spb_add_converted(arena, &event->attrs, SPB_KEY_EVALUATION_VALUE, score);
    }
    spb_str word = spb_as_text(arena, label);
    if (spb_is_label(word))
        spb_add_text(arena, &event->attrs, SPB_KEY_EVALUATION_LABEL, word);
    else if (!spb_is_missing(label))
        spb_add_site(arena, &event->attrs, SPB_STR("evaluation.label"), SPB_CONTENT, label);
    if (evaluation->explanation)
        spb_add_converted(arena, &event->attrs, SPB_KEY_EVALUATION_EXPLANATION, evaluation->explanation);
}

static spb_str evaluation_name(const spb_event *event) {
    return spb_is_evaluation(event) ? spb_text_of(&event->attrs, SPB_KEY_EVALUATION_NAME) : SPB_STR("");
}

bool spb_is_thumbs_down(const spb_event *event) {
    spb_str name = evaluation_name(event), label = spb_text_of(&event->attrs, SPB_KEY_EVALUATION_LABEL);
    double score;
    if (!spb_str_icontains(name, SPB_STR("thumb")) &&
        !spb_word_in(name, "feedback|user_feedback|user-feedback|user_score"))
        return false;
    if (label.len)
        return spb_word_in(label,
                           "down|thumbs_down|thumbs-down|thumbs down|👎|negative|bad|dislike|false|0|-1");
    return spb_as_double(spb_value_of(&event->attrs, SPB_KEY_EVALUATION_VALUE), &score) && score <= 0;
}

bool spb_is_escalation(const spb_event *event) {
    const spb_value *verdict = spb_either(spb_value_of(&event->attrs, SPB_KEY_EVALUATION_VALUE),
                                          spb_value_of(&event->attrs, SPB_KEY_EVALUATION_LABEL));
    return spb_str_istarts(evaluation_name(event), SPB_STR("escalat")) && spb_is_truthy(verdict);
}
