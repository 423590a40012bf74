#include "formats/format.h"

extern const spb_format spb_atif_format, spb_step_list_format, spb_otlp_format, spb_jaeger_format,
    spb_zipkin_format, spb_mlflow_format, spb_langfuse_format, spb_langsmith_format, spb_openai_agents_format,
    spb_span_tree_format, spb_span_dump_format, spb_feedback_format, spb_step_line_format;

/* A record goes to the first that recognises it. */
static const spb_format *const formats[] = {
    &spb_atif_format,          &spb_step_list_format, &spb_otlp_format,      &spb_jaeger_format,
    &spb_zipkin_format,        &spb_mlflow_format,    &spb_langfuse_format,  &spb_langsmith_format,
    &spb_openai_agents_format, &spb_span_tree_format, &spb_span_dump_format, &spb_feedback_format,
    &spb_step_line_format,
};

const spb_format *spb_format_at(size_t index) {
    return index < SPB_COUNT(formats) ? formats[index] : NULL;
}

const spb_format *spb_format_named(spb_str name) {
    for (size_t i = 0; spb_format_at(i); i++)
        if (spb_str_ieq(name, spb_cstr(spb_format_at(i)->name)))
            return spb_format_at(i);
    return NULL;
}

void spb_list_formats(spb_buffer *out) {
    for (size_t i = 0; spb_format_at(i); i++)
        spb_buffer_printf(out, "%s%s", i ? ", " : "", spb_format_at(i)->name);
}

static spb_status refuse(spb_reading *reading, const spb_value *record) {
    if (spb_has(record, "traceEvents") || (spb_has(record, "ph") && spb_has(record, "pid")))
        return spb_fail(reading->error, SPB_ERR_FORMAT,
                        "this is a Chrome trace-event profile, not an LLM trace; open it in Perfetto or "
                        "chrome://tracing");
    spb_buffer *names = &reading->work->scratch;
    spb_buffer_clear(names);
    spb_list_formats(names);
    return spb_fail(reading->error, SPB_ERR_FORMAT, "this JSON is no trace in a format that we read (%s)",
                    spb_buffer_cstr(names));
}

spb_status spb_read_record(spb_reading *reading, const spb_value *record) {
    if (record->type != SPB_MAP)
        return refuse(reading, record);
    for (size_t i = 0; !reading->format && i < SPB_COUNT(formats); i++)
        if (formats[i]->recognises(formats[i], record))
            reading->format = formats[i];
    if (!reading->format)
        return refuse(reading, record);
    spb_status status = reading->format->read(reading, record);
    return reading->arena->failed ? spb_fail_memory(reading->error) : status;
}
