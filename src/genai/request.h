/* The settings of a model request, as providers and frameworks name them. */
#ifndef SPB_GENAI_REQUEST_H
#define SPB_GENAI_REQUEST_H

#include "genai/attrs.h"

/* Adds the gen_ai.request.* settings that the attributes lack. Gives the number of other members. */
uint32_t spb_add_request_settings(spb_arena *arena, spb_attrs *attrs, const spb_value *settings);

#endif
