/* Spans that wait in the spool for more of their trace, and the notes that let a restart judge them alike.
 *
 * Two things depend on parts of a trace that may be yet to come. Sampling keeps all of an interesting trace,
 * so a part that chance does not keep is stored as it would leave if it were kept. And more counts as content
 * in a trace with an LLM span, so a part of a trace that has shown none is stored guarded, as if it had; its
 * unguarded form stays in memory, and leaves only once the trace has ended without one. */
#ifndef SPB_SERVE_HOLDING_H
#define SPB_SERVE_HOLDING_H

#include "serve/bridge.h"

/* The numbers of both enums are stored. */
typedef enum serve_hold {
    SERVE_UNSAMPLED,
    SERVE_PROMOTED,
    SERVE_AWAITING_ROOT,
    SERVE_ROOT_SEEN,
    SERVE_GUARDED
} serve_hold;

enum {
    SERVE_HAS_LLM = 1,
    SERVE_INTERESTING = 2,
    SERVE_ENDED = 4,
    SERVE_CALL_FAILED = 8
};

typedef struct serve_note {
    spb_trace_id trace;
    uint8_t facts;
} serve_note;

typedef struct serve_held {
    spb_trace_id trace;
    serve_hold state;
    serve_packed packed;
    spb_str unguarded; /* Packed too; empty if there is no such form. */
    struct serve_held *next;
} serve_held;

/* These two are for use in a transaction. `notes` is an array of serve_note. */
void serve_store_held(serve_bridge *bridge, const serve_held *held);
void serve_store_notes(serve_bridge *bridge, spb_str notes);

/* At the start: fills the histories, and gives all that waits its whole time again, since senders could not
 * reach us meanwhile. */
void serve_recall_notes(serve_bridge *bridge);

/* Queues or drops some of what is due. Gives whether there may be more. */
bool serve_release_held(serve_bridge *bridge);

#endif
