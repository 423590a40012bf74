#include "serve/holding.h"

#include "base/time.h"
#include "serve/drain.h"

enum {
    MOST_UNGUARDED_BYTES = 16 << 20,
    MOST_NOTES = 1 << 17, /* What a history holds. */
    NOTES_BETWEEN_PRUNINGS = 1 << 12,
    RELEASED_AT_ONCE = 256
};

static int64_t after(int64_t wait) {
    return spb_add_capped(spb_now(), wait);
}

void serve_store_held(serve_bridge *bridge, const serve_held *held) {
    serve_spool *spool = &bridge->spool;
    const serve_packed *packed = &held->packed;
    int64_t wait = held->state == SERVE_ROOT_SEEN ? bridge->options->grace : bridge->options->hold;
    serve_execute(spool, "INSERT INTO held VALUES (NULL, ?, ?, ?, ?, ?, ?)", "biiiib",
                  serve_id_bytes(&held->trace), (int64_t)held->state, after(wait), (int64_t)packed->signal,
                  packed->items, packed->bytes);
    spool->usage.bytes += (int64_t)packed->bytes.len;
    spool->usage.held += packed->signal == SPB_TRACES ? packed->items : 0;
    if (held->unguarded.len &&
        spool->usage.unguarded_bytes + (int64_t)held->unguarded.len <= MOST_UNGUARDED_BYTES) {
        serve_execute(spool, "INSERT INTO unguarded VALUES (last_insert_rowid(), ?)", "b", held->unguarded);
        spool->usage.unguarded_bytes += (int64_t)held->unguarded.len;
    }
}

static void move_held(serve_spool *spool, const serve_note *note, serve_hold from, serve_hold to,
                      int64_t due) {
    serve_execute(spool, "UPDATE held SET state = ?, due = ? WHERE trace = ? AND state = ?", "iibi",
                  (int64_t)to, due, serve_id_bytes(&note->trace), (int64_t)from);
}

void serve_store_notes(serve_bridge *bridge, spb_str notes) {
    serve_spool *spool = &bridge->spool;
    const serve_note *list = (const serve_note *)notes.ptr;
    int64_t count = (int64_t)(notes.len / sizeof *list), before = spool->usage.last_note;
    if (!count)
        return;
    serve_execute(spool, "INSERT INTO notes VALUES (?, ?)", "ib", spool->usage.last_note += count, notes);
    if (before / NOTES_BETWEEN_PRUNINGS != spool->usage.last_note / NOTES_BETWEEN_PRUNINGS)
        serve_execute(spool, "DELETE FROM notes WHERE id < ?", "i", spool->usage.last_note - MOST_NOTES);
    for (const serve_note *note = list; spool->usage.held && note < list + count; note++) {
        if (note->facts & SERVE_INTERESTING)
            move_held(spool, note, SERVE_UNSAMPLED, SERVE_PROMOTED, 0);
        if (note->facts & SERVE_HAS_LLM) {
            move_held(spool, note, SERVE_AWAITING_ROOT, SERVE_GUARDED, 0);
            move_held(spool, note, SERVE_ROOT_SEEN, SERVE_GUARDED, 0);
        } else if (note->facts & SERVE_ENDED) {
            move_held(spool, note, SERVE_AWAITING_ROOT, SERVE_ROOT_SEEN, after(bridge->options->grace));
        }
    }
}

void serve_recall_notes(serve_bridge *bridge) {
    serve_spool *spool = &bridge->spool;
    spb_error error;
    serve_spool_begin(spool);
    sqlite3_stmt *rows = serve_query(spool, "SELECT body FROM notes ORDER BY id", "");
    while (serve_next_row(spool, rows)) {
        for (spb_str rest = serve_column(rows, 0); rest.len >= sizeof(serve_note);
             rest = spb_str_from(rest, sizeof(serve_note))) {
            const serve_note *note = (const serve_note *)rest.ptr;
            spb_history_remember(&bridge->pipeline.history,
                                 &(spb_trace){.id = note->trace,
                                              .has_llm = note->facts & SERVE_HAS_LLM,
                                              .forced = note->facts & SERVE_INTERESTING});
            if (note->facts & (SERVE_ENDED | SERVE_CALL_FAILED))
                spb_history_remember(&bridge->outcomes,
                                     &(spb_trace){.id = note->trace,
                                                  .forced = note->facts & SERVE_ENDED,
                                                  .has_llm = note->facts & SERVE_CALL_FAILED});
        }
    }
    /* The unguarded forms went with the last process, so the guarded ones have nothing to wait for. */
    serve_execute(spool, "UPDATE held SET due = iif(state = ?, ?, 0)", "ii", (int64_t)SERVE_UNSAMPLED,
                  after(bridge->options->hold));
    serve_execute(spool, "UPDATE runs SET due = ? WHERE due > 0", "i", after(bridge->options->idle));
    if (serve_spool_commit(spool, false, &error) != SPB_OK)
        serve_complain(bridge, "%s", error.message);
}

/* Gives the event that the row counts as, or SERVE_EVENT_COUNT. */
static serve_event release(serve_bridge *bridge, sqlite3_stmt *row) {
    serve_spool *spool = &bridge->spool;
    serve_hold state = (serve_hold)sqlite3_column_int(row, 2);
    serve_packed packed = {sqlite3_column_int(row, 3) ? SPB_LOGS : SPB_TRACES, sqlite3_column_int64(row, 4),
                           serve_column(row, 5)};
    spb_str id = spb_str_head(serve_column(row, 1), sizeof(spb_trace_id)), unguarded = serve_column(row, 6);
    /* The history also knows of parts that were committed just before this one. */
    spb_trace known = {0};
    spb_put((char *)known.id.bytes, id);
    spb_history_recall(&bridge->pipeline.history, &known);

    spool->usage.bytes -= (int64_t)packed.bytes.len;
    spool->usage.unguarded_bytes -= (int64_t)unguarded.len;
    spool->usage.held -= packed.signal == SPB_TRACES ? packed.items : 0;
    if (state == SERVE_UNSAMPLED && !known.forced)
        return SERVE_N_HELD_DROPPED;
    bool innocent = state == SERVE_ROOT_SEEN && !known.has_llm && unguarded.len;
    packed.bytes = innocent ? unguarded : packed.bytes;
    serve_spool_enqueue(spool, &packed);
    return innocent                  ? SERVE_EVENT_COUNT
           : state <= SERVE_PROMOTED ? SERVE_N_HELD_PROMOTED
                                     : SERVE_N_HELD_GUARDED;
}

bool serve_release_held(serve_bridge *bridge) {
    serve_spool *spool = &bridge->spool;
    int64_t ids[RELEASED_AT_ONCE], counts[SERVE_EVENT_COUNT + 1] = {0};
    int count = 0;
    spb_error error;
    serve_spool_begin(spool);
    sqlite3_stmt *rows =
        serve_query(spool,
                    "SELECT id, trace, state, signal, items, held.body, unguarded.body FROM held "
                    "LEFT JOIN unguarded USING (id) WHERE due <= ? ORDER BY due",
                    "i", spb_now());
    while (count < RELEASED_AT_ONCE && serve_next_row(spool, rows)) {
        ids[count++] = sqlite3_column_int64(rows, 0);
        serve_event event = release(bridge, rows);
        counts[event] += sqlite3_column_int(rows, 3) == SPB_TRACES ? sqlite3_column_int64(rows, 4) : 0;
    }
    sqlite3_reset(rows);
    for (int i = 0; i < count; i++) {
        serve_execute(spool, "DELETE FROM held WHERE id = ?", "i", ids[i]);
        serve_execute(spool, "DELETE FROM unguarded WHERE id = ?", "i", ids[i]);
    }
    if (serve_spool_commit(spool, false, &error) != SPB_OK) {
        serve_count(bridge, SERVE_N_SPOOL_ERRORS, 1);
        return false;
    }
    for (int event = 0; event < SERVE_EVENT_COUNT; event++)
        serve_count(bridge, (serve_event)event, counts[event]);
    if (count)
        serve_drain_wake(bridge->drain);
    return count == RELEASED_AT_ONCE;
}
