"""Length and count limits cut inside values, keep what matters, and say what they did."""

import json

import pytest

from support.otlp import named
from support.records import chat_span, code_step, root_span, span_tree, step_list

TEXT = "a😀é港" * 40
MESSAGES = [{"role": "user", "content": TEXT}, {"role": "assistant", "content": TEXT}]


def chat(convert, *flags, env=None, **fields):
    return convert(span_tree([root_span(), chat_span(**fields)]), "--capture-content", *flags, env=env)[1]


def assert_fits_schema(messages):
    for message in messages:
        assert message["role"] in ("user", "assistant")
        assert all(part["type"] == "text" and isinstance(part["content"], str) for part in message["parts"])


@pytest.mark.parametrize("limit", range(10))
def test_strings_are_cut_between_characters_and_marked(convert, limit):
    found = chat(
        convert, env={"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": limit}, messages=MESSAGES, note=TEXT
    ).attributes
    expected = TEXT[: limit - 1] + "…" if limit else ""
    assert_fits_schema(found["gen_ai.input.messages"])
    assert [message["parts"][0]["content"] for message in found["gen_ai.input.messages"]] == [expected] * 2
    assert found["gen_ai.output.messages"][0]["finish_reason"] == "unknown"
    assert (found["site.note"], "site.note" in found["spanbridge.content_keys"]) == (expected, True)
    assert {"gen_ai.input.messages", "site.note"} < set(found["spanbridge.truncated_keys"])


@pytest.mark.parametrize("limit", [2, 30, 56, 57, 60, 90, 130, 131, 200, 300, 431])
def test_json_text_stays_json_within_the_limit(convert, limit):
    found = chat(
        convert, "--content-form", "json-string", "--max-value-length", limit, messages=MESSAGES
    ).attributes
    text = found["gen_ai.input.messages"]
    assert limit * 0.5 - 40 < len(text) <= limit
    assert_fits_schema(json.loads(text))
    assert "gen_ai.input.messages" in found["spanbridge.truncated_keys"]


def test_a_backends_limit_in_bytes_cuts_between_characters(convert):
    for offset in range(4):
        step = code_step(detail="x" * offset + "😀" * 600)
        text = convert(step_list([step]), "--capture-content", "--backend", "tempo")[1].attributes[
            "site.detail"
        ]
        assert 2044 < len(text.encode()) <= 2048
        assert text.endswith("😀…")


def test_a_secret_is_redacted_before_it_is_cut(convert):
    assert (
        "4111"
        not in chat(convert, "--max-value-length", "12", note="4111111111111111").attributes["site.note"]
    )


def test_bad_bytes_and_lone_surrogates_in_any_field_give_valid_output(spanbridge, receiver):
    text = json.dumps(span_tree(later={"thumbs": "up"})) + "\n" + json.dumps(step_list())
    ends = [at for at in range(1, len(text)) if text[at] == '"' and text[at + 1] in ",:}]"]
    lines = [
        text[:at].encode() + bad + text[at:].encode() for at in ends for bad in (b"\\ud83d", b"\xf0\x9f")
    ]
    backend = receiver("grpc")
    flags = ["--capture-content", "--service-name", b"caf\xe9", *backend.flags]
    result = spanbridge("send", "-", *flags, stdin=b"\n".join(lines))
    assert f"{len(backend.spans)} accepted + 0 sampled out + 0 rejected + 0 undelivered" in result.err
    assert "not UTF-8" in result.err
    assert any("\ufffd" in span.name for span in backend.spans)


@pytest.mark.parametrize("limit", [None, 20, 2])
def test_model_usage_and_conversation_survive_the_count_limit(convert, limit):
    attributes = {f"field{n}": n for n in range(300)} | {"gen_ai.conversation.id": "c1"}
    fields = {"attributes": attributes, "messages": MESSAGES * 250}
    everything = chat(convert, "--max-attributes", "1000", **fields).attributes
    limited = chat(
        convert, env={"OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": limit, "OTEL_ATTRIBUTE_COUNT_LIMIT": 128}, **fields
    )
    vital = ["request.model", "usage.input_tokens", "usage.output_tokens", "conversation.id"]
    assert all(f"gen_ai.{key}" in limited.attributes for key in vital)
    assert len(limited.attributes) + limited.dropped_attributes == len(everything)
    if limit != 2:
        assert len(limited.attributes) == (limit or 128)
        assert len(limited.attributes["gen_ai.input.messages"]) == 500
        assert set(limited.attributes["spanbridge.content_keys"]) < set(limited.attributes)


def test_event_limits(convert):
    env = {"OTEL_SPAN_EVENT_COUNT_LIMIT": 2, "OTEL_EVENT_ATTRIBUTE_COUNT_LIMIT": 1}
    root = convert(span_tree(scores=dict.fromkeys("abcde", 1)), env=env)[0]
    assert (len(root.events), root.dropped_events) == (2, 3)
    assert (root.events[0].attributes, root.events[0].dropped_attributes) == (
        {"gen_ai.evaluation.name": "a"},
        1,
    )


def test_a_span_larger_than_a_request_is_shrunk_rather_than_lost(spanbridge, receiver):
    backend = receiver("grpc")
    record = span_tree([root_span(), chat_span(rendered_prompt="word " * 1_000_000)])
    result = spanbridge("send", "-", "--capture-content", *backend.flags, stdin=json.dumps(record))
    assert (result.code, "values cut to fit a limit: 1" in result.err) == (0, True)
    found = named(backend.spans, "chat gpt-4.1").attributes
    assert found["spanbridge.truncated_keys"] == ["gen_ai.input.messages"]
    assert len(found["gen_ai.input.messages"][0]["parts"][0]["content"]) > 3_000_000
