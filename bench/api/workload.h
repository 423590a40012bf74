/* What both programs record: traces of a workflow and CALLS model calls, each with the usual attributes. */
#pragma once

enum {
    CALLS = 7,
    /* Both programs flush after so many traces, so that neither queue can overflow. */
    TRACES_A_FLUSH = 1024,
    QUEUE_SPANS = 2 * TRACES_A_FLUSH * (CALLS + 1)
};

#define WORKFLOW "support_reply"
#define PROVIDER "openai"
#define MODEL "gpt-4.1-mini"
#define RESPONSE_MODEL "gpt-4.1-mini-2025-04-14"
#define RESPONSE_ID "chatcmpl-Bq7ZkXw2RtYvLm9NcPd4HsJfAe1Ug"
