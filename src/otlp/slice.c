#include "otlp/slice.h"

#include "otlp/fields.h"
#include "otlp/wire.h"

typedef struct slicer {
    spb_buffer *out;
    uint32_t to_skip, to_take;
} slicer;

enum {
    REQUEST,
    RESOURCE,
    SCOPE
};

static void slice_level(slicer *state, spb_str message, int level) {
    unsigned members = level == REQUEST ? OTLP_REQUEST_RESOURCES : OTLP_GROUP_MEMBERS;
    spb_wire_field field;
    for (const char *start = message.ptr;
         (level != REQUEST || state->to_take) && spb_take_field(&message, &field); start = message.ptr) {
        spb_str whole = {start, (size_t)(message.ptr - start)};
        if (field.number != members || field.type != SPB_DELIMITED) {
            spb_buffer_add_str(state->out, whole);
        } else if (level != SCOPE) {
            size_t before = state->out->len, body = spb_open_message(state->out, members);
            uint32_t to_take = state->to_take;
            slice_level(state, field.bytes, level + 1);
            spb_close_message(state->out, body);
            if (state->to_take == to_take)
                state->out->len = before;
        } else if (state->to_skip) {
            state->to_skip--;
        } else if (state->to_take) {
            state->to_take--;
            spb_buffer_add_str(state->out, whole);
        }
    }
}

void spb_slice_request(spb_buffer *out, spb_str request, uint32_t first, uint32_t count) {
    slice_level(&(slicer){out, first, count}, request, REQUEST);
}
