#include "genai/indexed.h"

#include <stdlib.h>

#include "model/coerce.h"

enum {
    MOST_INDEX_DIGITS = 9
};

/* Takes "12." off the path. -1 if it starts with no index. */
static int32_t take_index(spb_str *path) {
    int32_t index = 0;
    size_t digits = 0;
    for (; digits < path->len && digits < MOST_INDEX_DIGITS && spb_is_digit(path->ptr[digits]); digits++)
        index = index * 10 + (path->ptr[digits] - '0');
    if (!digits || (digits < path->len && path->ptr[digits] != '.'))
        return -1;
    *path = spb_str_from(*path, digits + (digits < path->len));
    return index;
}

static int32_t index_of(spb_str path) {
    return take_index(&path);
}

bool spb_is_indexed(spb_str path) {
    return index_of(path) >= 0;
}

/* The path decides within an item, so that the result does not hang on qsort's whim. */
static int compare_parts(const void *left, const void *right) {
    spb_str a = ((const spb_member *)left)->key, b = ((const spb_member *)right)->key;
    int32_t difference = index_of(a) - index_of(b);
    int order = difference ? difference : memcmp(a.ptr, b.ptr, a.len < b.len ? a.len : b.len);
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static spb_value map_of(spb_arena *arena, const spb_member *members, uint32_t count) {
    return spb_map(spb_arena_clone(arena, members, count * sizeof *members), count);
}

static const spb_value *first_of(const spb_value *map, const char *names) {
    for (uint32_t i = 0; i < spb_member_count(map); i++)
        if (spb_word_in(map->as.members[i].key, names))
            return spb_child(map, i);
    return &spb_null;
}

spb_value spb_plain_tool_call(spb_arena *arena, const spb_value *call) {
    const spb_value *id = first_of(call, "id|toolCallId"), *name = first_of(call, "name|toolName|tool.name");
    if (name->type != SPB_STRING)
        return *call;
    spb_member function[] = {{SPB_STR("name"), *name},
                             {SPB_STR("arguments"), *first_of(call, "arguments|args|input|tool.args")}};
    spb_member members[] = {{SPB_STR("type"), SPB_CONSTANT("function")},
                            {SPB_STR("function"), map_of(arena, function, SPB_COUNT(function))},
                            {SPB_STR("id"), *id}};
    return map_of(arena, members, id->type == SPB_NULL ? 2 : 3);
}

static spb_str without_wrappers(spb_str path) {
    static const spb_str wrappers[] = {SPB_STR_INIT("message."),   SPB_STR_INIT("message_content."),
                                       SPB_STR_INIT("document."),  SPB_STR_INIT("tool."),
                                       SPB_STR_INIT("tool_call."), SPB_STR_INIT("function.")};
    for (size_t i = 0; i < SPB_COUNT(wrappers); i++)
        spb_str_strip(&path, wrappers[i]);
    return path;
}

typedef struct item {
    spb_builder members, calls, contents;
} item;

static bool take_list(spb_str *path, spb_str prefix) {
    spb_str rest = *path;
    if (!spb_str_strip(&rest, prefix) || !spb_is_indexed(rest))
        return false;
    *path = rest;
    return true;
}

/* OpenLLMetry writes a list of parts, and a tool's schema, as JSON text. */
static bool holds_json(spb_str path, const spb_value *value) {
    if (spb_str_eq(path, SPB_STR("content")))
        return spb_str_starts(spb_text(value), SPB_STR("[{\"type\""));
    return spb_str_eq(path, SPB_STR("parameters")) || spb_str_eq(path, SPB_STR("input_schema"));
}

static void add_part(spb_workspace *work, item *built, spb_str path, spb_value value, bool top) {
    spb_arena *arena = &work->arena;
    spb_builder *list = &built->members;
    if (top && take_list(&path, SPB_STR("tool_calls."))) {
        list = &built->calls;
    } else if (top && (take_list(&path, SPB_STR("contents.")) || take_list(&path, SPB_STR("content.")))) {
        list = &built->contents;
    } else if (top && spb_str_strip(&path, SPB_STR("function_call"))) {
        /* The one call of OpenAI's first function API. */
        list = &built->calls;
        path = spb_str_icontains(path, SPB_STR("name")) ? SPB_STR("0.name") : SPB_STR("0.arguments");
    } else if (spb_str_eq(path, SPB_STR("image.image.url")) || spb_str_eq(path, SPB_STR("image.url"))) {
        path = SPB_STR("image_url");
        value = map_of(arena, &(spb_member){SPB_STR("url"), value}, 1);
    } else if (holds_json(path, &value)) {
        value = spb_json_unwrap(&work->json, arena, &value);
    }
    spb_push_member(arena, list, path, value);
}

static spb_value gather(spb_workspace *work, spb_builder *parts, bool top);

/* Some messages have both `content` and `contents`. */
static void add_contents(spb_workspace *work, item *built) {
    spb_value members = spb_built_map(&built->members), contents = gather(work, &built->contents, false);
    spb_value *plain = (spb_value *)spb_get(&members, "content");
    if (plain == &spb_null) {
        spb_push_member(&work->arena, &built->members, SPB_STR("content"), contents);
        return;
    }
    spb_builder all = {0};
    spb_push_item(&work->arena, &all, *plain);
    for (uint32_t i = 0; i < contents.count; i++)
        spb_push_item(&work->arena, &all, contents.as.items[i]);
    *plain = spb_built_array(&all);
}

static spb_value gather_item(spb_workspace *work, const spb_member *parts, uint32_t count, bool top) {
    item built = {0};
    for (uint32_t i = 0; i < count; i++) {
        spb_str path = parts[i].key;
        take_index(&path);
        path = without_wrappers(path);
        if (count == 1 && (!path.len || spb_str_eq(path, SPB_STR("json_schema"))))
            return parts[i].value;
        add_part(work, &built, path, parts[i].value, top);
    }
    if (built.contents.count)
        add_contents(work, &built);
    if (built.calls.count) {
        spb_value calls = gather(work, &built.calls, false);
        for (uint32_t i = 0; i < calls.count; i++)
            *spb_writable_child(&calls, i) = spb_plain_tool_call(&work->arena, &calls.as.items[i]);
        spb_push_member(&work->arena, &built.members, SPB_STR("tool_calls"), calls);
    }
    return spb_built_map(&built.members);
}

static spb_value gather(spb_workspace *work, spb_builder *parts, bool top) {
    spb_member *all = parts->entries;
    spb_builder items = {0};
    bool ordered = true;
    for (uint32_t i = 1; ordered && i < parts->count; i++)
        ordered = index_of(all[i - 1].key) <= index_of(all[i].key);
    if (!ordered)
        qsort(all, parts->count, sizeof *all, compare_parts);
    for (uint32_t first = 0, end = 0; first < parts->count; first = end) {
        for (int32_t index = index_of(all[first].key); end < parts->count && index_of(all[end].key) == index;)
            end++;
        spb_push_item(&work->arena, &items, gather_item(work, all + first, end - first, top));
    }
    return spb_built_array(&items);
}

spb_value spb_gather_indexed(spb_workspace *work, spb_builder *parts) {
    return gather(work, parts, true);
}
