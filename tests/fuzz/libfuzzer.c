/* libFuzzer's entry points. Changing bytes seldom leaves JSON whole, so most changes are made to values. */
#include "fuzz.h"
#include "json/write.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const char *target;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    if (!(target = getenv("SPB_FUZZ_TARGET"))) {
        fuzz_list_targets();
        exit(0);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_run(target, (spb_str){(const char *)data, size});
    return 0;
}

static uint32_t below(unsigned *seed, size_t bound) {
    return (uint32_t)((size_t)rand_r(seed) % bound);
}

static spb_value *random_place(unsigned *seed, spb_value *value) {
    while (spb_is_container(value) && value->count && below(seed, 6))
        value = spb_writable_child(value, below(seed, value->count));
    return value;
}

static spb_str mutated_text(spb_arena *arena, spb_str text) {
    char *bytes = spb_arena_zeroed(arena, text.len + 64);
    spb_put(bytes, text);
    return (spb_str){bytes, LLVMFuzzerMutate((uint8_t *)bytes, text.len ? text.len : 1, text.len + 64)};
}

static void mutate_value(spb_workspace *work, unsigned *seed, spb_value *root) {
    const spb_value odd[] = {spb_null,           spb_bool(true),
                             spb_int(0),         spb_int(-1),
                             spb_int(INT64_MAX), spb_int(INT64_MIN),
                             spb_double(1e300),  spb_double(-0.5),
                             SPB_CONSTANT(""),   SPB_CONSTANT("kim@example.com"),
                             spb_array(NULL, 0), spb_map(NULL, 0)};
    spb_value other = spb_value_copy(&work->arena, random_place(seed, root)),
              *place = random_place(seed, root);
    uint32_t how = below(seed, 6);
    if (how == 0)
        *place = odd[below(seed, SPB_COUNT(odd))];
    else if (how == 1)
        *place = other;
    else if (how == 2)
        *place = spb_string(spb_json_text(&work->arena, &work->scratch, place));
    else if (place->type == SPB_MAP && place->count) {
        spb_member *member = (spb_member *)&place->as.members[below(seed, place->count)];
        member->key = mutated_text(&work->arena, member->key);
    } else if (place->type == SPB_ARRAY) {
        spb_builder items = {0};
        for (uint32_t i = 0; i <= place->count; i++)
            spb_push_item(&work->arena, &items,
                          i < place->count || how == 3 ? *spb_item(place, i % (place->count + !place->count))
                                                       : other);
        *place = spb_built_array(&items);
    } else {
        *place = spb_string(mutated_text(&work->arena, spb_text(place)));
    }
}

/* One line is changed if it is JSON by itself, else the whole input if that is. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    spb_workspace work = {0};
    spb_str whole = {(const char *)data, size}, rest = whole, line = spb_str_split(&rest, '\n');
    while (rest.len && below(&seed, 2))
        line = spb_str_split(&rest, '\n');
    spb_value root;
    spb_error error;
    size_t new_size = 0;
    if (below(&seed, 4) && (spb_json_parse(&work.json, &work.arena, line, &root, &error) == SPB_OK ||
                            spb_json_parse(&work.json, &work.arena, line = whole, &root, &error) == SPB_OK)) {
        size_t start = (size_t)(line.ptr - whole.ptr);
        mutate_value(&work, &seed, &root);
        spb_str changed = spb_arena_join(&work.arena, spb_str_head(whole, start),
                                         spb_json_text(&work.arena, &work.scratch, &root),
                                         spb_str_from(whole, start + line.len));
        new_size = changed.len <= room ? (size_t)(spb_put((char *)data, changed) - (char *)data) : 0;
    }
    spb_workspace_free(&work);
    return new_size ? new_size : LLVMFuzzerMutate(data, size, room);
}
