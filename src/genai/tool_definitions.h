/* The tools that a model was offered. */
#ifndef SPB_GENAI_TOOL_DEFINITIONS_H
#define SPB_GENAI_TOOL_DEFINITIONS_H

#include "genai/translation.h"

/* Translates any provider's list into {type, name, description, parameters}. False if it defines no tool. */
bool spb_translate_tool_definitions(spb_translation *state, const spb_value *source, spb_value *definitions);

#endif
