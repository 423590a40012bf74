"""Parts of a trace that wait for the rest: for sampling, and for the content rules."""

import pytest

from support.bridge import CHAT, PROTOBUF, arrived, otlp_request, trace_id
from support.loopback import wait_until
from support.schema import TraceRequest

ROOT = {"trace": 1, "id": 1, "name": "root"}
MODEL = {"trace": 1, "id": 2, "parent": 1, "attributes": CHAT}
SEARCH = {
    "trace": 1,
    "id": 3,
    "parent": 1,
    "name": "search",
    "attributes": {"search.query": "MARKER", "shard": "a"},
}


def search_at(backend, count):
    (search,) = [span for span in arrived(backend, count) if span.name == "search"]
    return search.attributes


@pytest.mark.parametrize("restart", [False, True])
def test_an_error_promotes_what_came_before_and_after(serve, backend, restart):
    bridge = serve("--sample", "0.25")
    for part in (MODEL, MODEL | {"id": 4, "error": True}, ROOT):
        assert bridge.export(part, MODEL | {"trace": 2, "id": part["id"]}).status == 200
        if restart:
            bridge.kill()
            bridge.start()
    wait_until(lambda: len({span.span_id for span in backend.spans}) == 3)
    assert {(span.trace_id, span.trace_state) for span in backend.spans} == {(trace_id(1), "ot=th:0")}
    assert bridge.metric("spool_held_spans") == 3


def test_a_thumbs_down_promotes_a_run(serve, backend):
    bridge = serve("--sample", "0")
    bridge.post({"trace_id": "a", "kind": "model"}, {"trace_id": "a", "end": True})
    assert bridge.metric("spool_held_spans") == 2
    bridge.post({"trace_id": "a", "name": "thumbs", "label": "down"}, path="/v1/feedback")
    assert len(arrived(backend, 3)) == 3


def test_the_uninteresting_are_dropped_after_the_window(serve, backend):
    bridge = serve("--sample", "0.25", "--hold", "100ms")
    bridge.export(MODEL)
    bridge.post({"trace_id": "f" * 32, "kind": "code"})
    wait_until(lambda: bridge.metric("spans_sampled_out_total") == 1)
    assert [(span.trace_id, span.trace_state) for span in arrived(backend, 1)] == [("f" * 32, "ot=th:c")]
    assert bridge.metric("spool_held_spans") == 0


@pytest.mark.parametrize("order", [(SEARCH, MODEL, ROOT), (MODEL, SEARCH, ROOT), (SEARCH, ROOT, MODEL)])
def test_content_is_withheld_whichever_part_comes_first(serve, backend, order):
    bridge = serve("--grace", "1m")
    for part in order:
        bridge.export(part)
    assert search_at(backend, 3) == {"shard": "a"}


@pytest.mark.parametrize("order", [(SEARCH, MODEL), (MODEL, SEARCH)])
def test_and_across_a_restart(serve, backend, order):
    backend.stop()
    bridge = serve("--grace", "0s")
    bridge.export(order[0])
    bridge.kill()
    backend.start()
    bridge.start()
    bridge.export(order[1], ROOT)
    assert search_at(backend, 3) == {"shard": "a"}


@pytest.mark.parametrize("order", [(SEARCH, ROOT), (ROOT, SEARCH)])
def test_a_trace_that_ends_without_an_llm_span_is_unchanged(serve, backend, order):
    bridge = serve("--grace", "50ms")
    for part in order:
        bridge.export(part)
    assert search_at(backend, 2) == SEARCH["attributes"]


@pytest.mark.parametrize(("call_failed", "restart"), [(True, False), (True, True), (False, False)])
def test_a_root_does_not_repeat_the_error_of_an_earlier_call(serve, backend, call_failed, restart):
    bridge = serve()
    bridge.export(MODEL | {"error": call_failed})
    if restart:
        bridge.stop()
        bridge.start()
    bridge.export(ROOT | {"error": True, "message": "MARKER"})
    (root,) = wait_until(lambda: [span for span in backend.spans if span.name == "root"])
    assert (root.status_code, root.status_message, root.attributes) == (
        2,
        "" if call_failed else "MARKER",
        {},
    )


def test_nor_that_of_a_later_one(serve, backend):
    bridge = serve("--grace", "1m")
    bridge.export(ROOT | {"error": True, "message": "MARKER"})
    bridge.export(MODEL | {"error": True})
    assert [span.status_message for span in arrived(backend, 2)] == ["", ""]


def test_a_trace_that_never_ends_leaves_guarded(serve, backend):
    bridge = serve("--hold", "50ms")
    bridge.export(SEARCH)
    assert search_at(backend, 1) == {"shard": "a"}
    assert bridge.metric("spans_guarded_total") == 1


def test_only_what_guarding_changes_waits(serve, backend):
    request = TraceRequest.FromString(
        otlp_request(SEARCH, SEARCH | {"trace": 2, "attributes": {"shard": "a"}})
    )
    # Guarding adds a default service.name, which must not make up for what it takes.
    request.resource_spans[0].ClearField("resource")
    bridge = serve()
    bridge.ask("POST", "/v1/traces", request.SerializeToString(), PROTOBUF)
    assert [span.trace_id for span in arrived(backend, 1)] == [trace_id(2)]
    assert bridge.metric("spool_held_spans") == 1
