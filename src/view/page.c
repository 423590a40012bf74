#include "view/page.h"

#include "base/encoding.h"
#include "base/time.h"
#include "model/tree.h"
#include "view/figures.h"
#include "json/write.h"

#define LARGEST_SAFE_INTEGER ((INT64_C(1) << 53) - 1)

/* Writes a trace as the JSON that page/values.js reads. */
typedef struct writer {
    spb_workspace *work;
    spb_buffer *json;
    spb_str site_prefix;
    int64_t start; /* Times count from here, so that JavaScript's numbers hold them. */
} writer;

static void add_hash(spb_buffer *out, spb_str source) {
    uint8_t digest[SPB_SHA256_SIZE];
    spb_sha256(&source, 1, digest);
    spb_base64_encode(out, (spb_str){(const char *)digest, sizeof digest});
}

/* The markup has @names@ to fill in; the head is what stands before @traces@, and the foot the rest. */
static void add_markup(spb_buffer *out, bool foot, bool content_captured) {
    bool past_traces = false;
    for (spb_str rest = spb_page_markup; rest.len;) {
        spb_str text = spb_str_split(&rest, '@'), name = spb_str_split(&rest, '@');
        if (past_traces == foot) {
            spb_buffer_add_str(out, text);
            if (spb_word_in(name, "style|script"))
                spb_buffer_add_str(out, spb_word_in(name, "style") ? spb_page_style : spb_page_script);
            else if (spb_word_in(name, "style-hash|script-hash"))
                add_hash(out, spb_word_in(name, "style-hash") ? spb_page_style : spb_page_script);
            else if (spb_word_in(name, "content"))
                spb_buffer_add_cstr(out, content_captured ? "captured" : "withheld");
        }
        past_traces |= spb_word_in(name, "traces");
    }
}

void spb_page_head(spb_buffer *out, bool content_captured) {
    add_markup(out, false, content_captured);
}

void spb_page_foot(spb_buffer *out) {
    add_markup(out, true, false);
}

/* JavaScript would round a large integer and reorder an object's keys, so both go in wrappers. */
static void add_value(spb_buffer *json, const spb_value *value) {
    bool map = value->type == SPB_MAP;
    if (value->type == SPB_INT &&
        (value->as.integer > LARGEST_SAFE_INTEGER || value->as.integer < -LARGEST_SAFE_INTEGER)) {
        spb_buffer_printf(json, "{\"integer\":\"%lld\"}", (long long)value->as.integer);
    } else if (!spb_is_container(value)) {
        spb_json_write(json, value);
    } else {
        spb_buffer_add_cstr(json, map ? "{\"map\":[" : "[");
        for (uint32_t i = 0; i < value->count; i++) {
            spb_buffer_add_cstr(json, i ? "," : "");
            if (map) {
                spb_json_write_string(json, value->as.members[i].key);
                spb_buffer_add_char(json, ',');
            }
            add_value(json, spb_child(value, i));
        }
        spb_buffer_add_cstr(json, map ? "]}" : "]");
    }
}

/* `lead` is what stands before the value: punctuation and a quoted name. Empty text is left out. */
static void add_text(const writer *page, const char *lead, spb_str text) {
    if (!text.len)
        return;
    spb_buffer_add_cstr(page->json, lead);
    spb_json_write_string(page->json, text);
}

static void add_number(const writer *page, const char *lead, int64_t number) {
    char digits[SPB_NUMBER_TEXT];
    spb_buffer_add_cstr(page->json, lead);
    spb_buffer_add_str(page->json, spb_format_int(digits, number));
}

static void add_attrs(const writer *page, const char *lead, const spb_attrs *attrs) {
    spb_buffer_add_cstr(page->json, lead);
    spb_buffer_add_cstr(page->json, "{\"map\":[");
    for (uint32_t i = 0; i < attrs->count; i++) {
        const spb_attr *attr = &attrs->items[i];
        spb_buffer_add_cstr(page->json, i ? "," : "");
        spb_json_write_string(page->json, spb_full_name(&page->work->arena, page->site_prefix, attr));
        spb_buffer_add_char(page->json, ',');
        /* Messages are drawn as a conversation under --content-form json-string too. */
        spb_value value = spb_keys[attr->key].traits == SPB_TRAIT_SCHEMA
                              ? spb_json_unwrap(&page->work->json, &page->work->arena, &attr->value)
                              : attr->value;
        add_value(page->json, &value);
    }
    spb_buffer_add_cstr(page->json, "]}");
}

static void add_events_and_links(const writer *page, const spb_span *span) {
    char trace_id[SPB_TRACE_ID_TEXT], span_id[SPB_SPAN_ID_TEXT];
    for (uint32_t i = 0; i < span->event_count; i++) {
        add_number(page, i ? ",{\"at\":" : ",\"events\":[{\"at\":", span->events[i].time - page->start);
        add_text(page, ",\"name\":", span->events[i].name);
        add_attrs(page, ",\"attributes\":", &span->events[i].attrs);
        spb_buffer_add_cstr(page->json, i + 1 < span->event_count ? "}" : "}]");
    }
    for (uint32_t i = 0; i < span->link_count; i++) {
        const spb_link *link = &span->links[i];
        add_text(page, i ? ",{\"trace\":" : ",\"links\":[{\"trace\":",
                 spb_cstr(spb_trace_id_text(trace_id, &link->trace_id)));
        add_text(page, ",\"span\":", spb_cstr(spb_span_id_text(span_id, link->span_id)));
        add_attrs(page, ",\"attributes\":", &link->attrs);
        spb_buffer_add_cstr(page->json, i + 1 < span->link_count ? "}" : "}]");
    }
}

/* A span without an emitter has that of the span before it. */
static void add_emitter(const writer *page, const spb_emitter *emitter) {
    add_attrs(page, ",\"emitter\":{\"resource\":", &emitter->resource);
    add_text(page, ",\"scope\":", emitter->scope_name);
    add_text(page, ",\"version\":", emitter->scope_version);
    add_attrs(page, ",\"attributes\":", &emitter->scope_attrs);
    spb_buffer_add_char(page->json, '}');
}

static void add_span(const writer *page, const spb_span *span, uint32_t depth, bool new_emitter) {
    char id[SPB_SPAN_ID_TEXT];
    add_text(page, "{\"id\":", spb_cstr(spb_span_id_text(id, span->id)));
    if (span->parent)
        add_text(page, ",\"parent\":", spb_cstr(spb_span_id_text(id, span->parent)));
    add_text(page, ",\"name\":", span->name);
    add_number(page, ",\"depth\":", depth);
    add_number(page, ",\"at\":", span->start - page->start);
    add_number(page, ",\"took\":", span->end - span->start);
    add_number(page, ",\"kind\":", span->kind);
    add_number(page, ",\"status\":", span->status);
    add_text(page, ",\"message\":", span->status_message);
    add_text(page, ",\"state\":", span->trace_state);
    add_attrs(page, ",\"attributes\":", &span->attrs);
    add_events_and_links(page, span);
    if (span->withheld) {
        spb_value names = spb_built_array(span->withheld);
        spb_buffer_add_cstr(page->json, ",\"withheld\":");
        spb_json_write(page->json, &names);
    }
    if (new_emitter)
        add_emitter(page, span->emitter);
    spb_buffer_add_char(page->json, '}');
}

static void add_summary(const writer *page, const spb_trace *trace, const spb_figures *figures) {
    char id[SPB_TRACE_ID_TEXT], when[SPB_TIME_TEXT];
    const spb_span *root = spb_trace_root(trace);
    add_text(page, "{\"id\":", spb_cstr(spb_trace_id_text(id, &trace->id)));
    add_text(page, ",\"name\":", root->name);
    add_text(page, ",\"service\":", spb_text_of(&root->emitter->resource, SPB_KEY_SERVICE_NAME));
    add_text(page, ",\"site\":", page->site_prefix);
    add_text(page, ",\"start\":", spb_cstr(spb_format_time(when, figures->start)));
    add_number(page, ",\"order\":", figures->start / SPB_MICROSECOND);
    add_number(page, ",\"took\":", figures->end - figures->start);
    add_number(page, ",\"spanCount\":", trace->span_count);
    add_number(page, ",\"tokensIn\":", figures->input_tokens);
    add_number(page, ",\"tokensOut\":", figures->output_tokens);
    add_number(page, ",\"errors\":", figures->errors);
    add_number(page, ",\"thumbsDown\":", figures->thumbs_down);
    add_number(page, ",\"late\":", trace->late);
    spb_buffer_add_char(page->json, '}');
}

/* Without a '<', no text can end the element or start a comment in it. */
static void add_element(spb_buffer *out, const char *class, spb_buffer *json) {
    spb_buffer_printf(out, "<script type=\"application/json\" class=\"%s\">", class);
    for (spb_str rest = spb_buffer_view(json); rest.len;) {
        spb_buffer_add_str(out, spb_str_split(&rest, '<'));
        spb_buffer_add_cstr(out, rest.len ? "\\u003c" : "");
    }
    spb_buffer_add_cstr(out, "</script>\n");
    out->status = out->status == SPB_OK ? json->status : out->status;
    spb_buffer_clear(json);
}

/* The spans have an element of their own, which the page parses only when it needs them. */
void spb_render_page_trace(void *context, spb_workspace *work, const spb_cleared *cleared, spb_buffer *out) {
    spb_trace trace;
    spb_tree tree;
    (void)context;
    if (!spb_tree_by_time(&work->arena, cleared->trace, &trace, &tree))
        return;
    spb_figures figures = spb_figures_of(&trace);
    writer page = {work, &work->scratch, cleared->site_prefix, figures.start};
    spb_buffer_clear(page.json);
    add_summary(&page, &trace, &figures);
    add_element(out, "trace", page.json);
    const spb_emitter *emitter = NULL;
    for (uint32_t i = 0; i < trace.span_count; i++) {
        const spb_span *span = &trace.spans[tree.order[i]];
        spb_buffer_add_char(page.json, i ? ',' : '[');
        add_span(&page, span, tree.nodes[tree.order[i]].depth, span->emitter != emitter);
        emitter = span->emitter;
    }
    spb_buffer_add_char(page.json, ']');
    add_element(out, "spans", page.json);
}
