#include "view/waterfall.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/time.h"
#include "base/utf8.h"
#include "genai/evaluation.h"
#include "model/coerce.h"
#include "model/tree.h"
#include "view/columns.h"
#include "view/figures.h"
#include "json/write.h"

enum {
    USUAL_COLUMNS = 130,
    FIGURES_WIDTH = 42,
    DURATION_WIDTH = 9,
    TOKENS_WIDTH = 21,
    TOKENS_TEXT = 3 * SPB_NUMBER_TEXT,
    DEEPEST_INDENT = 12
};

#define BOLD "1"
#define DIM "2"
#define RED "31"
#define CYAN "36"

typedef struct drawing {
    const spb_waterfall *style;
    spb_workspace *work;
    spb_buffer *out;
    spb_str site_prefix;
    spb_figures whole;
    size_t name_width, bar_width;
} drawing;

void spb_waterfall_fit(spb_waterfall *style, int fd) {
    struct winsize size;
    bool terminal = ioctl(fd, TIOCGWINSZ, &size) == 0;
    style->columns = !terminal || !size.ws_col ? USUAL_COLUMNS
                     : size.ws_col < 78        ? 78
                     : size.ws_col > 170       ? 170
                                               : size.ws_col;
    style->colour =
        terminal && !spb_cstr(getenv("NO_COLOR")).len && !spb_word_in(spb_cstr(getenv("TERM")), "dumb");
}

/* An empty code ends the colour. */
static void paint(const drawing *draw, const char *code) {
    if (draw->style->colour)
        spb_buffer_printf(draw->out, "\033[%sm", code);
}

static void add_heading(const drawing *draw, const spb_trace *trace) {
    char id[SPB_TRACE_ID_TEXT], when[SPB_TIME_TEXT], took[SPB_TIME_TEXT];
    int64_t input = draw->whole.input_tokens, output = draw->whole.output_tokens;
    paint(draw, BOLD);
    spb_add_cell(draw->out, spb_text_of(&spb_trace_root(trace)->emitter->resource, SPB_KEY_SERVICE_NAME), 40);
    paint(draw, "");
    spb_buffer_printf(draw->out, "  %s  %s  %s", spb_trace_id_text(id, &trace->id),
                      spb_format_time(when, draw->whole.start - draw->whole.start % SPB_SECOND),
                      spb_format_duration(took, draw->whole.end - draw->whole.start));
    if (input || output)
        spb_buffer_printf(draw->out, "  %lld in, %lld out", (long long)input, (long long)output);
    spb_buffer_add_char(draw->out, '\n');
}

/* `open` has a bit for each level whose span has siblings still to come. */
static size_t add_branches(const drawing *draw, uint32_t depth, uint32_t open, bool of_span) {
    depth = depth > DEEPEST_INDENT ? DEEPEST_INDENT : depth;
    paint(draw, DIM);
    for (uint32_t level = 1; level <= depth; level++) {
        bool more = open >> level & 1;
        spb_buffer_add_cstr(draw->out, level == depth && of_span ? (more ? "├ " : "└ ") : more ? "│ " : "  ");
    }
    paint(draw, "");
    return 2 * (size_t)depth;
}

static void add_name(const drawing *draw, const spb_span *span, size_t used) {
    size_t room = draw->name_width > used + 8 ? draw->name_width - used : 8;
    spb_str title = spb_text_of(&span->attrs, SPB_KEY_SITE_TITLE);
    room -= spb_add_cell(draw->out, span->name, room);
    if (title.len && room > 10) {
        paint(draw, DIM);
        spb_buffer_add_cstr(draw->out, " · ");
        room -= 3 + spb_add_cell(draw->out, title, room - 3);
        paint(draw, "");
    }
    spb_add_blanks(draw->out, room + 1);
}

static size_t column_at(const drawing *draw, int64_t time) {
    double share = draw->whole.end > draw->whole.start && time > draw->whole.start
                       ? (double)(time - draw->whole.start) / (double)(draw->whole.end - draw->whole.start)
                       : 0;
    return share >= 1 ? draw->bar_width : (size_t)(share * (double)draw->bar_width + 0.5);
}

static void add_bar(const drawing *draw, const spb_span *span, bool dashed) {
    size_t from = column_at(draw, span->start), to = column_at(draw, span->end);
    bool instant = to <= from;
    from -= from == draw->bar_width;
    to = instant ? from : to;
    spb_add_blanks(draw->out, from);
    paint(draw, span->status == SPB_STATUS_ERROR ? RED : span->llm ? CYAN : "");
    if (instant) {
        spb_buffer_add_cstr(draw->out, dashed ? "╎" : "│");
        from++;
    }
    for (; from < to; from++)
        spb_buffer_add_str(draw->out, dashed ? SPB_STR("╍") : SPB_STR("━"));
    paint(draw, "");
    spb_add_blanks(draw->out, draw->bar_width - from);
}

static void add_right_aligned(const drawing *draw, spb_str text, size_t width) {
    size_t len = spb_utf8_count(text);
    spb_add_blanks(draw->out, len < width ? width - len : 1);
    spb_buffer_add_str(draw->out, text);
}

/* Empty if there are none. */
static spb_str tokens_text(char out[TOKENS_TEXT], int64_t input, int64_t output) {
    char digits[SPB_NUMBER_TEXT], *at = out;
    if (input || output) {
        at = spb_put(spb_put(at, spb_format_int(digits, input)), SPB_STR(" in, "));
        at = spb_put(spb_put(at, spb_format_int(digits, output)), SPB_STR(" out"));
    }
    return (spb_str){out, (size_t)(at - out)};
}

static void add_figures(const drawing *draw, const spb_span *span, spb_str decided_by) {
    char took[SPB_TIME_TEXT], counts[TOKENS_TEXT];
    spb_buffer *out = draw->out;
    add_right_aligned(draw, spb_cstr(spb_format_duration(took, span->end - span->start)), DURATION_WIDTH);
    int64_t input = spb_count_of(span, SPB_KEY_INPUT_TOKENS),
            output = spb_count_of(span, SPB_KEY_OUTPUT_TOKENS);
    if (input || output || decided_by.len)
        add_right_aligned(draw, tokens_text(counts, input, output), TOKENS_WIDTH);
    if (decided_by.len) {
        spb_buffer_add_cstr(out, "  by ");
        spb_add_cell(out, decided_by, 16);
    }
    if (span->status == SPB_STATUS_ERROR) {
        paint(draw, RED);
        spb_buffer_add_cstr(out, "  ERROR");
        spb_str type = spb_text_of(&span->attrs, SPB_KEY_ERROR_TYPE);
        if (type.len && !spb_word_in(type, "_OTHER")) {
            spb_buffer_add_char(out, ' ');
            spb_add_cell(out, type, 40);
        }
        paint(draw, "");
    }
    spb_buffer_add_char(out, '\n');
}

static void add_detail(const drawing *draw, const spb_node *node, uint32_t open, spb_str name,
                       const spb_value *value) {
    add_branches(draw, node->depth, open, false);
    paint(draw, DIM);
    spb_buffer_add_cstr(draw->out, node->first_child == SPB_NO_SPAN ? "    " : "│   ");
    spb_add_printable(draw->out, name);
    spb_buffer_add_cstr(draw->out, ": ");
    paint(draw, "");
    spb_add_printable(draw->out, value->type == SPB_STRING
                                     ? spb_text(value)
                                     : spb_json_text(&draw->work->arena, &draw->work->scratch, value));
    spb_buffer_add_char(draw->out, '\n');
}

static void add_attrs(const drawing *draw, const spb_node *node, uint32_t open, spb_str indent,
                      const spb_attrs *attrs) {
    spb_arena *arena = &draw->work->arena;
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_str name = spb_full_name(arena, draw->site_prefix, &attrs->items[i]);
        add_detail(draw, node, open, spb_arena_join(arena, indent, name, SPB_STR("")),
                   &attrs->items[i].value);
    }
}

static void add_details(const drawing *draw, const spb_span *span, const spb_node *node, uint32_t open) {
    for (uint32_t i = 0; i < span->event_count; i++) {
        const spb_attrs *attrs = &span->events[i].attrs;
        if (spb_is_evaluation(&span->events[i]))
            add_detail(draw, node, open, spb_text_of(attrs, SPB_KEY_EVALUATION_NAME),
                       spb_either(spb_value_of(attrs, SPB_KEY_EVALUATION_LABEL),
                                  spb_value_of(attrs, SPB_KEY_EVALUATION_VALUE)));
    }
    if (!draw->style->with_attributes)
        return;
    spb_value message = spb_string(span->status_message);
    if (message.count)
        add_detail(draw, node, open, SPB_STR("status message"), &message);
    add_attrs(draw, node, open, SPB_STR(""), &span->attrs);
    for (uint32_t i = 0; i < span->event_count; i++) {
        spb_value name = spb_string(span->events[i].name);
        add_detail(draw, node, open, SPB_STR("event"), &name);
        add_attrs(draw, node, open, SPB_STR("  "), &span->events[i].attrs);
    }
}

/* The bars get the room that the names do not need. Bytes stand in for columns, and are seldom fewer. */
static size_t name_width_for(const spb_trace *trace, const spb_tree *tree, size_t room) {
    size_t widest = room * 2 / 5, most = room * 7 / 10;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        size_t title = spb_text_of(&trace->spans[i].attrs, SPB_KEY_SITE_TITLE).len;
        size_t width = 2 * (size_t)tree->nodes[i].depth + trace->spans[i].name.len + (title ? title + 11 : 0);
        widest = width > widest ? width : widest;
    }
    return widest < most ? widest : most;
}

void spb_render_waterfall(void *context, spb_workspace *work, const spb_cleared *cleared, spb_buffer *out) {
    const spb_waterfall *style = context;
    spb_trace trace;
    spb_tree tree;
    if (!spb_tree_by_time(&work->arena, cleared->trace, &trace, &tree))
        return;
    drawing draw = {style, work, out, cleared->site_prefix, spb_figures_of(&trace)};
    draw.name_width = name_width_for(&trace, &tree, style->columns - FIGURES_WIDTH);
    draw.bar_width = style->columns - FIGURES_WIDTH - draw.name_width;
    add_heading(&draw, &trace);
    uint32_t open = 0;
    for (uint32_t i = 0; i < trace.span_count; i++) {
        const spb_span *span = &trace.spans[tree.order[i]];
        const spb_node *node = &tree.nodes[tree.order[i]];
        uint32_t bit = 1U << (node->depth > DEEPEST_INDENT ? DEEPEST_INDENT : node->depth);
        open = node->next_sibling == SPB_NO_SPAN ? open & ~bit : open | bit;
        spb_str decided_by = spb_text_of(&span->attrs, SPB_KEY_SITE_DECIDED_BY);
        add_name(&draw, span, add_branches(&draw, node->depth, open, true));
        add_bar(&draw, span, spb_word_in(decided_by, "model"));
        add_figures(&draw, span, decided_by);
        add_details(&draw, span, node, open);
    }
    spb_buffer_add_char(out, '\n');
}
