/* Joining evaluation result files to the traces of the same commit, example and model. */
#include "base/file.h"
#include "base/walk.h"
#include "model/coerce.h"
#include "policy/gate.h"
#include "json/frame.h"

/* Commits are abbreviated to different lengths, so they are filed under this many digits. */
enum {
    SHORT_COMMIT = 7,
    LARGEST_RESULT_FILE = 64 << 20
};

typedef struct result {
    spb_str commit;
    int64_t run_date;
    spb_attrs figures;
    struct result *next;
} result;

static spb_str join_key(spb_arena *arena, spb_str commit, spb_str example, spb_str model) {
    return spb_arena_printf(arena, "%.*s\n%.*s\n%.*s", SPB_PRINT(spb_str_head(commit, SHORT_COMMIT)),
                            SPB_PRINT(example), SPB_PRINT(model));
}

/* Figures are numbers and booleans, in nested objects too. Text in a result file may be content. */
static void add_figures(spb_arena *arena, spb_attrs *figures, spb_str prefix, const spb_value *map) {
    for (uint32_t i = 0; i < spb_member_count(map); i++) {
        const spb_member *member = &map->as.members[i];
        spb_value value = member->value;
        double number;
        if (spb_word_in(member->key, "commit|example|model_id|run_date"))
            continue;
        if (value.type == SPB_STRING && memchr(value.as.text, '.', value.count) &&
            spb_as_double(&value, &number))
            value = spb_double(number);
        if (value.type == SPB_MAP)
            add_figures(arena, figures, spb_arena_join(arena, prefix, member->key, SPB_STR(".")), &value);
        else if (value.type <= SPB_DOUBLE && !spb_is_missing(&value))
            spb_add_site(arena, figures, spb_arena_join(arena, prefix, member->key, SPB_STR("")),
                         SPB_METADATA, &value);
    }
}

static void add_result(spb_policy *policy, const spb_value *record) {
    spb_arena *arena = &policy->arena;
    spb_str commit = spb_arena_lower(arena, spb_as_text(arena, spb_get(record, "commit")));
    spb_str example = spb_as_text(arena, spb_get(record, "example"));
    result *entry = commit.len && example.len ? SPB_NEW(arena, result) : NULL;
    spb_str key = join_key(arena, commit, example, spb_as_text(arena, spb_get(record, "model_id")));
    result **first = entry ? spb_table_ensure(&policy->results, arena, key, sizeof(result *)) : NULL;
    if (!first)
        return;
    *entry = (result){.commit = commit, .next = *first};
    *first = entry;
    if (spb_as_time(spb_get(record, "run_date"), &entry->run_date)) {
        spb_value date = spb_value_copy(arena, spb_get(record, "run_date"));
        spb_add_site(arena, &entry->figures, SPB_STR("eval.run_date"), SPB_METADATA, &date);
    }
    add_figures(arena, &entry->figures, SPB_STR("eval."), record);
}

static spb_status read_results(spb_policy *policy, spb_workspace *work, const char *path, spb_error *error) {
    spb_buffer *bytes = &work->scratch;
    spb_framer framer = {0};
    spb_buffer_clear(bytes);
    SPB_TRY(spb_read_file(path, bytes, error));
    char *padding = spb_buffer_reserve(bytes, SPB_JSON_PADDING);
    if (!padding)
        return spb_buffer_check(bytes, error);
    memset(padding, 0, SPB_JSON_PADDING);
    for (spb_str text = spb_buffer_view(bytes);;) {
        spb_frame frame = spb_frame_next(&framer, &text, true);
        spb_value record = spb_null;
        spb_error cause = {0};
        size_t error_at;
        if (frame.kind == SPB_FRAME_END)
            return SPB_OK;
        spb_arena_reset(&work->arena);
        if (frame.kind > SPB_FRAME_END ||
            (frame.kind == SPB_FRAME_RECORD && spb_json_parse_record(&work->json, &work->arena, frame.text,
                                                                     &record, &error_at, &cause) != SPB_OK))
            return spb_fail(error, SPB_ERR_CONFIG, "%s:%llu: %s", path, (unsigned long long)frame.line,
                            cause.status ? cause.message : spb_frame_fault(frame.kind));
        add_result(policy, &record);
    }
}

spb_status spb_load_results(spb_policy *policy, spb_error *error) {
    const spb_list *paths = &policy->options->result_paths;
    spb_workspace work = {.scratch.limit = LARGEST_RESULT_FILE};
    spb_walk walk = {.roots = paths};
    spb_walked file;
    spb_status status;
    while ((status = spb_walk_next(&walk, &file, error)) == SPB_OK && file.path) {
        spb_str name = spb_cstr(file.path);
        if ((file.named || spb_str_iends(name, SPB_STR(".json")) || spb_str_iends(name, SPB_STR(".jsonl"))) &&
            (status = read_results(policy, &work, file.path, error)) != SPB_OK)
            break;
    }
    spb_walk_free(&walk);
    spb_workspace_free(&work);
    if (status == SPB_OK && paths->count && !policy->results.count)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "--results found no JSON object with commit, example and model_id");
    return status == SPB_OK ? SPB_OK : (error->status = SPB_ERR_CONFIG);
}

void spb_join_results(spb_gate *gate, spb_trace *trace) {
    if (!gate->policy->results.count)
        return;
    spb_attrs *root = &spb_trace_root(trace)->attrs;
    spb_str commit = spb_arena_lower(gate->arena, spb_text_of(root, SPB_KEY_REVISION));
    spb_str key = join_key(gate->arena, commit, spb_text_of(root, SPB_KEY_SITE_EXAMPLE),
                           spb_text_of(root, SPB_KEY_SITE_MODEL_ID));
    result *const *first = spb_table_find(&gate->policy->results, key);
    const result *latest = NULL;
    for (const result *entry = first ? *first : NULL; entry; entry = entry->next)
        if ((spb_str_starts(entry->commit, commit) || spb_str_starts(commit, entry->commit)) &&
            (!latest || entry->run_date > latest->run_date))
            latest = entry;
    if (!latest)
        return;
    gate->counters->n[SPB_N_RESULTS_JOINED]++;
    /* Figures from an earlier join, in our own output read again, give way to these. */
    for (uint32_t i = root->count; i-- > 0;)
        if (root->items[i].flags == SPB_ATTR_SITE && trace->foreign &&
            spb_str_starts(spb_attr_name(&root->items[i]), SPB_STR("eval.")))
            spb_attrs_remove(root, &root->items[i]);
    for (uint32_t i = 0; i < latest->figures.count; i++)
        spb_add_attr(gate->arena, root, latest->figures.items[i]);
}
