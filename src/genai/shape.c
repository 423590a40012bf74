#include "genai/shape.h"

#include "genai/documents.h"
#include "genai/messages.h"

static bool fits_tool_definitions(const spb_value *value) {
    for (uint32_t i = 0; i < spb_item_count(value); i++)
        if (spb_get(&value->as.items[i], "type")->type != SPB_STRING ||
            spb_get(&value->as.items[i], "name")->type != SPB_STRING)
            return false;
    return value->type == SPB_ARRAY;
}

static bool translate(spb_workspace *work, const spb_span *span, const spb_attr *attr, spb_value *shaped) {
    spb_key key = attr->key;
    if (spb_keys[key].type != SPB_AS_ANY)
        return spb_convert(&work->arena, key, &attr->value, shaped);
    spb_value source = spb_json_unwrap(&work->json, &work->arena, &attr->value);
    *shaped = source;
    switch (key) {
    case SPB_KEY_INPUT_MESSAGES:
    case SPB_KEY_OUTPUT_MESSAGES:
        return spb_translate_messages(work, span, &source, key == SPB_KEY_OUTPUT_MESSAGES, shaped);
    case SPB_KEY_SYSTEM_INSTRUCTIONS:
        return spb_translate_parts(work, &source, shaped);
    case SPB_KEY_DOCUMENTS:
        return spb_translate_documents(&work->arena, &source, shaped);
    case SPB_KEY_TOOL_DEFINITIONS:
        return fits_tool_definitions(&source);
    case SPB_KEY_TOOL_RESULT:
        return span->status != SPB_STATUS_ERROR;
    default:
        return true;
    }
}

void spb_shape_content(spb_workspace *work, const spb_span *span, spb_attrs *attrs, uint32_t index) {
    spb_attr *attr = &attrs->items[index];
    spb_value shaped;
    if (translate(work, span, attr, &shaped))
        *attr = spb_known_attr(attr->key, shaped);
    else
        *attr = spb_site_attr(spb_attr_name(attr), SPB_CONTENT, attr->value);
}
