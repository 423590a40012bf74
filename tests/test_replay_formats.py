"""Cases from other tracers' formats, replayed by a program that calls tools as their model did."""

import json
import sys

import pytest

from support import records

PROGRAM = """
import json, sys
def exchange(**message):
    print(json.dumps(message), flush=True)
    return json.loads(sys.stdin.readline() or "null")
case = json.loads(sys.stdin.readline())
results = [exchange(type="tool_call", name=n, arguments=a)["result"] for n, a in json.loads(sys.argv[1])]
exchange(type="answer", answer={"input": case["input"], "passages": case["passages"], "results": results})
"""
QUESTION, ANSWER = "When is high tide in Oban?", "At six."


@pytest.fixture
def replay(spanbridge, tmp_path):
    """Gives the original answer, and what the program was given in making these calls."""

    def run(source, calls):
        if isinstance(source, dict | list):
            (tmp_path / "in.json").write_text(json.dumps(source))
            source = "in.json"
        made = spanbridge("cases", source, "-o", "cases", "--capture-content")
        assert made.code == 0, made.err
        result = spanbridge(
            "replay", "cases", "--json", "--", sys.executable, "-c", PROGRAM, json.dumps(calls)
        )
        (case,) = json.loads(result.out)["cases"]
        assert case["outcome"] == "unchanged", case
        return case["before"]["answer"], case["after"]["answer"]

    return run


def langsmith_run(n, run_type, name, inputs, outputs):
    ids = [f"00000000-0000-4000-8000-00000000000{k}" for k in (1, n)]
    return {
        "id": ids[1],
        "trace_id": ids[0],
        "parent_run_id": ids[0] if n > 1 else None,
        "run_type": run_type,
        "name": name,
        "start_time": f"2026-03-04T10:00:0{n}",
        "end_time": "2026-03-04T10:00:09",
        "inputs": inputs,
        "outputs": outputs,
    }


def test_langsmith_with_arguments_as_python_text(replay):
    call = {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": '{"port": "Oban"}'}}
    prompt = {"messages": [{"role": "user", "content": QUESTION}]}
    reply = {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}
    result = {"output": {"type": "tool", "tool_call_id": "c1", "content": "06:02"}}
    runs = [
        langsmith_run(1, "chain", "agent", prompt, {"messages": [{"role": "assistant", "content": ANSWER}]}),
        langsmith_run(2, "llm", "model", prompt, reply),
        langsmith_run(3, "tool", "tide", {"input": "{'port': 'Oban'}"}, result),
    ]
    original, given = replay(runs, [("tide", {"port": "Oban"})])
    assert (original, given["input"], given["results"]) == (ANSWER, QUESTION, ["06:02"])


def openinference_span(n, parent, kind, attributes):
    attributes = attributes | {"openinference.span.kind": kind} if kind else {}
    return {
        "traceId": "ab" * 16,
        "spanId": f"{n:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": "step",
        "startTimeUnixNano": str((1_772_618_400 + n) * 10**9),
        "endTimeUnixNano": str(1_772_618_409 * 10**9),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }


def test_openinference_under_a_plain_root_with_wrapped_arguments(replay):
    wrapped = json.dumps({"args": [], "kwargs": {"port": "Oban"}})
    chat = {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "Q: " + QUESTION,
    }
    chat |= {
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": ANSWER,
    }
    spans = [
        openinference_span(1, None, None, {}),
        openinference_span(2, 1, "CHAIN", {"input.value": QUESTION}),
        openinference_span(3, 2, "RETRIEVER", {"retrieval.documents.0.document.content": "Two tides a day."}),
        openinference_span(
            4, 2, "TOOL", {"tool.name": "tide", "input.value": wrapped, "output.value": "06:02"}
        ),
        openinference_span(5, 2, "LLM", chat),
    ]
    original, given = replay(
        {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}, [("tide", {"port": "Oban"})]
    )
    assert original == ANSWER
    assert given == {"input": QUESTION, "passages": [{"content": "Two tides a day."}], "results": ["06:02"]}


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from objects_in(child)


def test_the_langsmith_sample(replay, shared):
    path = shared / "samples" / "langsmith" / "ops-sql-genres.jsonl"
    objects = list(objects_in([json.loads(line) for line in path.read_text().splitlines()]))
    calls = {each["id"]: (each["name"], each["args"]) for each in objects if each.get("type") == "tool_call"}
    results = {each["tool_call_id"]: each["content"] for each in objects if each.get("type") == "tool"}
    assert len(calls) == 3
    assert replay(path, list(calls.values()))[1]["results"] == [results[call] for call in calls]


def test_the_openinference_sample(replay, shared):
    path = shared / "samples" / "openinference" / "flat-openai-agents.json"
    objects = objects_in(json.loads(path.read_text()))
    tools = [each for each in objects if each.get("openinference.span.kind") == "TOOL"]
    calls = [(tool["tool.name"], json.loads(tool["input.value"])) for tool in tools]
    assert len(calls) == 4
    assert replay(path, calls)[1]["results"] == [tool["output.value"] for tool in tools]


def test_a_trace_that_was_not_assembled_whole_gives_no_case(spanbridge, tmp_path):
    def request(trace, *spans):
        return {
            "resourceSpans": [
                {"scopeSpans": [{"spans": [span | {"traceId": f"{trace:032x}"} for span in spans]}]}
            ]
        }

    root = openinference_span(1, None, "CHAIN", {"input.value": QUESTION, "output.value": ANSWER})
    tool = openinference_span(
        2, 1, "TOOL", {"tool.name": "tide", "input.value": "{}", "output.value": "06:02"}
    )
    between = [
        request(n, openinference_span(1, None, "CHAIN", {"input.value": "x " * 5000})) for n in range(2, 300)
    ]
    stdin = records.json_lines([request(1, root), *between, request(1, tool)])
    flags = ["-", "-o", "cases", "--capture-content", "--id", f"{1:032x}"]
    result = spanbridge("cases", *flags, "--assembly-window", "64KiB", stdin=stdin)
    assert result.code == 1 and "raise --assembly-window" in result.err
    assert list(tmp_path.glob("cases/*")) == []
    assert spanbridge("cases", *flags, stdin=stdin).code == 0
    assert [len(json.loads(path.read_text())["tool_calls"]) for path in tmp_path.glob("cases/*")] == [1]
