/* Spans that an SDK's exporter, Phoenix or a program's own code dumped: alone, or listed in an object. */
#include "formats/sdk_span.h"

static const spb_value *list_of(const spb_value *record) {
    const spb_value *spans = spb_get(record, "spans");
    return spans->type == SPB_ARRAY ? spans : spb_get(record, "data");
}

static bool holds_spans(const spb_value *list) {
    return spb_is_sdk_span(spb_item(list, 0));
}

/* Lists of spans under names of the program's choosing, such as one for each run, and nothing else. */
static bool is_named_lists(const spb_value *record) {
    for (uint32_t i = 0; i < record->count; i++)
        if (!holds_spans(spb_child(record, i)))
            return false;
    return record->count > 0;
}

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    return spb_is_sdk_span(record) || holds_spans(list_of(record)) || is_named_lists(record);
}

static spb_status read_span_dump(spb_reading *reading, const spb_value *record) {
    const spb_value *known[] = {list_of(record), spb_get(record, "trace_id"), spb_get(record, "next_cursor")};
    spb_sdk_dialect dialect = {.trace_id = known[1]};
    spb_trace *trace;
    if (is_named_lists(record)) {
        for (uint32_t i = 0; i < record->count; i++)
            spb_read_sdk_spans(reading, spb_child(record, i), &dialect);
    } else if (known[0]->type != SPB_ARRAY || spb_is_sdk_span(record)) {
        SPB_TRY(spb_read_sdk_span(reading, (spb_field){0}, record, &dialect, &trace));
        spb_read_sdk_spans(reading, spb_get(record, "child_spans"), &dialect);
    } else if ((trace = spb_read_sdk_spans(reading, known[0], &dialect))) {
        /* What stands beside the list, such as any-agent's final_output, is about the run. */
        spb_value others = spb_other_members(reading->arena, record, known, SPB_COUNT(known));
        spb_add_fields(reading->arena, &spb_trace_root(trace)->attrs, SPB_STR(""), &others);
    }
    return SPB_OK;
}

const spb_format spb_span_dump_format = {
    "span-dump", "spans as the Python and JavaScript SDKs, Phoenix and any-agent dump them", recognises,
    read_span_dump, spb_finish_tracer_spans};
