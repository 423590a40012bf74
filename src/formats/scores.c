#include "formats/scores.h"

#include "formats/reader.h"
#include "genai/evaluation.h"

static void add_fact(spb_arena *arena, spb_span *root, spb_str prefix, spb_str name, const spb_value *value,
                     bool label) {
    bool searchable = label || value->type == SPB_BOOL || value->type == SPB_INT || value->type == SPB_DOUBLE;
    if (!spb_is_missing(value))
        spb_add_site(arena, &root->attrs, spb_arena_join(arena, prefix, name, SPB_STR("")),
                     searchable ? SPB_METADATA : SPB_UNKNOWN, value);
}

/* "True" becomes true. Other text stays text: digits in it may be a telephone number. */
static spb_value with_boolean_read(const spb_value *value) {
    int word = spb_word_index(spb_str_trim(spb_text(value)), "false|true|no|yes");
    return word < 0 ? *value : spb_bool(word % 2);
}

void spb_add_later(spb_arena *arena, spb_span *root, const spb_value *later) {
    enum {
        THUMBS,
        THUMBS_AT,
        ESCALATED,
        ESCALATED_AT,
        FIELD_COUNT
    };
    static const spb_str names[FIELD_COUNT] = {SPB_STR_INIT("thumbs"), SPB_STR_INIT("thumbs_at"),
                                               SPB_STR_INIT("escalated_to_human"),
                                               SPB_STR_INIT("escalated_at")};
    const spb_value *fields[FIELD_COUNT];
    if (later->type != SPB_MAP) {
        spb_add_site(arena, &root->attrs, SPB_STR("later"), SPB_UNKNOWN, later);
        return;
    }
    spb_pick(later, names, FIELD_COUNT, fields);
    spb_value thumbs = spb_string(spb_arena_lower(arena, spb_as_text(arena, fields[THUMBS]))),
              escalated = spb_bool(false);
    spb_evaluation rating = {.name = names[THUMBS], .time = root->end, .label = &thumbs};
    spb_evaluation escalation = {.name = names[ESCALATED], .time = root->end, .score = &escalated};
    bool rated = spb_is_label(spb_text(&thumbs)),
         decided = spb_as_bool(fields[ESCALATED], &escalated.as.boolean);
    bool rating_timed = rated && spb_as_time(fields[THUMBS_AT], &rating.time);
    bool escalation_timed = decided && spb_as_time(fields[ESCALATED_AT], &escalation.time);
    if (rated)
        spb_add_evaluation(arena, root, &rating);
    if (decided)
        spb_add_evaluation(arena, root, &escalation);

    for (uint32_t i = 0; i < later->count; i++) {
        const spb_value *value = spb_child(later, i);
        spb_value fact = with_boolean_read(value);
        if (value == fields[THUMBS] && rated)
            add_fact(arena, root, SPB_STR("later."), names[THUMBS],
                     value->type == SPB_STRING ? &thumbs : value, true);
        else if (value == fields[ESCALATED] && decided)
            add_fact(arena, root, SPB_STR("later."), names[ESCALATED], &escalated, false);
        else if (!(value == fields[THUMBS_AT] && rating_timed) &&
                 !(value == fields[ESCALATED_AT] && escalation_timed))
            add_fact(arena, root, SPB_STR("later."), later->as.members[i].key, &fact, false);
    }
}

static void add_score(spb_arena *arena, spb_span *root, spb_str name, const spb_value *source) {
    enum {
        NAME,
        VALUE,
        SCORE,
        LABEL,
        COMMENT,
        EXPLANATION,
        FIELD_COUNT
    };
    static const spb_str names[FIELD_COUNT] = {SPB_STR_INIT("name"),    SPB_STR_INIT("value"),
                                               SPB_STR_INIT("score"),   SPB_STR_INIT("label"),
                                               SPB_STR_INIT("comment"), SPB_STR_INIT("explanation")};
    const spb_value *fields[FIELD_COUNT];
    spb_pick(source, names, FIELD_COUNT, fields);
    const spb_value *given = source->type == SPB_MAP ? spb_either(fields[VALUE], fields[SCORE]) : source;
    spb_value score = with_boolean_read(given);
    int64_t whole;
    double real;
    if (spb_parse_int(spb_str_trim(spb_text(&score)), &whole))
        score = spb_int(whole);
    else if (score.type == SPB_STRING && spb_as_double(&score, &real))
        score = spb_double(real);
    if (score.type != SPB_BOOL && !spb_as_double(&score, &real)) {
        add_fact(arena, root, SPB_STR("scores."), name, source, false);
        return;
    }
    add_fact(arena, root, SPB_STR("scores."), name, &score, false);
    spb_add_evaluation(arena, root,
                       &(spb_evaluation){name, root->end, &score, fields[LABEL],
                                         spb_either(fields[COMMENT], fields[EXPLANATION])});
    spb_value others = spb_other_members(arena, source, fields, FIELD_COUNT);
    if (others.count)
        spb_add_fields(arena, &root->attrs, spb_arena_join(arena, SPB_STR("scores."), name, SPB_STR(".")),
                       &others);
}

void spb_add_scores(spb_arena *arena, spb_span *root, const spb_value *scores) {
    if (!spb_is_container(scores)) {
        spb_add_site(arena, &root->attrs, SPB_STR("scores"), SPB_UNKNOWN, scores);
        return;
    }
    for (uint32_t i = 0; i < scores->count; i++) {
        const spb_value *score = spb_child(scores, i);
        spb_str name =
            scores->type == SPB_MAP ? scores->as.members[i].key : spb_as_text(arena, spb_get(score, "name"));
        add_score(arena, root, name.len ? name : spb_arena_printf(arena, "%u", i), score);
    }
}
