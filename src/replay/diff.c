#include "replay/diff.h"

#include "replay/case.h"

/* Past this many pairs of differing lines, all of the old is followed by all of the new. */
enum {
    MOST_PAIRS = 1 << 20
};

typedef struct differ {
    spb_arena *arena;
    spb_value old, new; /* Arrays of lines. */
    spb_builder out;
} differ;

/* An answer is often one paragraph, so sentences count as lines. */
static spb_value lines_of(spb_workspace *work, const spb_value *answer) {
    spb_value parsed = spb_json_unwrap(&work->json, &work->arena, answer);
    spb_str text = spb_text(&parsed);
    if (parsed.type != SPB_STRING && parsed.type != SPB_NULL) {
        spb_buffer_clear(&work->scratch);
        spb_write_indented(&work->scratch, &parsed);
        work->arena.failed |= work->scratch.status != SPB_OK;
        text = spb_arena_copy(&work->arena, spb_buffer_view(&work->scratch));
    }
    spb_builder lines = {0};
    for (size_t start = 0, at = 0; start < text.len; at++) {
        if (at == text.len || text.ptr[at] == '\n' ||
            (text.ptr[at] == ' ' && at > start && spb_is_one_of(text.ptr[at - 1], ".!?"))) {
            spb_push_item(&work->arena, &lines, spb_string((spb_str){text.ptr + start, at - start}));
            start = at + 1;
        }
    }
    return spb_built_array(&lines);
}

static bool same(const differ *diff, uint32_t in_old, uint32_t in_new) {
    return spb_str_eq(spb_text(spb_item(&diff->old, in_old)), spb_text(spb_item(&diff->new, in_new)));
}

static void add(differ *diff, const char *mark, const spb_value *lines, uint32_t index) {
    spb_push_item(diff->arena, &diff->out,
                  spb_string(spb_arena_join(diff->arena, spb_cstr(mark), spb_text(spb_item(lines, index)),
                                            SPB_STR(""))));
}

/* For each pair of places from `from` on, how many lines the rests have in common. NULL if that is too
 * much to work out. */
static const uint16_t *common_lengths(const differ *diff, uint32_t from, uint32_t rows, uint32_t columns) {
    size_t width = (size_t)columns + 1, cells = ((size_t)rows + 1) * width;
    uint16_t *lengths = cells <= MOST_PAIRS ? spb_arena_zeroed(diff->arena, cells * sizeof *lengths) : NULL;
    for (uint32_t i = rows; lengths && i-- > 0;) {
        for (uint32_t k = columns; k-- > 0;) {
            uint16_t *cell = &lengths[i * width + k];
            *cell = same(diff, from + i, from + k) ? (uint16_t)(cell[width + 1] + 1)
                    : cell[width] > cell[1]        ? cell[width]
                                                   : cell[1];
        }
    }
    return lengths;
}

static void add_middle(differ *diff, uint32_t from, uint32_t rows, uint32_t columns) {
    const uint16_t *lengths = common_lengths(diff, from, rows, columns);
    size_t width = (size_t)columns + 1;
    for (uint32_t i = 0, k = 0; i < rows || k < columns;) {
        if (i < rows && k < columns && same(diff, from + i, from + k)) {
            add(diff, "  ", &diff->old, from + i++);
            k++;
        } else if (k == columns ||
                   (i < rows && (!lengths || lengths[(i + 1) * width + k] >= lengths[i * width + k + 1]))) {
            add(diff, "- ", &diff->old, from + i++);
        } else {
            add(diff, "+ ", &diff->new, from + k++);
        }
    }
}

spb_value spb_diff(spb_workspace *work, const spb_value *before, const spb_value *after) {
    differ diff = {.arena = &work->arena, .old = lines_of(work, before)};
    diff.new = lines_of(work, after);
    uint32_t head = 0, old_end = diff.old.count, new_end = diff.new.count;
    while (head < old_end && head < new_end && same(&diff, head, head))
        add(&diff, "  ", &diff.old, head++);
    while (head < old_end && head < new_end && same(&diff, old_end - 1, new_end - 1)) {
        old_end--;
        new_end--;
    }
    add_middle(&diff, head, old_end - head, new_end - head);
    while (old_end < diff.old.count)
        add(&diff, "  ", &diff.old, old_end++);
    return spb_built_array(&diff.out);
}
