"""What recorded steps become."""

import json
import random
import time

import pytest

from support import otlp
from support.receiver import PROTOCOLS

MARKER = "zebra-lantern"
TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"


def delivered(app, backend):
    assert app.close() == "ok", app.log
    return {span.name: span for span in backend.spans}


def record_conversation(app):
    root = app.start("workflow", "support")
    app.step(
        ("message", "system", f"Be brief {MARKER}"),
        ("input", f"Ask ann@example.com {MARKER}"),
        ("output", f"Done {MARKER}"),
        ("texts", "gen_ai.response.finish_reasons", "stop", "length"),
        ("usage", 12, 5),
        kind="model",
        name="ollama:llama3.1:8b",
        parent=root,
    )
    arguments, documents = (
        json.dumps({"order": MARKER}),
        json.dumps([{"id": "a", "score": 0.5, "text": MARKER}]),
    )
    app.step(("input", arguments), ("output", MARKER), kind="tool", name="lookup", parent=root)
    app.step(("input", MARKER), ("output", documents), kind="retrieval", name="policies", parent=root)
    app.step(
        ("fail", "ValueError", MARKER),
        ("content", "plan", MARKER),
        ("input", MARKER),
        name="check",
        parent=root,
    )
    app("score", root, "thumbs", "nan", "down")
    app("usage", root, 12, -1)
    app("end", root)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_trace_follows_the_conventions_and_has_no_content(api, receiver, protocol):
    backend = receiver(protocol)
    app = api(backend, env={"OTEL_SERVICE_NAME": "shop"})
    before = time.time_ns()
    record_conversation(app)
    spans = delivered(app, backend)
    root = spans.pop("invoke_workflow support")
    assert list(spans) == ["chat llama3.1:8b", "execute_tool lookup", "retrieval policies", "check"]
    assert [span.kind for span in spans.values()] == [otlp.CLIENT, otlp.INTERNAL, otlp.CLIENT, otlp.INTERNAL]
    for span in spans.values():
        assert (span.trace_id, span.parent_id) == (root.trace_id, root.span_id)
        assert before <= root.start <= span.start <= span.end <= root.end <= time.time_ns()
    assert spans["chat llama3.1:8b"].attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "ollama",
        "gen_ai.request.model": "llama3.1:8b",
        "gen_ai.response.finish_reasons": ["stop", "length"],
        "gen_ai.usage.input_tokens": 12,
        "gen_ai.usage.output_tokens": 5,
    }
    assert (spans["check"].status_code, spans["check"].attributes) == (
        otlp.ERROR,
        {"error.type": "ValueError"},
    )
    assert root.attributes["site.tokens_in"] == 12 and not any("usage" in key for key in root.attributes)
    assert root.events[0].attributes["gen_ai.evaluation.score.label"] == "down"
    assert (root.parent_id, root.resource["service.name"]) == ("", "shop")
    assert not any(MARKER.encode() in request.body for request in backend.requests)
    assert "gen_ai.input.messages (1)" in app.log and MARKER not in app.log


def test_captured_content_has_the_conventions_shape_and_is_redacted(api, receiver):
    backend = receiver()
    app = api(backend, ("capture", 1))
    record_conversation(app)
    spans = delivered(app, backend)
    chat = spans["chat llama3.1:8b"].attributes
    system, user = chat["gen_ai.input.messages"]
    assert system == {"role": "system", "parts": [{"type": "text", "content": f"Be brief {MARKER}"}]}
    assert user["role"] == "user" and MARKER in str(user) and "ann@" not in str(user)
    assert chat["gen_ai.output.messages"][0]["finish_reason"] == "stop"
    assert spans["execute_tool lookup"].attributes["gen_ai.tool.call.arguments"] == {"order": MARKER}
    assert spans["execute_tool lookup"].attributes["gen_ai.tool.call.result"] == MARKER
    assert spans["retrieval policies"].attributes["gen_ai.retrieval.query.text"] == MARKER
    assert spans["retrieval policies"].attributes["gen_ai.retrieval.documents"][0]["id"] == "a"
    assert spans["check"].status_message == spans["check"].attributes["site.plan"] == MARKER


def test_a_setter_beats_the_variable_that_turns_capture_on(api, receiver):
    for settings, captured in (((), True), ((("capture", 0),), False)):
        backend = receiver()
        app = api(backend, *settings, env={"OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT": "SPAN_ONLY"})
        app.step(("input", MARKER), kind="model")
        assert (MARKER in str(delivered(app, backend))) == captured == ("turned the capture" in app.log)


def test_attributes_are_typed_and_the_last_value_wins(api, receiver):
    backend = receiver()
    app = api(backend)
    app.step(
        ("text", "shard", "a"),
        ("int", "shard", -(2**63)),
        ("double", "ratio", 0.25),
        ("bool", "cached", 1),
        ("text", "gen_ai.request.max_tokens", "64"),
        ("int", "gen_ai.request.temperature", 1),
        ("text", "gen_ai.system", "openrouter"),
        ("text", "spanbridge.timing", "inferred"),
        ("text", "", "no key"),
        ("text", None, "no key"),
        ("text", "no value", None),
        ("times", 1_790_000_000_000_000_001, 1_790_000_002_000_000_000),
        kind="model",
        name="openai/small",
    )
    span = delivered(app, backend)["chat openai/small"]
    assert repr(span.attributes.pop("gen_ai.request.temperature")) == "1.0"
    assert span.attributes == {
        "shard": -(2**63),
        "ratio": 0.25,
        "cached": True,
        "gen_ai.request.max_tokens": 64,
        "gen_ai.provider.name": "openrouter",
        "gen_ai.request.model": "openai/small",
        "gen_ai.operation.name": "chat",
    }
    assert (span.start, span.end) == (1_790_000_000_000_000_001, 1_790_000_002_000_000_000)


@pytest.mark.parametrize(
    "key", ["gen_ai.input.messages", "llm.input_messages.0.message.content", "exception.message"]
)
@pytest.mark.parametrize("kind", ["code", "model"])
def test_known_content_is_withheld_as_an_attribute_too(api, receiver, kind, key):
    backend = receiver()
    app = api(backend)
    app.step(("text", key, MARKER), ("text", "region", "north"), ("fail", None, MARKER), kind=kind)
    (span,) = delivered(app, backend).values()
    assert MARKER not in str(span) and span.attributes["region"] == "north"


def test_what_looks_like_content_is_withheld_only_beside_a_model(api, receiver):
    backend = receiver()
    app = api(backend, ("keep", "kept.*"), ("drop", "tenant"))
    calls = [("text", key, "x") for key in ("user.question", "kept.question", "tenant")]
    app.step(*calls, name="alone")
    root = app.start()
    app.step(*calls, name="beside", parent=root)
    app.step(kind="model", parent=root)
    app("end", root)
    spans = delivered(app, backend)
    assert set(spans["alone"].attributes) == {"user.question", "kept.question"}
    assert set(spans["beside"].attributes) == {"kept.question"}


def test_any_bytes_become_valid_text(api, receiver):
    backend, rng = receiver(), random.Random(7)
    app = api(backend, ("capture", 1), ("service_name", b"\xff"))
    pieces = [
        b"a",
        b"\xc3\xa9",
        b"\xff",
        b"\xed\xa0\x80",
        b"\xf0\x9f",
        b"\xf0\x9f\x98\x80",
        b"{",
        b'"',
        b"\n",
    ]

    def text():
        return b"".join(rng.choices(pieces, k=rng.choice([0, 1, 3, 40, 900])))

    for _ in range(40):
        pairs = [(name, text(), text()) for name in ("text", "content", "message", "fail")]
        others = [
            ("input", text()),
            ("output", text()),
            ("texts", text(), text(), None),
            ("score", text(), 1, text()),
        ]
        app.step(
            *pairs, *others, kind=rng.choice(["code", "model", "tool", "retrieval", "agent"]), name=text()
        )
    app.step(name=b"caf\xe9 \xc3\xa9")
    assert "caf\ufffd é" in delivered(app, backend) and len(backend.spans) == 41


def test_too_many_attributes_are_counted_and_a_huge_text_is_cut(api, receiver):
    backend = receiver()
    app = api(backend, ("capture", 1))
    app.step(*(("int", f"key{n}", n) for n in range(1100)), name="wide")
    app.step(("input", "word" * 1_100_000), name="long")
    spans = delivered(app, backend)
    assert (len(spans["wide"].attributes), spans["wide"].dropped_attributes) == (128, 1100 - 128)
    assert spans["long"].attributes["site.input"].endswith("…")


def test_a_trace_is_continued_and_passed_on(api, receiver):
    backend = receiver()
    app = api(backend)
    root = app("continue", TRACEPARENT, " a=1,b@c=2 ")
    child = app.start(parent=root)
    passed_on, state = app("traceparent", child), app("tracestate", child)
    app("end", root)
    app("end", child)
    spans = delivered(app, backend)
    assert passed_on == f"00-{TRACE}-{spans['work'].span_id}-01"
    assert state == spans["work"].trace_state == "a=1,b@c=2"
    assert (spans["continued"].trace_id, spans["continued"].parent_id) == (TRACE, PARENT)
    assert (spans["continued"].flags, spans["work"].flags) == (0x301, 0x101)


def test_traceparent_and_tracestate_are_read_by_the_w3c_rules(api, receiver):
    app = api(receiver())
    good = {TRACEPARENT: "01", f" {TRACEPARENT}\t": "01", f"cc-{TRACE}-{PARENT}-ff-more": "03"}
    for value, flags in good.items():
        _, trace, _, written = app("traceparent", app("continue", value, None)).split("-")
        assert (trace, written) == (TRACE, flags)
    bad = [
        None,
        "",
        TRACEPARENT.upper(),
        TRACEPARENT + "-more",
        f"cc-{TRACE}-{PARENT}-01more",
        f"ff-{TRACE}-{PARENT}-01",
    ]
    bad += [f"00-{'0' * 32}-{PARENT}-01", f"00-{TRACE}-{'0' * 16}-01"]
    bad += [TRACEPARENT[:cut] + rest for cut in range(55) for rest in ("", "g" + TRACEPARENT[cut + 1 :])]
    for value in bad:
        step = app("continue", value, "a=1")
        _, trace, _, flags = app("traceparent", step).split("-")
        assert (trace not in (TRACE, "0" * 32), flags, app("tracestate", step)) == (True, "03", ""), value
    longest = ",".join(f"k{n}=v" for n in range(32))
    assert app("tracestate", app("continue", TRACEPARENT, longest)) == longest
    for state in (longest + ",z=1", "A=1", "a", "a=", "a=1,\r\nb=2", b"a=\xff", "a=" + "v" * 257):
        assert app("tracestate", app("continue", TRACEPARENT, state)) == "", state


@pytest.mark.parametrize(("sampler", "sent"), [(None, 0), ("always_on", 1)])
def test_a_parent_that_was_not_sampled_decides_by_default(api, receiver, sampler, sent):
    backend = receiver()
    app = api(backend, env={"OTEL_TRACES_SAMPLER": sampler})
    step = app("continue", f"00-{TRACE}-{PARENT}-00", None)
    assert app("traceparent", step).endswith(f"-0{sent}")
    app("end", step)
    assert app.flush() == "ok"
    assert (len(backend.spans), app.counts.sampled_out) == (sent, 1 - sent)


def test_sampling_keeps_all_of_a_trace_that_fails_late(api, receiver):
    backend = receiver()
    app = api(backend, ("sample", 0), ("delay", 0))
    for calls in ([], [("fail", "timeout", None)]):
        root = app.start()
        app.step(parent=root)
        app.step(*calls, parent=root)
        app("end", root)
    assert app.flush() == "ok"
    assert app.counts[:6] == (6, 3, 0, 3, 0, 0)
    assert len({span.trace_id for span in backend.spans}) == 1
