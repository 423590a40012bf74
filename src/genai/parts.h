/* The parts of a message: text, reasoning, tool calls and their responses, and media. */
#ifndef SPB_GENAI_PARTS_H
#define SPB_GENAI_PARTS_H

#include "genai/translation.h"

spb_value spb_text_part(spb_arena *arena, spb_str text);
spb_value spb_reasoning_part(spb_arena *arena, spb_str text);
/* The id may be null. Arguments that are JSON in a string are parsed. */
spb_value spb_tool_call_part(spb_translation *state, const spb_value *id, spb_str name,
                             const spb_value *arguments);
spb_value spb_tool_response_part(spb_arena *arena, const spb_value *id, const spb_value *response);

/* Whether the value is in the conventions' shape already. A type that they do not define passes. */
bool spb_fits_part(const spb_value *part);

/* Adds the parts that one object of any provider stands for. False, with nothing changed, if it is none. */
bool spb_add_part(spb_translation *state, spb_builder *parts, const spb_value *source);

/* The same for an entry of a message's list of tool calls, which need not say what it is. */
bool spb_add_tool_call(spb_translation *state, spb_builder *parts, const spb_value *source);

/* Adds a message's content: text, a part or a list of them. What is no part is recorded as unplaced. */
void spb_add_content(spb_translation *state, spb_builder *parts, const spb_value *content);

/* An image, a sound, a video or a file as a blob, uri or file part; null if `object` holds none. */
spb_value spb_media_part(spb_translation *state, spb_object *object, spb_str type);

#endif
