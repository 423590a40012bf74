#include "formats/step.h"

#include "genai/operations.h"

enum {
    NUMBER,
    KIND,
    DECIDED_BY,
    TITLE,
    DETAIL,
    TOKENS_IN,
    TOKENS_OUT,
    MS,
    EDGE,
    FIELD_COUNT
};
static const spb_str field_names[FIELD_COUNT] = {
    SPB_STR_INIT("i"),          SPB_STR_INIT("kind"),   SPB_STR_INIT("decided_by"),
    SPB_STR_INIT("title"),      SPB_STR_INIT("detail"), SPB_STR_INIT("tokens_in"),
    SPB_STR_INIT("tokens_out"), SPB_STR_INIT("ms"),     SPB_STR_INIT("edge")};

/* The two words that a field usually holds. */
static const spb_str actors[2] = {SPB_STR_INIT("code"), SPB_STR_INIT("model")};
static const spb_str edges[2] = {SPB_STR_INIT("solid"), SPB_STR_INIT("dashed")};

/* A usual word comes back as the constant itself, so that its address identifies it. */
SPB_HOT spb_value usual_or_own(spb_str word, const spb_str usual[2]) {
    if (spb_str_eq(word, usual[0]))
        return spb_constant(usual[0]);
    return spb_str_eq(word, usual[1]) ? spb_constant(usual[1]) : spb_string(word);
}

/* As typed by hand: in any case, and perhaps with a full stop or a no-break space after it. */
static spb_str plain_word(spb_arena *arena, const spb_value *value) {
    spb_str word = spb_arena_lower(arena, spb_as_text(arena, value));
    word.len -= spb_str_ends(word, SPB_STR(".")) ? 1 : spb_str_ends(word, SPB_STR("\u00A0")) ? 2 : 0;
    return word;
}

SPB_HOT spb_value read_word(spb_arena *arena, const spb_value *value, const spb_str usual[2]) {
    spb_value word = usual_or_own(spb_text(value), usual);
    return word.constant ? word : usual_or_own(plain_word(arena, value), usual);
}

static spb_field field_at(spb_field place, int field) {
    place.name = field_names[field];
    return place;
}

spb_status spb_read_step(spb_reading *reading, spb_field place, const spb_value *source,
                         spb_step_fields *step) {
    spb_arena *arena = reading->arena;
    const spb_value *fields[FIELD_COUNT];
    if (source->type != SPB_MAP)
        return spb_bad_field(reading, (spb_field){place.list, place.index, SPB_STR("")}, "an object");
    uint32_t others = spb_pick(source, field_names, FIELD_COUNT, fields);
    step->tokens_in = step->tokens_out = step->duration = -1;
    SPB_TRY(spb_read_count(reading, field_at(place, TOKENS_IN), fields[TOKENS_IN], &step->tokens_in));
    SPB_TRY(spb_read_count(reading, field_at(place, TOKENS_OUT), fields[TOKENS_OUT], &step->tokens_out));
    SPB_TRY(spb_read_duration(reading, field_at(place, MS), fields[MS], SPB_MILLISECOND, &step->duration));
    step->number = *fields[NUMBER];
    if (step->number.type != SPB_INT && !spb_convert(arena, SPB_KEY_SITE_STEP, fields[NUMBER], &step->number))
        step->number = spb_null;
    step->kind = read_word(arena, fields[KIND], actors);
    step->decided_by = read_word(arena, fields[DECIDED_BY], actors);
    step->edge = read_word(arena, fields[EDGE], edges);
    step->ran_model = step->kind.as.text == actors[1].ptr;
    step->title = spb_as_text(arena, fields[TITLE]);
    step->detail = spb_is_missing(fields[DETAIL]) ? &spb_null : fields[DETAIL];
    /* A structure where a word belongs is a field that we do not know. */
    static const int words[] = {NUMBER, KIND, DECIDED_BY, TITLE, EDGE};
    for (size_t i = 0; i < SPB_COUNT(words); i++) {
        if (spb_is_container(fields[words[i]])) {
            fields[words[i]] = &spb_null;
            others++;
        }
    }
    step->others = others ? spb_other_members(arena, source, fields, FIELD_COUNT) : spb_null;
    return SPB_OK;
}

static bool edge_is_implied(const spb_step_fields *step) {
    return (step->decided_by.as.text == actors[0].ptr && step->edge.as.text == edges[0].ptr) ||
           (step->decided_by.as.text == actors[1].ptr && step->edge.as.text == edges[1].ptr);
}

static void describe_model_call(spb_arena *arena, const spb_step_fields *step, const spb_step_model *model,
                                spb_span *span) {
    span->kind = SPB_KIND_CLIENT;
    spb_add(arena, &span->attrs, SPB_KEY_OPERATION, spb_constant(spb_operations[SPB_OP_CHAT].name));
    if (model->provider.len)
        spb_add(arena, &span->attrs, SPB_KEY_PROVIDER, spb_constant(model->provider));
    spb_add_text(arena, &span->attrs, SPB_KEY_REQUEST_MODEL, model->name);
    if (step->tokens_in >= 0)
        spb_add(arena, &span->attrs, SPB_KEY_INPUT_TOKENS, spb_int(step->tokens_in));
    if (step->tokens_out >= 0)
        spb_add(arena, &span->attrs, SPB_KEY_OUTPUT_TOKENS, spb_int(step->tokens_out));
}

void spb_describe_step(spb_arena *arena, const spb_step_fields *step, const spb_step_model *model,
                       spb_span *span) {
    spb_attrs *attrs = &span->attrs;
    spb_attrs_reserve(arena, attrs, step->ran_model ? 11 : 5);
    span->name = step->title;
    if (step->ran_model) {
        describe_model_call(arena, step, model, span);
    } else {
        if (step->tokens_in > 0)
            spb_add(arena, attrs, SPB_KEY_SITE_TOKENS_IN, spb_int(step->tokens_in));
        if (step->tokens_out > 0)
            spb_add(arena, attrs, SPB_KEY_SITE_TOKENS_OUT, spb_int(step->tokens_out));
    }
    if (step->decided_by.count)
        spb_add(arena, attrs, SPB_KEY_SITE_DECIDED_BY, step->decided_by);
    if (step->kind.count)
        spb_add(arena, attrs, SPB_KEY_SITE_KIND, step->kind);
    if (step->number.type != SPB_NULL)
        spb_add(arena, attrs, SPB_KEY_SITE_STEP, step->number);
    if (step->edge.count && !edge_is_implied(step))
        spb_add(arena, attrs, SPB_KEY_SITE_EDGE, step->edge);
    if (step->detail->type != SPB_NULL)
        spb_add(arena, attrs, SPB_KEY_SITE_DETAIL, *step->detail);
}
