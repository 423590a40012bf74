#include "view/census.h"

#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "view/durations.h"
#include "view/figures.h"

enum {
    MOST_ROWS = 1000,
    MOST_PLACES = 100000,
    LONGEST_FIELD = 200
};

/* Between the parts of a row's key. */
#define PART "\037"

/* One thing that a thread saw. They are added up in the input's order, so the report is repeatable. */
typedef struct sighting {
    spb_census_topic topic;
    spb_str key;
    int64_t count, spans, errors, input_tokens, output_tokens, model_decided, duration, line;
    struct sighting *next;
} sighting;

typedef struct row {
    sighting sum;
    spb_durations durations;
} row;

typedef struct lane {
    spb_arena arena;
    sighting *first, *last;
    spb_redactor redactor;
    spb_buffer path;
} lane;

static void note(lane *own, sighting seen) {
    sighting *kept = spb_arena_clone(&own->arena, &seen, sizeof seen);
    if (!kept)
        return;
    kept->key = spb_arena_copy(&own->arena, seen.key);
    *(own->last ? &own->last->next : &own->first) = kept;
    own->last = kept;
}

static void note_span(lane *own, spb_arena *arena, const spb_span *span) {
    spb_str title = spb_text_of(&span->attrs, SPB_KEY_SITE_TITLE);
    spb_str asked = spb_text_of(&span->attrs, SPB_KEY_REQUEST_MODEL),
            answered = spb_text_of(&span->attrs, SPB_KEY_RESPONSE_MODEL);
    sighting seen = {.topic = SPB_BY_STEP,
                     .key = title.len ? title : span->name,
                     .count = 1,
                     .errors = span->status == SPB_STATUS_ERROR,
                     .input_tokens = spb_count_of(span, SPB_KEY_INPUT_TOKENS),
                     .output_tokens = spb_count_of(span, SPB_KEY_OUTPUT_TOKENS),
                     .model_decided =
                         spb_word_in(spb_text_of(&span->attrs, SPB_KEY_SITE_DECIDED_BY), "model"),
                     .duration = span->end - span->start};
    note(own, seen);
    seen.topic = SPB_BY_MODEL;
    seen.key = asked.len ? asked : answered;
    if (seen.key.len)
        note(own, seen);
    if (asked.len && answered.len && !spb_str_eq(asked, answered))
        note(own, (sighting){.topic = SPB_BY_MODEL_PAIR,
                             .key = spb_arena_join(arena, asked, SPB_STR(PART), answered),
                             .count = 1});
}

static spb_status take(void *context, void *opaque, spb_workspace *work, const spb_cleared *cleared,
                       spb_error *error) {
    const spb_trace *trace = cleared->trace;
    (void)context, (void)error;
    note(opaque, (sighting){.topic = SPB_BY_FORMAT,
                            .key = spb_cstr(trace->format ? trace->format->name : ""),
                            .count = !trace->late,
                            .spans = trace->span_count});
    for (uint32_t i = 0; i < trace->span_count; i++)
        note_span(opaque, &work->arena, &trace->spans[i]);
    return SPB_OK;
}

/* Turns the redactor's hits into sightings at the current path. */
static void note_hits(lane *own, const spb_record *record) {
    spb_arena *arena = &own->redactor.work->arena;
    spb_str field = spb_utf8_prefix(spb_buffer_view(&own->path), LONGEST_FIELD, SIZE_MAX);
    for (int kind = 0; kind < SPB_SECRET_COUNT; kind++) {
        if (!own->redactor.hits[kind])
            continue;
        spb_str key = spb_arena_printf(arena, "%s" PART "%.*s" PART "%.*s", record->file, SPB_PRINT(field),
                                       SPB_PRINT(spb_secret_name((spb_secret)kind)));
        note(own, (sighting){.topic = SPB_BY_PLACE,
                             .key = spb_utf8_repair(arena, key),
                             .count = own->redactor.hits[kind],
                             .line = (int64_t)record->line});
        own->redactor.hits[kind] = 0;
    }
}

static void search(lane *own, const spb_record *record, const spb_value *value, spb_sensitivity sensitivity) {
    spb_value copy = *value;
    if (!spb_is_container(value) && spb_redact_value(&own->redactor, &copy, sensitivity))
        note_hits(own, record);
    /* OTLP and Jaeger list attributes as {key, value}, and there the key says which field it is. */
    spb_str listed_as = spb_has(value, "value") ? spb_text(spb_get(value, "key")) : SPB_STR("");
    size_t path_len = own->path.len;
    for (uint32_t i = 0; spb_is_container(value) && i < value->count; i++, own->path.len = path_len) {
        if (value->type == SPB_ARRAY) {
            spb_buffer_add_cstr(&own->path, "[]");
            search(own, record, spb_child(value, i), sensitivity);
            continue;
        }
        spb_member member = value->as.members[i];
        if (listed_as.len && spb_str_eq(member.key, SPB_STR("value")))
            member.key = listed_as;
        spb_str key = spb_redact_text(&own->redactor, member.key);
        spb_buffer_add_cstr(&own->path, path_len ? "." : "");
        spb_buffer_add_str(&own->path, key);
        if (key.ptr != member.key.ptr)
            note_hits(own, record);
        search(own, record, &member.value,
               spb_member_sensitivity(&own->redactor, value, &member, sensitivity));
    }
}

static void inspect(void *context, void *opaque, spb_workspace *work, const spb_record *record,
                    const spb_value *value) {
    lane *own = opaque;
    own->redactor.rules = ((const spb_census *)context)->redaction;
    own->redactor.work = work;
    search(own, record, value, SPB_SCAN_ALL);
}

static void add_up(spb_census *census, const sighting *seen) {
    spb_table *rows = &census->rows[seen->topic];
    bool full = rows->count >= (seen->topic == SPB_BY_PLACE ? MOST_PLACES : MOST_ROWS) &&
                !spb_table_find(rows, seen->key);
    row *found =
        spb_table_ensure(rows, &census->arena, full ? SPB_STR("(others)") : seen->key, sizeof *found);
    if (!found)
        return;
    sighting *sum = &found->sum;
    sum->line = sum->line ? sum->line : seen->line;
    sum->count += seen->count;
    sum->spans += seen->spans;
    sum->errors += seen->errors;
    sum->model_decided += seen->model_decided;
    sum->input_tokens = spb_add_capped(sum->input_tokens, seen->input_tokens);
    sum->output_tokens = spb_add_capped(sum->output_tokens, seen->output_tokens);
    if (seen->topic == SPB_BY_STEP || seen->topic == SPB_BY_MODEL)
        spb_durations_add(&found->durations, &census->arena, seen->duration);
    census->model_decided_steps += seen->topic == SPB_BY_STEP ? seen->model_decided : 0;
    census->errors += seen->topic == SPB_BY_STEP ? seen->errors : 0;
}

static spb_status commit(void *context, void *opaque, spb_error *error) {
    spb_census *census = context;
    lane *own = opaque;
    for (const sighting *seen = own->first; seen; seen = seen->next)
        add_up(census, seen);
    bool failed = own->arena.failed || census->arena.failed || own->path.status != SPB_OK;
    own->first = own->last = NULL;
    spb_arena_reset(&own->arena);
    return failed ? spb_fail_memory(error) : SPB_OK;
}

static void close_lane(void *context, void *opaque) {
    lane *own = opaque;
    (void)context;
    spb_arena_free(&own->arena);
    spb_redactor_free(&own->redactor);
    spb_buffer_free(&own->path);
}

spb_sink spb_census_sink(spb_census *census) {
    return (spb_sink){.context = census,
                      .lane_size = sizeof(lane),
                      .take = take,
                      .commit = commit,
                      .close_lane = close_lane,
                      .inspect = inspect};
}

static void add_timings(cJSON *object, row *figures) {
    cJSON_AddNumberToObject(object, "errors", (double)figures->sum.errors);
    cJSON_AddNumberToObject(object, "model_decided", (double)figures->sum.model_decided);
    cJSON_AddNumberToObject(object, "input_tokens", (double)figures->sum.input_tokens);
    cJSON_AddNumberToObject(object, "output_tokens", (double)figures->sum.output_tokens);
    cJSON_AddNumberToObject(object, "p50_ms",
                            round((double)spb_durations_percentile(&figures->durations, 50) / 1e3) / 1e3);
    cJSON_AddNumberToObject(object, "p95_ms",
                            round((double)spb_durations_percentile(&figures->durations, 95) / 1e3) / 1e3);
}

static int most_frequent_first(const void *left, const void *right) {
    const spb_table_entry *a = left, *b = right;
    int64_t in_a = ((const row *)a->value)->sum.count, in_b = ((const row *)b->value)->sum.count;
    return in_a != in_b ? (in_a < in_b) - (in_a > in_b) : strcmp(a->key.ptr, b->key.ptr);
}

/* cJSON would cut a name at a NUL, and two rows would then look alike. */
static const char *without_nul(spb_arena *arena, spb_str text) {
    spb_str copy = spb_arena_copy(arena, text);
    for (size_t i = 0; i < copy.len; i++)
        if (!copy.ptr[i])
            ((char *)copy.ptr)[i] = '?';
    return copy.ptr;
}

/* Sorting ends the tables' use for lookups. */
void spb_census_report(spb_census *census, cJSON *report) {
    static const struct {
        const char *name, *key_parts[4], *count;
    } topics[SPB_TOPIC_COUNT] = {
        [SPB_BY_FORMAT] = {"formats", {"format"}, "traces"},
        [SPB_BY_STEP] = {"steps", {"name"}, "spans"},
        [SPB_BY_MODEL] = {"models", {"model"}, "spans"},
        [SPB_BY_MODEL_PAIR] = {"model_mismatches", {"request_model", "response_model"}, "spans"},
        [SPB_BY_PLACE] = {"sensitive", {"file", "field", "kind"}, "hits"}};
    cJSON_AddNumberToObject(report, "errors", (double)census->errors);
    cJSON_AddNumberToObject(report, "model_decided_steps", (double)census->model_decided_steps);
    for (int topic = 0; topic < SPB_TOPIC_COUNT; topic++) {
        spb_table *rows = &census->rows[topic];
        cJSON *array = cJSON_AddArrayToObject(report, topics[topic].name);
        if (rows->count && topic != SPB_BY_PLACE)
            qsort(rows->entries, rows->count, sizeof *rows->entries, most_frequent_first);
        for (uint32_t i = 0; array && i < rows->count; i++) {
            row *figures = rows->entries[i].value;
            spb_str key = rows->entries[i].key;
            cJSON *object = cJSON_CreateObject();
            cJSON_AddItemToArray(array, object);
            for (const char *const *part = topics[topic].key_parts; *part; part++)
                cJSON_AddStringToObject(
                    object, *part, without_nul(&census->arena, part[1] ? spb_str_split(&key, PART[0]) : key));
            cJSON_AddNumberToObject(object, topics[topic].count, (double)figures->sum.count);
            if (topic == SPB_BY_FORMAT)
                cJSON_AddNumberToObject(object, "spans", (double)figures->sum.spans);
            else if (topic == SPB_BY_PLACE)
                cJSON_AddNumberToObject(object, "first_line", (double)figures->sum.line);
            else if (topic != SPB_BY_MODEL_PAIR)
                add_timings(object, figures);
        }
    }
}
