/* Chat messages in the conventions' shape: {role, parts}. */
#ifndef SPB_GENAI_MESSAGES_H
#define SPB_GENAI_MESSAGES_H

#include "model/trace.h"
#include "json/workspace.h"

/* Adds plain text as one user message under gen_ai.input.messages, or as one assistant message under
 * gen_ai.output.messages. The text is never parsed. Add the span's finish reasons first. */
void spb_add_prompt_text(spb_arena *arena, spb_span *span, spb_str text);
void spb_add_completion_text(spb_arena *arena, spb_span *span, spb_str text);

/* Translates a source's messages. `output` ones each get a finish reason, from the message or else from
 * the span. False if the value is no list of messages. */
bool spb_translate_messages(spb_workspace *work, const spb_span *span, const spb_value *source, bool output,
                            spb_value *messages);

/* Translates a message's content, or system instructions, into a list of parts. */
bool spb_translate_parts(spb_workspace *work, const spb_value *source, spb_value *parts);

#endif
