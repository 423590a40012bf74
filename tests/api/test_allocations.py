"""Each allocation fails in turn; see sweep.c. The sanitizer's build adds the check for leaks."""

import json

import pytest

from support import records

SECRET = "Write to sweep@example.com about 7731-SWEEP"

STEP_LIST = {
    "example": "support",
    "model_id": "ollama:small",
    "recorded_at": "2026-09-23T08:20:00Z",
    "steps": [
        {"i": 1, "kind": "code", "title": "Look up", "detail": SECRET, "ms": 0, "extra": {"a": [1, SECRET]}},
        {
            "i": 2,
            "kind": "model",
            "title": "Answer",
            "detail": SECRET,
            "tokens_in": 9,
            "tokens_out": 2,
            "ms": 40,
        },
    ],
}
SPAN_TREE = records.span_tree() | {"input": {"question": SECRET}}


def otlp_part(number):
    messages = json.dumps([{"role": "user", "parts": [{"type": "text", "content": SECRET}]}])
    pairs = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": messages, "note": SECRET}
    span = {
        "traceId": "ab" * 16,
        "spanId": f"{number:016x}",
        "name": "call",
        "startTimeUnixNano": "1790000000000000000",
        "endTimeUnixNano": "1790000001000000000",
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in pairs.items()],
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def sweep(beside, tmp_path, scenario, sources, env=None):
    path = tmp_path / "records.jsonl"
    path.write_text("".join(json.dumps(source) + "\n" for source in sources))
    result = beside("allocation_sweep")(scenario, path, env=env, timeout=300)
    assert result.code == 0, result.err
    assert min(map(int, result.out.split())) > 10


SOURCES = {
    "step_list": [STEP_LIST],
    "span_tree": [SPAN_TREE],
    "otlp": [otlp_part(1), otlp_part(2)],
    "step_lines": [step | {"trace_id": "run-1"} for step in STEP_LIST["steps"]],
}


@pytest.mark.parametrize("sources", SOURCES.values(), ids=SOURCES)
def test_a_run(beside, tmp_path, sources):
    sweep(beside, tmp_path, "run", sources)


def test_the_api(beside, tmp_path, receiver):
    backend = receiver()
    sweep(beside, tmp_path, "api", [otlp_part(1)], {"OTEL_EXPORTER_OTLP_ENDPOINT": backend.url})
    assert backend.spans
    assert not any(
        b"sweep@example" in request.body or b"-SWEEP" in request.body for request in backend.requests
    )
