#include "replay/attempt.h"

#include "base/table.h"
#include "model/coerce.h"
#include "replay/case.h"

/* The recorded calls that are not answered yet. Equal ones queue in their recorded order. */
typedef struct record {
    const spb_value *calls;
    spb_table first; /* From a canonical call to a position plus one, or 0. */
    uint32_t *next;  /* The same, for the equal call after each. */
} record;

static spb_str key_of(spb_workspace *work, const spb_value *call) {
    return spb_canonical(work, spb_text(spb_get(call, "name")), spb_get(call, "arguments"));
}

static void queue_calls(record *queue, spb_workspace *work, const spb_value *calls) {
    *queue = (record){.calls = calls, .next = SPB_NEW_ARRAY(&work->arena, uint32_t, spb_item_count(calls))};
    for (uint32_t i = spb_item_count(calls); queue->next && i-- > 0;) {
        uint32_t *first =
            spb_table_ensure(&queue->first, &work->arena, key_of(work, spb_item(calls, i)), sizeof *first);
        if (first) {
            queue->next[i] = *first;
            *first = i + 1;
        }
    }
}

static const spb_value *take_call(record *queue, spb_workspace *work, const spb_value *call) {
    uint32_t *first = spb_table_find(&queue->first, key_of(work, call));
    if (!first || !*first)
        return NULL;
    uint32_t position = *first - 1;
    *first = queue->next[position];
    return spb_item(queue->calls, position);
}

static spb_value redacted(spb_redactor *redactor, spb_value value) {
    spb_redact_value(redactor, &value, SPB_SCAN_ALL);
    return value;
}

/* The record is redacted, but a program may pass a real value that it has from elsewhere, such as a key.
 * That matches once it is redacted in the same way. */
static const spb_value *match(record *queue, spb_redactor *redactor, const spb_value *call,
                              spb_attempt *attempt) {
    spb_workspace *work = redactor->work;
    const spb_value *found = take_call(queue, work, call);
    if (found)
        return found;
    spb_value name = redacted(redactor, *spb_get(call, "name"));
    spb_value arguments =
        redacted(redactor, spb_json_unwrap(&work->json, &work->arena, spb_get(call, "arguments")));
    spb_value masked = SPB_OBJECT(&work->arena, SPB_FIELD("name", name), SPB_FIELD("arguments", arguments));
    found = take_call(queue, work, &masked);
    attempt->calls_matched_redacted += found != NULL;
    attempt->stray_call = found ? spb_null : masked;
    return found;
}

static bool is_for_us(const spb_value *message) {
    return spb_word_in(spb_text(spb_get(message, "type")), "tool_call|answer");
}

static spb_status converse(spb_child_process *child, spb_redactor *redactor, record *queue,
                           spb_attempt *attempt, spb_error *error) {
    spb_arena *arena = &redactor->work->arena;
    for (;; attempt->calls++) {
        spb_value message;
        SPB_TRY(spb_child_receive(child, redactor->work, is_for_us, "an answer", &message, error));
        if (spb_word_in(spb_text(spb_get(&message, "type")), "answer")) {
            if (!spb_has(&message, "answer"))
                return spb_fail(error, SPB_ERR_INPUT, "the program's answer line has no field \"answer\"");
            attempt->answer = redacted(redactor, *spb_get(&message, "answer"));
            return spb_child_finish(child, error);
        }
        if (!spb_text(spb_get(&message, "name")).len)
            return spb_fail(error, SPB_ERR_INPUT, "the program's tool_call line has no field \"name\"");
        const spb_value *call = match(queue, redactor, &message, attempt);
        if (!call)
            return SPB_OK;
        const spb_value *failure = spb_get(call, "error");
        spb_value reply = SPB_OBJECT(arena, SPB_FIELD("type", SPB_CONSTANT("tool_result")),
                                     SPB_FIELD("id", *spb_get(&message, "id")),
                                     failure->type == SPB_NULL ? SPB_FIELD("result", *spb_get(call, "result"))
                                                               : SPB_FIELD("error", *failure));
        spb_child_send(child, &reply);
    }
}

/* The program is told neither the original answer nor what is expected. */
static spb_value opening(spb_arena *arena, const spb_value *recorded, int64_t number) {
    spb_value none = spb_array(NULL, 0);
    return SPB_OBJECT(arena, SPB_FIELD("type", SPB_CONSTANT("case")), SPB_FIELD("protocol", spb_int(1)),
                      SPB_FIELD("trace_id", *spb_get(spb_get(recorded, "origin"), "trace_id")),
                      SPB_FIELD("attempt", spb_int(number)), SPB_FIELD("input", *spb_get(recorded, "input")),
                      SPB_FIELD("passages", *spb_either(spb_get(recorded, "passages"), &none)),
                      SPB_FIELD("clock", *spb_get(recorded, "clock")),
                      SPB_FIELD("first_prompt", *spb_get(recorded, "first_prompt")),
                      SPB_FIELD("versions", *spb_get(recorded, "versions")));
}

spb_status spb_run_attempt(const spb_program *program, spb_redactor *redactor, const spb_value *recorded,
                           int64_t number, spb_attempt *attempt, spb_error *error) {
    spb_workspace *work = redactor->work;
    spb_child_process child;
    record queue;
    *attempt = (spb_attempt){0};
    queue_calls(&queue, work, spb_get(recorded, "tool_calls"));
    spb_value first_line = opening(&work->arena, recorded, number);
    if (work->arena.failed)
        return spb_fail_memory(error);
    spb_status status = spb_child_start(&child, program, error);
    if (status == SPB_OK) {
        spb_child_send(&child, &first_line);
        status = converse(&child, redactor, &queue, attempt, error);
    }
    spb_child_close(&child);
    return work->arena.failed ? spb_fail_memory(error) : status;
}
