"""Content is withheld by default, and under capture lands in the right attribute."""

import json

import pytest

from support import records
from support.otlp import named
from support.records import (
    chat_span,
    code_step,
    model_step,
    retrieval_span,
    root_span,
    span,
    span_tree,
    step_list,
    tool_span,
)

NEW, OLD = (f"OTEL_INSTRUMENTATION_GENAI_CAPTURE_{middle}CONTENT" for middle in ("", "MESSAGE_"))

# Each marker is its own name in capitals, with the attribute that must hold it under capture.
PLACES = {
    "DETAIL": "site.detail",
    "STEP_EXTRA": "site.thought",
    "RUN_EXTRA": "site.question",
    "NESTED_TITLE": "site.title",
    "INPUT": "site.input",
    "HEADER_EXTRA": "site.customer",
    "ORIGINAL": "site.query.original",
    "REWRITTEN": "gen_ai.retrieval.query.text",
    "PASSAGE": "gen_ai.retrieval.documents",
    "PROMPT": "gen_ai.input.messages",
    "MESSAGE": "gen_ai.input.messages",
    "COMPLETION": "gen_ai.output.messages",
    "INSTRUCTIONS": "gen_ai.system_instructions",
    "OLD_PROMPT": "gen_ai.input.messages",
    "SHAPELESS": "site.messages",
    "ARGUMENT": "gen_ai.tool.call.arguments",
    "RESULT": "gen_ai.tool.call.result",
    "RESULT_PART": "gen_ai.tool.call.result",
    "FAILED_RESULT": "site.result",
    "ERROR_OBJECT": "site.error",
    "STATUS_TEXT": "site.status",
    "ATTRIBUTE": "site.note",
    "BESIDE": "site.scratch",
    "WRONG_TYPE": "site.gen_ai.usage.input_tokens",
    "NESTED_METADATA": "site.channel",
    "INLINE_REF": "site.completion_ref",
    "COMMENT": "site.later.comment",
    "THUMBS_PROSE": "site.later.thumbs",
    "SCORE_TEXT": "site.scores.verdict",
    "EXPLANATION": "gen_ai.evaluation.explanation",
}


def mark(name):
    return f"<{name}>"


def marked_records():
    steps = [
        code_step(detail=mark("DETAIL"), thought=mark("STEP_EXTRA")),
        code_step({"x": mark("NESTED_TITLE")}),
    ]
    queries = {"query.original": mark("ORIGINAL"), "query.rewritten": mark("REWRITTEN")}
    spans = [
        root_span({"note": mark("ATTRIBUTE"), "channel": [mark("NESTED_METADATA")]}, scratch=mark("BESIDE")),
        retrieval_span(
            attributes=queries, result=[{"doc": "D", "chunk": 1, "score": 1, "text": mark("PASSAGE")}]
        ),
        chat_span(rendered_prompt=mark("PROMPT"), completion=mark("COMPLETION")),
        span(
            "m",
            messages=[{"role": "user", "content": mark("MESSAGE")}],
            completion_ref="data:," + mark("INLINE_REF"),
        ),
        span("s", messages=[[1, {"odd": mark("SHAPELESS")}]]),
        span(
            "o",
            attributes={
                "gen_ai.prompt": mark("OLD_PROMPT"),
                "gen_ai.system_instructions": mark("INSTRUCTIONS"),
            },
        ),
        span(
            "w", attributes={"gen_ai.usage.input_tokens": mark("WRONG_TYPE"), "status": mark("STATUS_TEXT")}
        ),
        tool_span(attributes={"arguments": {"a": mark("ARGUMENT")}, "result": mark("RESULT")}),
        span("p", attributes={"gen_ai.tool.name": "t", "result.x": mark("RESULT_PART")}),
        tool_span(
            "f", attributes={"result": mark("FAILED_RESULT"), "error": {"detail": mark("ERROR_OBJECT")}}
        ),
    ]
    later = {"comment": mark("COMMENT"), "thumbs": mark("THUMBS_PROSE")}
    scores = {"verdict": mark("SCORE_TEXT"), "judge": {"value": 1, "comment": mark("EXPLANATION")}}
    return [
        step_list(steps, question=mark("RUN_EXTRA")),
        span_tree(
            spans, input=mark("INPUT"), customer={"name": mark("HEADER_EXTRA")}, later=later, scores=scores
        ),
    ]


@pytest.mark.parametrize("command", [["convert"], ["show", "--attributes"], ["check"], ["check", "--json"]])
def test_no_marker_is_in_any_output_by_default(spanbridge, command):
    result = spanbridge(*command, "-", stdin=records.json_lines(marked_records()))
    assert result.code == 0
    assert [name for name in PLACES if name in result.out + result.err] == []


def test_under_capture_each_marker_is_in_its_attribute_and_listed(convert):
    holders = {name: set() for name in PLACES}
    for each in convert(marked_records(), "--capture-content"):
        for attributes in [each.attributes, *(event.attributes for event in each.events)]:
            for key, value in attributes.items():
                for name in (name for name in PLACES if mark(name) in repr(value)):
                    holders[name].add(key)
                    assert key.startswith("gen_ai.") or key in attributes["spanbridge.content_keys"]
    assert holders == {name: {key} for name, key in PLACES.items()}


def test_error_text_is_content(convert):
    record = span_tree([root_span({"error": "ValueError: no cabin for the Smiths"})])
    assert "Smiths" not in repr(convert(record))
    assert convert(record, "--capture-content")[0].status_message == "ValueError: no cabin for the Smiths"


def test_an_unknown_field_is_content_whatever_its_type(spanbridge):
    result = spanbridge(
        "convert", "-", stdin=records.json_lines([step_list([code_step(salary=81234, sick=True)] * 2)])
    )
    assert "salary" not in result.out
    assert "site.sick" not in result.out
    assert "site.detail (2), site.salary (2), site.sick (2)" in result.err
    assert "--capture-content" in result.err
    assert "--keep" in result.err


def test_keep_and_drop(convert):
    record = step_list([model_step(region="eu", shard=4, thought="hm")])

    def keys(*flags):
        return {key for key in convert(record, *flags)[1].attributes if key.startswith("site.")}

    usual = keys()
    assert keys("--keep", "site.reg*", "--keep", "shard") == usual | {"site.region", "site.shard"}
    assert keys("--keep", "*") == usual | {"site.region", "site.shard", "site.thought"}
    assert keys("--keep", "site.detail") == usual | {"site.detail"}
    assert keys("--keep", "region", "--drop", "site.*") == set()


def test_keeping_everything_frees_no_prompt(convert):
    fields = dict.fromkeys(["prompt", "input", "detail", "query.original"], "<TEXT>")
    assert "<TEXT>" not in repr(
        convert(span_tree([root_span(), span("step", attributes=fields)]), "--keep", "*")
    )


def test_a_dropped_score_leaves_no_event(convert):
    record = span_tree(scores={"health_risk": 0.9, "tone": 1}, later={"thumbs": "down"})
    found = repr(convert(record, "--drop", "site.scores.health*", "--drop", "later.*"))
    assert ("tone" in found, "health_risk" in found, "thumbs" in found) == (True, False, False)


def test_error_text_and_url_queries_around_a_model_call_are_content(convert):
    attributes = dict.fromkeys(["error", "exception", "error.reason", "stack", "input_str"], "<TEXT>")
    attributes |= {
        "gen_ai.request.model": "m",
        "error.code": "429",
        "url.full": "https://example.com/s?q=<TEXT>",
    }
    call = {
        "traceId": "ab" * 16,
        "spanId": "cd" * 8,
        "name": "chat",
        "startTimeUnixNano": "1790151633000000000",
    }
    call["attributes"] = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
    request = {"resourceSpans": [{"scopeSpans": [{"spans": [call]}]}]}
    found = convert(request)[0].attributes
    assert "<TEXT>" not in repr(found)
    assert (found["url.full"], found["error.code"]) == ("https://example.com/s", "429")
    assert convert(request, "--capture-content")[0].attributes["url.full"] == attributes["url.full"]


def test_a_dropped_attribute_leaves_the_name_too(convert):
    assert "find_sailing" not in repr(convert(span_tree(), "--drop", "gen_ai.tool.name"))


@pytest.mark.parametrize(
    ("env", "flags", "captured"),
    [
        ({NEW: "span_only"}, [], True),
        ({NEW: "SPAN_AND_EVENT"}, [], True),
        ({NEW: "true"}, [], False),
        ({NEW: "EVENT_ONLY"}, [], False),
        ({OLD: "True"}, [], True),
        ({OLD: "1"}, [], False),
        ({NEW: "NO_CONTENT", OLD: "true"}, [], False),
        ({NEW: "SPAN_ONLY"}, ["--no-capture-content"], False),
        ({}, ["--no-capture-content", "--capture-content"], False),
    ],
)
def test_the_variables_that_turn_capture_on(spanbridge, env, flags, captured):
    result = spanbridge("convert", "-", *flags, stdin=records.json_lines([step_list()]), env=env)
    assert ("twelve sailings" in result.out) == captured
    assert any(f"because of {name}" in result.err for name in env) == captured


def test_json_string_form_holds_the_same_values(convert):
    structured = named(convert(span_tree(), "--capture-content"), "chat gpt-4.1").attributes
    as_text = named(
        convert(span_tree(), "--capture-content", "--content-form", "json-string"), "chat gpt-4.1"
    ).attributes
    for key in "gen_ai.input.messages", "gen_ai.output.messages":
        assert json.loads(as_text[key]) == structured[key]


def test_a_name_that_repeats_withheld_content_is_replaced(convert):
    question = "Is there a cabin that suits my wheelchair on Sunday?"
    for start in range(20):
        steps = [
            make(f"Ask: {question[start : start + 24]}!", detail=question) for make in (code_step, model_step)
        ]
        _, code, chat = convert(step_list([*steps]))
        assert (code.name, chat.name, "site.title" in chat.attributes) == ("step", "chat llama3.1:8b", False)
    assert convert(step_list([code_step(question[:23], detail=question)]))[1].name == question[:23].strip()
    assert convert(step_list([code_step(question, detail=question)]), "--capture-content")[1].name == question


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Refund order 8812034 now", "Refund order ####### now"),
        ("Refund ORD-88120", "Refund ORD-#####"),
        ("Top 10 of 2026", "Top 10 of 2026"),
        ("checkout_v20260630", "checkout_v20260630"),
        ("Mail kim@example.com", "Mail [REDACTED:email]"),
        ("é" * 100, "é" * 62 + "…"),
    ],
)
def test_names_are_masked_and_capped(convert, title, name):
    _, code, chat = convert(step_list([code_step(title), model_step(title)]))
    assert (code.name, chat.attributes["site.title"]) == (name, name)


def test_an_identifier_that_a_framework_repeats_stays(convert):
    node = "check_whether_the_answer_is_grounded"
    steps = [code_step(node, metadata={"langgraph_node": node}), code_step(node, detail=node)]
    assert [span.name for span in convert(step_list(steps))[1:]] == [node, "step"]


def test_generic_names_send_none_of_the_sources(convert):
    spans = convert([step_list(), span_tree()], "--names", "generic")
    assert [
        name
        for name in ("Load timetable", "Draft", "booking.request", "retrieval.search")
        if name in repr(spans)
    ] == []
    assert {"step", "run", "chat gpt-4.1"} < {span.name for span in spans}
