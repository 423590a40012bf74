#include "genai/vocabulary.h"

/* Our own output, read again, has site.* names and lists which of them hold content. */
static void adopt_own_marks(const spb_mapping *mapping, spb_attrs *attrs) {
    const spb_value *listed = spb_value_of(attrs, SPB_KEY_CONTENT_KEYS);
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_attr *attr = &attrs->items[i];
        spb_str name = spb_attr_name(attr);
        if (attr->key || attr->class != SPB_FOREIGN)
            continue;
        for (uint32_t k = 0; k < spb_item_count(listed); k++)
            if (spb_str_eq(name, spb_text(&listed->as.items[k])))
                attr->class = SPB_UNKNOWN;
        if (spb_str_strip(&name, mapping->site_prefix))
            *attr = spb_site_attr(name, attr->class, attr->value);
    }
}

void spb_translate_vocabularies(spb_workspace *work, const spb_mapping *mapping, spb_trace *trace) {
    (void)work;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        adopt_own_marks(mapping, &span->attrs);
        for (uint32_t k = 0; k < span->event_count; k++)
            adopt_own_marks(mapping, &span->events[k].attrs);
        for (uint32_t k = 0; k < span->attrs.count; k++)
            span->llm |= spb_str_starts(spb_attr_name(&span->attrs.items[k]), SPB_STR("gen_ai."));
    }
}
