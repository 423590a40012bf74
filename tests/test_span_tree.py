"""The span tree, mapped as docs/mapping.md says."""

import json

import pytest

from support.otlp import CLIENT, ERROR, INTERNAL, UNSET, named, root_of
from support.records import chat_span, retrieval_span, root_span, span, span_tree, tool_span

START = 1772618400_250 * 10**6
MS = 10**6


def only(convert, child, *flags):
    return convert(span_tree([root_span(), child]), *flags)[1]


def test_operations_kinds_and_header(convert):
    spans = convert(span_tree())
    assert [(span.name, span.kind) for span in spans] == [
        ("booking.request", INTERNAL),
        ("retrieval handbook", CLIENT),
        ("chat gpt-4.1", CLIENT),
        ("execute_tool find_sailing", INTERNAL),
    ]
    assert spans[0].resource["service.name"] == "booking-help"
    assert spans[0].attributes == {
        "site.feature": "booking-help",
        "site.outcome": "answered",
        "site.cost_usd": 0.004,
        "spanbridge.source.trace_id": "booking-0001",
        "spanbridge.timing": "inferred",
    }


@pytest.mark.parametrize(
    ("child", "name"),
    [
        (span("a", name="retrieval.bm25"), "retrieval"),
        (span("a", attributes={"index.name": "faq"}), "retrieval faq"),
        (span("a", attributes={"gen_ai.request.model": "m"}), "chat m"),
        (span("a", rendered_prompt="hello"), "chat"),
        (span("a", attributes={"gen_ai.tool.name": "t", "gen_ai.request.model": "m"}), "execute_tool t"),
        (
            span("a", attributes={"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "e"}),
            "embeddings e",
        ),
        (span("a", name="rerank"), "rerank"),
    ],
)
def test_the_operation_is_told_from_the_fields(convert, child, name):
    assert only(convert, child).name == name


def test_siblings_lie_end_to_end_or_side_by_side(convert):
    spans = convert(
        span_tree(
            [
                root_span(),
                span("a", duration_ms=100),
                span("b", duration_ms=300),
                span("c", "b", duration_ms=250),
                span("d", "b", duration_ms=200),
                span("e", started_at="2026-03-04T11:00:01.250+01:00", duration_ms=5),
            ]
        )
    )
    assert [((s.start - START) // MS, s.duration // MS) for s in spans] == [
        (0, 2000),
        (0, 100),
        (100, 300),
        (100, 250),
        (100, 200),
        (1000, 5),
    ]


def test_timing_is_marked_only_where_we_placed_a_span(convert):
    spans = convert(span_tree([root_span(), span("a", started_at="2026-03-04T10:00:01Z")]))
    assert "spanbridge.timing" not in root_of(spans).attributes


def test_registry_keys_are_brought_up_to_date_and_typed(convert):
    attributes = {
        "gen_ai.system": "az.ai.openai",
        "gen_ai.request.model": "asked",
        "gen_ai.response.model": "answered",
        "gen_ai.usage.prompt_tokens": "12",
        "gen_ai.request.temperature": 1,
        "gen_ai.response.finish_reasons": "stop",
        "gen_ai.request.max_tokens": "plenty",
        "gen_ai.made_up": 1,
        "server.port": 443,
        "prompt.id": "greeting",
        "prompt.version": 8,
    }
    found = only(convert, span("a", name="chat", attributes=attributes)).attributes
    assert found == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "azure.ai.openai",
        "gen_ai.request.model": "asked",
        "gen_ai.response.model": "answered",
        "gen_ai.usage.input_tokens": 12,
        "gen_ai.request.temperature": 1.0,
        "gen_ai.response.finish_reasons": ["stop"],
        "server.port": 443,
        "gen_ai.prompt.name": "greeting",
        "site.prompt.version": 8,
    }
    assert isinstance(found["gen_ai.request.temperature"], float)


def test_retrieval(convert):
    plain = only(convert, retrieval_span()).attributes
    assert plain == {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.data_source.id": "handbook",
        "gen_ai.request.top_k": 2.0,
        "site.retrieval.ids": ["PETS#1", "CABINS#6"],
        "site.retrieval.scores": [0.9, 0.25],
        "site.retrieval.used": [True, False],
        "site.title": "retrieval.search",
    }
    assert only(convert, retrieval_span(), "--capture-content").attributes == plain | {
        "gen_ai.retrieval.query.text": "pets on board",
        "site.query.original": "can my dog come along",
        "gen_ai.retrieval.documents": [
            {"id": "PETS#1", "score": 0.9, "tokens": 80, "used": True},
            {"id": "CABINS#6", "score": 0.25, "tokens": 95, "used": False},
        ],
        "spanbridge.content_keys": ["site.query.original"],
    }


def test_a_passage_in_place_of_an_id_is_not_metadata(convert):
    result = [{"doc": "Dogs travel free on the outer deck.", "score": 0.5}]
    assert "Dogs" not in repr(only(convert, retrieval_span(result=result)))


def test_a_prompt_that_is_json_stays_one_text_message(convert):
    text = '{"role": "system", "content": "x"}'
    found = only(convert, chat_span(rendered_prompt=text, completion=text), "--capture-content").attributes
    parts = [{"type": "text", "content": text}]
    assert found["gen_ai.input.messages"] == [{"role": "user", "parts": parts}]
    assert found["gen_ai.output.messages"] == [
        {"role": "assistant", "parts": parts, "finish_reason": "unknown"}
    ]


def test_references_lose_their_query_string(convert):
    found = only(convert, chat_span(rendered_prompt_ref="https://store.example/p.txt?sig=abc")).attributes
    assert found["site.rendered_prompt_ref"] == "https://store.example/p.txt"


def test_result_keys_are_gathered_and_serialised_arguments_parsed(convert):
    attributes = {"gen_ai.tool.name": "t", "arguments": '{"n": 1}', "result.a": 1, "result.b": "two"}
    found = only(convert, span("a", attributes=attributes), "--capture-content").attributes
    assert found["gen_ai.tool.call.arguments"] == {"n": 1}
    assert found["gen_ai.tool.call.result"] == {"a": 1, "b": "two"}


@pytest.mark.parametrize(
    ("attributes", "error_type"),
    [
        ({"status": "Failed"}, "_OTHER"),
        ({"status": "timeout"}, "timeout"),
        ({"status": 503}, "503"),
        ({"error": "no such sailing"}, "_OTHER"),
        ({"error": "Nowhere"}, "_OTHER"),
        ({"error": "KeyError: 'north'"}, "KeyError"),
        ({"error": {"code": "rate_limit", "message": "slow down"}}, "rate_limit"),
        ({"error": True}, "_OTHER"),
        ({"error.type": "overloaded"}, "overloaded"),
        ({"error.type": "Kim has no booking"}, "_OTHER"),
        ({"valid": False}, "_OTHER"),
        ({"status": 200, "error": None}, None),
        ({"error": False}, None),
        ({"error": ""}, None),
    ],
)
def test_failure(convert, attributes, error_type):
    tool = only(convert, tool_span(attributes=attributes), "--capture-content")
    assert (tool.status_code, tool.attributes.get("error.type")) == (
        ERROR if error_type else UNSET,
        error_type,
    )
    assert ("gen_ai.tool.call.result" in tool.attributes) == (not error_type)
    assert ("site.result" in tool.attributes) == bool(error_type)


def test_later_and_scores_become_attributes_and_events(convert):
    later = {
        "thumbs": "Down",
        "thumbs_at": "2026-03-04T10:05:00.250Z",
        "escalated_to_human": True,
        "escalated_at": "2026-03-04T12:00:00.250Z",
        "retries": 2,
        "comment": "rude",
    }
    root = root_of(convert(span_tree(later=later, scores={"faithful": 0.5, "judge": "too long"})))
    assert {key: value for key, value in root.attributes.items() if "later" in key or "scores" in key} == {
        "site.later.thumbs": "down",
        "site.later.escalated_to_human": True,
        "site.later.retries": 2,
        "site.scores.faithful": 0.5,
    }
    assert {event.name for event in root.events} == {"gen_ai.evaluation.result"}
    name, value, label = (f"gen_ai.evaluation.{key}" for key in ("name", "score.value", "score.label"))
    assert [((event.time - START) // MS, event.attributes) for event in root.events] == [
        (2000, {name: "faithful", value: 0.5}),
        (300_000, {name: "thumbs", label: "down"}),
        (7_200_000, {name: "escalated_to_human", value: 1.0, label: "true"}),
    ]
    assert root.duration == 2000 * MS


def test_missing_parents_cycles_and_repeated_ids_lose_no_span(convert):
    tangle = [
        span("lost", "nobody", "lost"),
        span("x", "y"),
        span("y", "x"),
        span("me", "me"),
        span("x"),
        span(None),
    ]
    spans = convert(span_tree([*tangle, root_span()]))
    parents = {span.span_id: span.parent_id for span in spans}
    assert len(parents) == 7
    for start in parents:
        path = [start]
        while parents[path[-1]] and len(path) < 9:
            path.append(parents[path[-1]])
        assert path[-1] == root_of(spans).span_id
    assert named(spans, "lost").attributes["spanbridge.source.parent_id"] == "nobody"


def test_a_long_chain_and_a_trace_with_no_root_or_no_spans(spanbridge, convert):
    chain = span_tree([span(f"s{n}", f"s{(n + 1) % 30000}") for n in range(30000)])
    result = spanbridge("convert", "-", stdin=json.dumps(chain))
    assert (result.out.count('"spanId"'), result.out.count('"parentSpanId"')) == (30000, 29999)
    (root,) = convert(span_tree([]))
    assert (root.name, root.duration) == ("booking-help", 2000 * MS)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"error": "no seats"}, ERROR),
        ({"status": "failed"}, ERROR),
        ({"status": "500 Internal Server Error"}, ERROR),
        ({"status": "error: no seats"}, ERROR),
        ({"status": {"code": "ERROR", "message": "no seats"}}, ERROR),
        ({"status": "200 OK"}, UNSET),
        ({"status": "500 rows"}, UNSET),
        ({"status": {"code": "OK"}, "error": None}, UNSET),
    ],
)
def test_a_failure_is_seen_in_the_header_and_in_longer_statuses(convert, fields, status):
    for found in root_of(convert(span_tree() | fields)), only(convert, span("a", attributes=fields)):
        assert found.status_code == status
        assert "no seats" not in repr(found)
