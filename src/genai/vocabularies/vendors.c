/* Agent frameworks with a few names of their own. */
#include "genai/terms.h"

/* Google's Agent Development Kit. */
static const spb_term adk[] = {
    SPB_TERM("llm_request", PAYLOAD, SPB_SLOT_INPUT),
    SPB_TERM("llm_response", PAYLOAD, SPB_SLOT_OUTPUT),
    SPB_TERM("tool_call_args", RENAME, SPB_KEY_TOOL_ARGUMENTS),
    SPB_TERM("tool_response", RENAME, SPB_KEY_TOOL_RESULT),
    SPB_TERM("session_id", IMPLY, SPB_KEY_CONVERSATION_ID),
    SPB_TERM("data", CONTENT, 0),
    SPB_TERMS_UNDER("", KEEP, 0),
};
const spb_vocabulary spb_adk_terms = SPB_VOCABULARY("gcp.vertex.agent.", adk);

/* Pydantic AI, LiveKit, Braintrust, Laminar, Spring AI, CrewAI, Haystack, any-agent and Monocle. */
static const spb_term vendor[] = {
    SPB_TERM("pydantic_ai.all_messages", CONTENT, 0),
    SPB_TERM("all_messages_events", CONTENT, 0),
    SPB_TERM("lk.chat_ctx", CONTENT, 0),
    SPB_TERM("lk.user_input", CONTENT, 0),
    SPB_TERM("lk.user_transcript", CONTENT, 0),
    SPB_TERM("lk.instructions", CONTENT, 0),
    SPB_TERM("lk.input_text", CONTENT, 0),
    SPB_TERMS_UNDER("lk.response.", CONTENT, 0),
    SPB_TERM("lk.function_tool.arguments", CONTENT, 0),
    SPB_TERM("lk.function_tool.output", CONTENT, 0),
    SPB_TERM("braintrust.input", PAYLOAD, SPB_SLOT_INPUT),
    SPB_TERM("braintrust.input_json", PAYLOAD, SPB_SLOT_INPUT),
    SPB_TERM("lmnr.span.input", PAYLOAD, SPB_SLOT_INPUT),
    SPB_TERM("braintrust.output", PAYLOAD, SPB_SLOT_OUTPUT),
    SPB_TERM("braintrust.output_json", PAYLOAD, SPB_SLOT_OUTPUT),
    SPB_TERM("lmnr.span.output", PAYLOAD, SPB_SLOT_OUTPUT),
    SPB_TERMS_UNDER("braintrust.expected", CONTENT, 0),
    SPB_TERMS_UNDER("braintrust.metadata", CONTENT, 0),
    SPB_TERM("spring.ai.tool.call.arguments", CONTENT, 0),
    SPB_TERM("spring.ai.tool.call.result", CONTENT, 0),
    SPB_TERMS_UNDER("spring.ai.chat.client.user.", CONTENT, 0),
    SPB_TERMS_UNDER("spring.ai.chat.client.system.", CONTENT, 0),
    SPB_TERM("crewai.task.description", CONTENT, 0),
    SPB_TERM("crewai.task.expected_output", CONTENT, 0),
    SPB_TERM("crewai.agent.backstory", CONTENT, 0),
    SPB_TERM("crewai.agent.goal", CONTENT, 0),
    SPB_TERM("haystack.component.input", CONTENT, 0),
    SPB_TERM("haystack.component.output", CONTENT, 0),
    SPB_TERM("haystack.pipeline.input_data", CONTENT, 0),
    SPB_TERM("haystack.pipeline.output_data", CONTENT, 0),
    SPB_TERM("genai.input.messages", PAYLOAD, SPB_SLOT_INPUT),
    SPB_TERM("genai.output", PAYLOAD, SPB_SLOT_OUTPUT),
    SPB_TERM("monocle_apptrace.version", KEEP, 0),
    SPB_TERM("entity.1.type", KEEP, 0),
};
const spb_vocabulary spb_vendor_terms = SPB_VOCABULARY("", vendor);
