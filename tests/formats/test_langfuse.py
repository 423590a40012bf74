import json
import re

import pytest

from support import otlp
from support.apps import (
    CAPTURE,
    TRACE,
    at,
    evaluations,
    far_apart,
    langfuse_trace,
    lines,
    nanoseconds,
    observation,
    score,
    text_of,
    tokens,
)

CALL = observation(usageDetails={"input": 10, "output": 4})
TOOL = observation("00000000000000a2", type="TOOL", name="tide", model=None, parentObservationId=CALL["id"])


def snake(record):
    return {re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key): value for key, value in record.items()}


def event(kind, body):
    return {"id": "e", "timestamp": at(0), "type": kind, "body": body}


def only(record, *keys):
    return {key: record[key] for key in keys}


EVENTS = [
    event("generation-update", only(CALL, "id", "traceId", "endTime", "usageDetails")),
    event("trace-create", {"id": TRACE, "name": "desk"}),
    event("generation-create", only(CALL, "id", "traceId", "name", "startTime", "model")),
    event("tool-create", only(TOOL, "id", "traceId", "name", "startTime", "parentObservationId")),
    event("span-update", only(TOOL, "id", "traceId", "endTime")),
    event("score-create", score()),
    event("sdk-log", {"log": "started"}),
]
CONTAINERS = {
    "download": [
        {"trace": langfuse_trace(observations=[CALL, TOOL], scores=[score()]), "observations": [CALL, TOOL]}
    ],
    "api": [langfuse_trace(observations=[CALL, TOOL], scores=[score()])],
    "rows": [CALL, score(), langfuse_trace(), TOOL],
    "blob export": [snake(row) for row in (CALL, TOOL, langfuse_trace(), score())],
    "pages": [
        {"data": [CALL, TOOL]},
        {"data": [langfuse_trace(observations=[CALL["id"]])]},
        {"data": [score()]},
    ],
    "batch": [{"batch": EVENTS}],
    "events": EVENTS,
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_trace(convert, name):
    spans = convert(lines(*CONTAINERS[name]))
    root, call = otlp.root_of(spans), otlp.named(spans, "chat gpt-4o")
    assert {(span.name, span.parent_id) for span in spans} == {
        ("invoke_workflow desk", ""),
        ("chat gpt-4o", root.span_id),
        ("execute_tool tide", CALL["id"]),
    }
    assert (len(spans), root.trace_id, tokens(spans)) == (3, TRACE, (10, 4))
    assert [root.start, call.start, call.end, root.end] == [nanoseconds(at(n)) for n in (0, 1, 2, 2)]
    assert evaluations(root) == [{"name": "helpful", "score.value": 0.5}]


def test_a_download_without_a_trace_object(convert):
    spans = convert(
        {"observations": [CALL | {"traceName": "desk"}], "scores": [score(observationId=CALL["id"])]}
    )
    assert otlp.root_of(spans).name == "invoke_workflow desk"
    assert len(otlp.named(spans, "chat gpt-4o").events) == 1


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {
                "usageDetails": {
                    "input": "38",
                    "input_cached_tokens": "140",
                    "output": "20",
                    "reasoning_tokens": "8",
                    "total": "206",
                }
            },
            (178, 20),
        ),
        (
            {
                "usageDetails": {
                    "input": 100,
                    "input_cache_read": 40,
                    "output": 12,
                    "output_reasoning": 8,
                    "total": 160,
                }
            },
            (140, 20),
        ),
        (
            {
                "usageDetails": {
                    "input": 140,
                    "input_cache_read": 40,
                    "output": 20,
                    "output_reasoning": 8,
                    "total": 160,
                }
            },
            (140, 20),
        ),
        ({"usageDetails": {"input": 100, "prompt_details.cache_read": 40, "output": 20}}, (140, 20)),
        (
            {
                "usageDetails": {
                    "input": 3,
                    "cache_read_input_tokens": 40,
                    "cache_creation_input_tokens": 7,
                    "output": 2,
                    "total": 5,
                }
            },
            (50, 2),
        ),
        (
            {
                "usageDetails": {
                    "prompt_tokens": 140,
                    "completion_tokens": 2,
                    "prompt_tokens_details": {"cached_tokens": 40},
                }
            },
            (140, 2),
        ),
        ({"usage": {"input": 7, "output": 2, "unit": "TOKENS"}}, (7, 2)),
        ({"usage": {"input": 700, "output": 200, "unit": "CHARACTERS"}}, (0, 0)),
        ({"promptTokens": 7, "completionTokens": 2}, (7, 2)),
    ],
)
def test_usage_is_inclusive_however_it_was_counted(convert, fields, expected):
    assert tokens(convert(observation(**fields))) == expected


def test_a_wrapper_does_not_count_twice(convert):
    agent = CALL | {"id": "00000000000000b1", "type": "AGENT"}
    assert tokens(convert([agent, CALL | {"parentObservationId": agent["id"]}])) == (10, 4)


def test_the_metadata_of_a_generation(convert):
    metadata = {
        "ls_provider": "azure",
        "ls_model_name": "desk-4o",
        "resourceAttributes": {"service.name": "desk"},
    }
    record = observation(
        metadata=json.dumps(metadata),
        modelParameters={"temperature": "0.5", "max_tokens": 9},
        completionStartTime=at(1.25),
        totalCost=0.002,
        promptName="reply",
        sessionId="c-1",
    )
    span = otlp.named(convert(record), "chat desk-4o")
    assert span.resource["service.name"] == "desk"
    assert span.attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "azure.ai.openai",
        "gen_ai.request.model": "desk-4o",
        "gen_ai.response.model": "gpt-4o",
        "gen_ai.request.temperature": 0.5,
        "gen_ai.request.max_tokens": 9,
        "gen_ai.response.time_to_first_chunk": 0.25,
        "gen_ai.prompt.name": "reply",
        "gen_ai.conversation.id": "c-1",
        "site.cost_usd": 0.002,
        "site.title": "draft",
    }


def test_one_key_of_the_metadata_can_be_kept(convert):
    spans = convert(observation(metadata={"tier": "gold", "note": "hidden"}), "--keep", "metadata.tier")
    assert otlp.named(spans, "chat gpt-4o").attributes["site.metadata.tier"] == "gold"
    assert "hidden" not in text_of(spans)


def test_an_errors_text_is_content(convert):
    record = observation(level="ERROR", statusMessage="RateLimitError: slow down, Morag")
    span = otlp.named(convert(record), "chat gpt-4o")
    assert (span.status_code, span.attributes["error.type"], span.status_message) == (
        otlp.ERROR,
        "RateLimitError",
        "",
    )
    assert "Morag" in otlp.named(convert(record, CAPTURE), "chat gpt-4o").status_message


def test_a_trace_named_after_the_question_does_not_leak_it(convert):
    question = "Can my neighbour collect the parcel for me"
    assert "neighbour" not in text_of(
        convert(langfuse_trace(name=question, input=question, observations=[CALL]))
    )


def test_kinds_of_score(convert):
    scores = [
        score(id="1", dataType="CATEGORICAL", value=0, stringValue="partly_right", comment="private"),
        score(id="2", dataType="TEXT", value=None, stringValue="private"),
        score(id="3", dataType="BOOLEAN", value=1, stringValue="True"),
    ]
    record = langfuse_trace(observations=[CALL], scores=scores)
    assert evaluations(otlp.root_of(convert(record))) == [
        {"name": "helpful", "score.label": "partly_right"},
        {"name": "helpful"},
        {"name": "helpful", "score.value": 1.0, "score.label": "True"},
    ]
    assert text_of(convert(record, CAPTURE)).count("private") == 2


def test_a_score_without_its_trace_hangs_under_the_root_that_was_sent_before(convert):
    (carrier,) = convert(score())
    assert carrier.parent_id == otlp.root_of(convert(CALL)).span_id
    assert (carrier.start, evaluations(carrier)) == (
        nanoseconds(at(60)),
        [{"name": "helpful", "score.value": 0.5}],
    )


def test_a_score_on_a_session_is_a_trace_of_its_own(convert):
    (carrier,) = convert(score(traceId=None, sessionId="c-1"))
    assert (carrier.parent_id, carrier.events[0].attributes["gen_ai.conversation.id"]) == ("", "c-1")


def test_an_update_finds_its_trace_in_its_batch(convert):
    update = event("generation-update", only(CALL, "id", "usageDetails"))
    spans = convert({"batch": [EVENTS[2], update]})
    assert (len(spans), tokens(spans)) == (2, (10, 4))


def test_late_parts_arrive_without_a_second_root(convert):
    late = [EVENTS[0], langfuse_trace(userId="u-7"), score()]
    spans = [span for span in convert(*far_apart([EVENTS[2]], late)) if span.trace_id == TRACE]
    root = otlp.root_of(spans)
    assert (len(otlp.by_id(spans)), tokens(spans)) == (5, (10, 4))
    assert {span.parent_id for span in spans} == {"", root.span_id, CALL["id"]}
    assert "u-7" in text_of(spans) and "helpful" in text_of(spans)


def test_a_broken_observation_is_named_and_the_others_go_through(spanbridge):
    record = langfuse_trace(observations=[CALL, TOOL | {"endTime": "01/02/2026"}])
    result = spanbridge("convert", "-", stdin=json.dumps(record))
    assert (result.code, len(otlp.spans_of_json(result.out))) == (1, 2)
    assert "observations[1].endTime must be a time" in result.err


def test_a_traces_text_loses_the_quotes_of_its_encoding(convert):
    record = langfuse_trace(input=json.dumps("when?"), output=json.dumps(json.dumps("soon")))
    (root,) = convert(record, CAPTURE)
    assert (root.attributes["site.input"], root.attributes["site.output"]) == ("when?", "soon")


@pytest.mark.parametrize(
    ("details", "counted", "expected"),
    [
        ({"input_cache_creation_5m": 100, "input_cache_creation_1h": 200}, None, (350, 4)),
        (
            {"input_cache_creation": 30, "input_cache_creation_5m": 10, "input_cache_creation_1h": 20},
            None,
            (80, 4),
        ),
        ({"input_priority": 7, "output_priority": 2, "total": 63}, None, (57, 6)),
        ({"input_priority": 50, "output_priority": 4, "total": 54}, None, (50, 4)),
        ({"prompt_details.cache_read": 20, "total": 74}, "50", (50, 4)),
        ({"input_cached_tokens": 20, "total": 74}, "70", (70, 4)),
    ],
)
def test_each_bucket_of_usage_counts_once(convert, details, counted, expected):
    call = observation(
        usageDetails={"input": 50, "output": 4} | details,
        metadata={"attributes": {"llm.token_count.prompt": counted}},
    )
    assert tokens(convert(lines(call))) == expected


def test_an_untyped_span_of_a_tool_is_a_tool_call_with_its_text_decoded(convert):
    step = observation(
        type="SPAN",
        name="running tool: tide",
        model=None,
        output=json.dumps("low\nat noon"),
        metadata={"attributes.gen_ai.tool.name": "tide"},
    )
    tool = otlp.named(convert(lines(step), CAPTURE), "execute_tool tide")
    assert tool.attributes["gen_ai.tool.call.result"] == "low\nat noon"
