#include "replay/promotion.h"

#include <unistd.h>

#include "base/file.h"
#include "model/coerce.h"
#include "replay/extract.h"

enum {
    MOST_MESSAGES = 200
};

/* Files are written in the input's order, so that the result does not depend on the threads. */
typedef struct draft {
    char id[SPB_TRACE_ID_TEXT];
    spb_str label, lacks;
    size_t start, end; /* In the lane's text. */
    bool unusable, late;
    struct draft *next;
} draft;

typedef struct lane {
    spb_arena arena;
    spb_buffer text;
    draft *first, *last;
} lane;

typedef struct fate {
    bool written, with_gaps;
} fate;

static spb_str list_lacks(spb_arena *arena, spb_buffer *scratch, const spb_builder *lacks) {
    spb_value all = spb_built_array(lacks);
    spb_buffer_clear(scratch);
    for (uint32_t i = 0; i < all.count; i++) {
        spb_buffer_add_cstr(scratch, i ? "; " : "");
        spb_buffer_add_str(scratch, spb_text(spb_item(&all, i)));
    }
    return spb_arena_copy(arena, spb_buffer_view(scratch));
}

/* Feedback that comes late changes nothing that a replay consumes. */
static bool did_work(const spb_trace *trace) {
    for (uint32_t i = 0; i < trace->span_count; i++)
        if (spb_operation_of(&trace->spans[i]) != SPB_OP_NONE || !trace->spans[i].parent)
            return true;
    return false;
}

static spb_status take(void *context, void *opaque, spb_workspace *work, const spb_cleared *cleared,
                       spb_error *error) {
    const spb_trace *trace = cleared->trace;
    lane *own = opaque;
    spb_extraction found;
    (void)context;
    if (trace->late && !did_work(trace))
        return SPB_OK;
    spb_value made = spb_extract_case(&found, work, trace);
    draft *next = SPB_NEW(&own->arena, draft);
    if (!next || work->arena.failed)
        return spb_fail_memory(error);
    spb_trace_id_text(next->id, &trace->id);
    spb_str source_id = spb_text(spb_get(spb_get(&made, "origin"), "source_id"));
    next->label = spb_arena_copy(&own->arena, source_id.len ? source_id : spb_cstr(next->id));
    next->lacks = list_lacks(&own->arena, &work->scratch, &found.lacks);
    next->unusable = found.unusable;
    next->late = trace->late;
    next->start = own->text.len;
    if (!found.unusable)
        spb_write_indented(&own->text, &made);
    next->end = own->text.len;
    *(own->last ? &own->last->next : &own->first) = next;
    own->last = next;
    return own->arena.failed ? spb_fail_memory(error) : spb_buffer_check(&own->text, error);
}

static void tell(spb_promotion *promotion, spb_level level, const draft *made, const char *what,
                 spb_str why) {
    if (++promotion->messages <= MOST_MESSAGES)
        spb_say(&promotion->reporter, level, "trace %.*s %s%.*s", SPB_PRINT(made->label), what,
                SPB_PRINT(why));
    else if (promotion->messages == MOST_MESSAGES + 1)
        spb_say(&promotion->reporter, SPB_WARNING,
                "further traces are only counted; --id or --where picks fewer");
}

/* A file that no longer reads as a case may be an edit in progress. */
static bool may_replace(spb_promotion *promotion, const char *path) {
    spb_value old;
    spb_error ignored;
    return access(path, F_OK) != 0 || (spb_load_case(&promotion->work, path, &old, &ignored) == SPB_OK &&
                                       spb_is_missing(spb_get(&old, "expected")));
}

/* The case of a trace's first part would replay as if that were all. */
static void withdraw(spb_promotion *promotion, const draft *made, fate *earlier, const char *path) {
    if (earlier->written && unlink(path) == 0) {
        promotion->written--;
        promotion->with_gaps -= earlier->with_gaps;
        promotion->refused++;
    }
    earlier->written = false;
    tell(promotion, SPB_PROBLEM, made,
         "gives no case: its parts lie too far apart in the input; raise --assembly-window", SPB_STR(""));
}

static spb_status store(spb_promotion *promotion, const draft *made, spb_str text, spb_error *error) {
    spb_arena_reset(&promotion->work.arena);
    spb_str path = spb_arena_printf(&promotion->work.arena, "%s/%s.json", promotion->folder, made->id);
    fate *known = spb_table_ensure(&promotion->fates, &promotion->arena, spb_cstr(made->id), sizeof *known);
    if (!known || !path.len)
        return spb_fail_memory(error);
    if (made->late) {
        withdraw(promotion, made, known, path.ptr);
    } else if (known->written) {
        tell(promotion, SPB_WARNING, made, "is in the input again; the case is that of the first",
             SPB_STR(""));
    } else if (made->unusable) {
        promotion->refused++;
        tell(promotion, SPB_PROBLEM, made, "gives no case: it lacks ", made->lacks);
    } else if (!may_replace(promotion, path.ptr)) {
        promotion->kept++;
    } else {
        SPB_TRY(spb_write_file(path.ptr, text, 0600, error));
        *known = (fate){.written = true, .with_gaps = made->lacks.len > 0};
        promotion->written++;
        promotion->with_gaps += known->with_gaps;
        if (known->with_gaps)
            tell(promotion, SPB_WARNING, made, "gives a case, but lacks ", made->lacks);
    }
    return SPB_OK;
}

static spb_status commit(void *context, void *opaque, spb_error *error) {
    lane *own = opaque;
    for (const draft *made = own->first; made; made = made->next)
        SPB_TRY(store(context, made,
                      spb_str_from(spb_str_head(spb_buffer_view(&own->text), made->end), made->start),
                      error));
    own->first = own->last = NULL;
    spb_buffer_clear(&own->text);
    spb_arena_reset(&own->arena);
    return SPB_OK;
}

static void close_lane(void *context, void *opaque) {
    lane *own = opaque;
    (void)context;
    spb_arena_free(&own->arena);
    spb_buffer_free(&own->text);
}

spb_sink spb_promotion_sink(spb_promotion *promotion) {
    return (spb_sink){.context = promotion,
                      .lane_size = sizeof(lane),
                      .take = take,
                      .commit = commit,
                      .close_lane = close_lane};
}

void spb_promotion_free(spb_promotion *promotion) {
    spb_workspace_free(&promotion->work);
    spb_arena_free(&promotion->arena);
}
