/* The two steps of translating one span: its attributes are read one by one, and then what they say
 * together is added. For vocabulary.c and its helpers. */
#ifndef SPB_GENAI_GLEANING_H
#define SPB_GENAI_GLEANING_H

#include "genai/terms.h"
#include "json/workspace.h"

typedef struct spb_gleaning {
    spb_workspace *work;
    spb_arena *arena;
    spb_span *span;
    bool ours; /* The span is our own output, in which all that can be inferred has been. */
    uint64_t present[SPB_KEY_COUNT / 64 + 1]; /* The keys that the span has. */
    spb_usage usage;
    bool anthropic_spelling, openai_spelling; /* Of the cached tokens, and of the input. */
    struct {
        spb_key key;
        spb_value value;
    } implied[8];
    uint32_t implied_count;
    spb_builder lists[SPB_LIST_COUNT];
    spb_builder event_messages[2]; /* Input and output. */
    spb_member slots[SPB_SLOT_COUNT];
} spb_gleaning;

static inline bool spb_gleaned(const spb_gleaning *gleaning, spb_key key) {
    return gleaning->present[key / 64] >> (key % 64) & 1;
}

static inline void spb_note_key(spb_gleaning *gleaning, spb_key key) {
    gleaning->present[key / 64] |= UINT64_C(1) << (key % 64);
}

/* An attribute that is no key of ours and is still as its source wrote it, or NULL. */
spb_attr *spb_unread_attr(const spb_attrs *attrs, spb_str name);

/* Moves an event's attribute into a slot of the span, if that is free. */
void spb_take_payload(spb_gleaning *gleaning, spb_event *event, spb_attr *attr, spb_slot slot);

/* Reads a span of Monocle's, whose meaning is in no single attribute. Leaves any other alone. */
void spb_glean_monocle(spb_gleaning *gleaning);

/* Translates what can be translated alone, in place, and takes the rest into the gleaning. */
void spb_glean_span(spb_gleaning *gleaning);

/* For an event, a link or an emitter, where nothing is gathered. `all_content` is for what has no term. */
void spb_glean_attrs(spb_workspace *work, spb_attrs *attrs, bool all_content);

/* Adds the operation, the model, the usage and the content that the gleaning holds. */
void spb_conclude(spb_gleaning *gleaning);

/* Whether a name reads as a programmer's label, rather than as somebody's writing. */
bool spb_is_plain_name(spb_str name);

#endif
