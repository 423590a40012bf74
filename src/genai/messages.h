/* Chat messages in the conventions' shape: {role, parts}. */
#ifndef SPB_GENAI_MESSAGES_H
#define SPB_GENAI_MESSAGES_H

#include "genai/translation.h"
#include "model/trace.h"

/* Adds plain text as one user message under gen_ai.input.messages, or as one assistant message under
 * gen_ai.output.messages. The text is never parsed. Add the span's finish reasons first. */
void spb_add_prompt_text(spb_arena *arena, spb_span *span, spb_str text);
void spb_add_completion_text(spb_arena *arena, spb_span *span, spb_str text);

/* Translates text, a message, a list of messages or parts, or a whole request or response, as OpenAI (chat
 * and Responses), Anthropic, Gemini, Bedrock, LangChain and Vercel write them. What is in the conventions'
 * shape stays as it is. `output` messages each get a finish reason, from the source or else from the span.
 * False if the value holds no message. Readers do not call this; they use spb_offer. */
bool spb_translate_messages(spb_translation *state, const spb_span *span, const spb_value *source,
                            bool output, spb_value *messages);

/* Translates system instructions into a list of parts. */
bool spb_translate_instructions(spb_translation *state, const spb_value *source, spb_value *parts);

#endif
