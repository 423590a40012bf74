/* Gives offered content (spb_offer) the shape of its key. This waits until the policy lets the content
 * leave, because by default none does. */
#ifndef SPB_GENAI_SHAPE_H
#define SPB_GENAI_SHAPE_H

#include "genai/attrs.h"
#include "json/workspace.h"

/* Shapes attrs->items[index], which is raw and belongs to the span or one of its events. If the value has no
 * such shape, the attribute becomes site.* content. It may append attributes for what it cannot place. */
void spb_shape_content(spb_workspace *work, const spb_span *span, spb_attrs *attrs, uint32_t index);

#endif
