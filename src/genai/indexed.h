/* Lists that a vocabulary spreads over attributes, as in llm.input_messages.0.message.role. */
#ifndef SPB_GENAI_INDEXED_H
#define SPB_GENAI_INDEXED_H

#include "model/value.h"
#include "json/workspace.h"

/* Whether the path starts with an index, and so names a part of an item. */
bool spb_is_indexed(spb_str path);

/* `parts` is a map from such paths to values, in any order; its members are reordered. Gives an array with
 * an object for each index. Messages come out in OpenAI's chat shape. */
spb_value spb_gather_indexed(spb_workspace *work, spb_builder *parts);

/* A tool call in OpenAI's shape, from an object that has its id, name and arguments under any usual names. */
spb_value spb_plain_tool_call(spb_arena *arena, const spb_value *call);

#endif
