"""The exporter: configuration, the queue, outages, threads and fork."""

import json
import re
import subprocess
import threading

import pytest

from support import ROOT, otlp, records
from support.loopback import wait_until
from support.program import Program
from support.receiver import Answer, in_turn

NEVER = 3_600_000


def test_the_first_program_is_short_and_works(beside, receiver):
    backend = receiver()
    result = beside("first_trace")(env={"OTEL_EXPORTER_OTLP_ENDPOINT": backend.url})
    assert (result.code, result.err) == (0, "")
    assert [span.name for span in backend.spans] == ["chat gpt-4.1", "invoke_workflow support"]
    source = (ROOT / "examples" / "first_trace.c").read_text()
    assert len(source.splitlines()) < 25
    assert source.partition("\n")[2] in (ROOT / "docs" / "bridge.md").read_text()


def test_the_library_exports_the_header_and_nothing_else():
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", Program.path.with_name("libspanbridge.so")]
    )
    header = (ROOT / "include" / "spanbridge" / "spanbridge.h").read_text()
    declared = set(re.findall(r"^SPB_API [^(]*?(spb_\w+)\(", header, re.MULTILINE))
    assert {line.split()[-1] for line in listing.decode().splitlines()} == declared
    manual = (ROOT / "docs" / "c-api.md").read_text()
    assert [name for name in declared if name not in manual] == []


def test_setters_beat_variables_and_outlive_their_configuration(api, receiver, certificates, tmp_path):
    unwanted, backend = receiver("http/json"), receiver("grpc", mtls=True)
    (tmp_path / "token").write_text("s3cret\n")
    app = api(
        unwanted,
        ("endpoint", backend.url),
        ("protocol", 1),
        ("tls", certificates.ca, certificates.client_cert, certificates.client_key),
        ("header", "x-team", "a"),
        ("bearer_token_file", tmp_path / "token"),
        ("service_name", "shop"),
        ("resource", "zone", "north"),
        ("namespace", "acme"),
        ("redact", "ORD-[0-9]+"),
        ("gzip", 1),
        ("timeout", 30_000),
        env={"OTEL_SERVICE_NAME": "other"},
    )
    app("free_config")
    app.step(("usage", 3, 4), ("text", "order", "ORD-77"))
    assert app.close() == "ok", app.log
    (span,), headers = backend.spans, backend.requests[0].headers
    assert (headers["x-team"], headers["authorization"]) == ("a", "Bearer s3cret")
    assert (span.resource["service.name"], span.resource["zone"]) == ("shop", "north")
    assert span.attributes["acme.tokens_in"] == 3 and "77" not in span.attributes["order"]
    assert not unwanted.requests


@pytest.mark.parametrize(
    ("setting", "word"),
    [
        (("sample", 2), "share"),
        (("protocol", 9), "protocol"),
        (("backend", "nope"), "nope"),
        (("redact", "("), ""),
    ],
)
def test_a_wrong_setting_fails_the_open_and_later_calls_do_nothing(api, receiver, setting, word):
    app = api(receiver(), setting, opened=False)
    status, message = app.open()
    assert status == "config" and message and word in message
    app.step(("text", "a", "b"), ("input", "c"), ("traceparent",))
    assert (app.submit("{}"), app.flush(), app.close(), sum(app.counts)) == (
        "stopped",
        "stopped",
        "stopped",
        0,
    )


@pytest.mark.parametrize("env", [{"OTEL_SDK_DISABLED": "TRUE"}, {"OTEL_TRACES_EXPORTER": "none"}])
def test_a_disabled_exporter_only_passes_context_on(api, receiver, env):
    backend, incoming = receiver(), f"00-{'ab' * 16}-{'cd' * 8}-01"
    app = api(backend, env=env)
    assert app("traceparent", app.start(parent=app("continue", incoming, None))) == incoming
    assert app("traceparent", app.start()) == ""
    app.step(("input", "a"))
    assert (app.submit(json.dumps(records.step_list())), sum(app.counts), app.close()) == ("ok", 0, "ok")
    assert not backend.requests


def test_bad_variables_are_reported_and_variables_can_be_ignored(api, receiver):
    backend = receiver()
    warned = api(backend, env={"OTEL_SDK_DISABLED": "1", "OTEL_BSP_MAX_QUEUE_SIZE": "0"})
    deaf = api(backend, ("ignore_variables",), ("endpoint", backend.url), env={"OTEL_SDK_DISABLED": "true"})
    for app in (warned, deaf):
        app.step()
        assert app.close() == "ok"
    assert len(backend.spans) == 2
    assert "OTEL_SDK_DISABLED is ignored" in warned.log and "OTEL_BSP_MAX_QUEUE_SIZE is ignored" in warned.log


def test_steps_leave_after_the_delay_while_their_trace_is_open(api, receiver):
    backend = receiver()
    app = api(backend, env={"OTEL_BSP_SCHEDULE_DELAY": "10"})
    root = app.start()
    for count in (1, 2):
        app.step(parent=root)
        wait_until(lambda count=count: len(backend.spans) == count)


def test_a_full_batch_leaves_at_once(api, receiver):
    backend = receiver()
    app = api(backend, env={"OTEL_BSP_SCHEDULE_DELAY": NEVER, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "5"})
    for _ in range(5):
        app.step()
    wait_until(lambda: backend.spans)
    assert [len(request.spans) for request in backend.requests] == [5]


def test_the_export_timeout_ends_an_attempt(api, receiver):
    backend = receiver(respond=lambda request: Answer(delay=600) if request.index == 0 else None)
    app = api(backend, env={"OTEL_BSP_EXPORT_TIMEOUT": "300", "OTEL_EXPORTER_OTLP_TIMEOUT": "0"})
    app.step()
    assert app.close() == "ok" and len(backend.requests) > 1


def test_an_outage_drops_only_what_the_queue_cannot_hold(api, receiver):
    backend = receiver()
    backend.stop()
    app = api(backend, ("batch_spans", 4), env={"OTEL_BSP_MAX_QUEUE_SIZE": "20"})
    for _ in range(300):
        app.step()
    assert app.flush(20) == "timeout"
    during = app.counts
    assert during.recorded == 300 == during.dropped + during.pending and 20 <= during.pending < 100
    backend.start()
    assert app.flush() == "ok"
    app.step(name="afterwards")
    assert app.flush() == "ok"
    assert app.counts[:6] == (301, len(backend.spans), 0, 0, during.dropped, 0)
    assert backend.spans[-1].name == "afterwards"
    assert app.close() == "limit" and f"{during.dropped} dropped" in app.log


@pytest.mark.parametrize(
    ("protocol", "refusal"), [("grpc", Answer(code=14)), ("http/protobuf", Answer(status=401))]
)
def test_spans_wait_out_a_backend_that_refuses_for_a_while(api, receiver, protocol, refusal):
    backend = receiver(protocol, in_turn(refusal, refusal))
    app = api(backend)
    app.step()
    assert app.close() == "ok" and len(backend.spans) == 1


def test_the_queue_is_bounded_in_bytes_too(api, receiver):
    app = api(receiver(), ("queue", 0, 100_000))
    app.step(("input", "x" * 200_000))
    app.step()
    assert app.submit(" " * 200_000) == "limit" and app.flush() == "ok"
    assert app.counts == (2, 1, 0, 0, 1, 0, 1, 0)


def test_a_long_trace_does_not_fill_the_queue(api, receiver):
    app = api(receiver(), ("queue", 10, 0), ("delay", NEVER), ("batch_spans", 2))
    root = app.start()
    for count in range(1, 31):
        app.step(parent=root)
        wait_until(lambda count=count: app.counts.accepted >= count - 7)
    assert app.counts.dropped == 0


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_close_keeps_its_deadline_and_open_steps_can_still_be_ended(api, receiver, protocol):
    backend = receiver(protocol, lambda request: Answer(delay=600))
    app = api(backend, ("timeout", 0), ("delay", 0))
    still_open = app.start()
    app.step()
    wait_until(lambda: backend.requests)
    assert app.close(10) == "timeout" and "2 dropped" in app.log
    app("text", still_open, "a", "b")
    app("end", still_open)


def test_rejections_are_counted(api, receiver):
    app = api(receiver(respond=lambda request: Answer(rejected=1)))
    app.step()
    app.step()
    assert (app.flush(), app.counts[:6], app.close()) == ("ok", (2, 1, 1, 0, 0, 0), "input")


def test_a_flush_does_not_wait_for_later_steps(api, receiver):
    """The first request is answered only once a later one has come, and the later ones never are."""
    later = threading.Event()

    def respond(request):
        if any(span.name == "early" for span in request.spans):
            later.wait(30)
            return None
        later.set()
        return Answer(delay=600)

    app = api(receiver(respond=respond), ("delay", 200), ("timeout", 0))
    app.step(name="early")
    app("start_threads", 0, 0)
    assert app.flush(20_000) == "ok"
    app("join_threads")
    assert app.counts.pending > 0


def test_threads_share_an_exporter_and_a_step(api, receiver):
    backend = receiver()
    app = api(backend, ("delay", 1))
    shared = app.start(name="shared")
    app("start_threads", 300, shared)
    recorded = int(app("join_threads")) + 1
    app("end", shared)
    assert app.flush() == "ok"
    assert app.counts[:6] == (recorded, recorded, 0, 0, 0, 0)
    ids = {(span.trace_id, span.span_id) for span in backend.spans}
    assert len(ids) == len(backend.spans) == recorded
    assert all((span.trace_id, span.parent_id) in ids for span in backend.spans if span.parent_id)


def test_submitted_json_gives_what_convert_gives(api, receiver, convert):
    backend, sources = receiver(), [records.step_list(), records.span_tree()]
    app = api(backend)
    assert app.submit("\ufeff" + json.dumps(sources[0], indent=2)) == "ok"
    assert app.submit('{"steps": [secret\n' + json.dumps(sources[1])) == "ok"
    assert app.flush() == "ok"
    assert backend.spans == convert(sources)
    assert app.counts == (len(backend.spans), len(backend.spans), 0, 0, 0, 0, 0, 1)
    assert "line 1" in app.log and "secret" not in app.log and app.close() == "input"


def test_parts_of_a_trace_are_joined_across_submissions(api, receiver):
    def part(number, status):
        span = {"traceId": "ab" * 16, "spanId": f"{number:016x}", "name": "part", "status": {"code": status}}
        times = {"startTimeUnixNano": "1790000000000000000", "endTimeUnixNano": "1790000001000000000"}
        return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span | times]}]}]})

    backend = receiver()
    app = api(backend, ("sample", 0), ("delay", 0))
    assert app.submit(part(1, otlp.UNSET)) == app.submit(part(2, otlp.ERROR)) == app.flush() == "ok"
    assert len(backend.spans) == app.counts.recorded == 2


def test_step_lines_get_one_root_across_a_flush(api, receiver):
    backend = receiver()
    app = api(backend)
    for _ in range(2):
        assert app.submit(json.dumps(records.model_step(trace_id="run-1"))) == app.flush() == "ok"
    assert len(backend.spans) == 3, app.log
    (root,) = [span for span in backend.spans if not span.parent_id]
    assert len({span.span_id for span in backend.spans if span.parent_id == root.span_id}) == 2
    assert app.counts[:6] == (3, 3, 0, 0, 0, 0)


def test_a_mapping_file_that_is_missing_fails_the_open(api, receiver):
    status, message = api(receiver(), ("map_file", "absent.json"), opened=False).open()
    assert status != "ok" and "absent.json" in message


def test_after_a_fork_each_span_is_sent_once(api, receiver):
    if b"libtsan" in Program.path.read_bytes():
        pytest.skip("ThreadSanitizer cannot start a thread in the child of a process that has several")
    backend = receiver()
    app = api(backend, ("delay", NEVER))
    root = app.start(name="root")
    app.step(name="queued", parent=root)
    app("fork")
    app.step(name="lost", parent=root)
    assert (app.submit("{}"), app.flush(), app.counts) == ("stopped", "stopped", (1, 0, 0, 0, 1, 0, 1, 0))
    assert app.close() == "stopped" and "fork" in app.log
    assert app.open() == ("ok", "")
    app.step(name="child", parent=root)
    app("end", root)
    assert app.close() == "ok"
    assert app("leave") == "0"
    app.step(name="parent", parent=root)
    app("end", root)
    assert app.close() == "ok"
    assert [span.name for span in backend.spans] == ["child", "queued", "parent", "root"]
    assert len({span.span_id for span in backend.spans}) == 4
    assert {span.parent_id for span in backend.spans} == {"", backend.spans[-1].span_id}


def test_grpc_is_refused_in_the_child_of_a_process_that_used_it(api, receiver):
    app = api(receiver("grpc"))
    app("fork")
    status, message = app.open()
    assert status == "config" and "after the fork" in message
    assert app("leave") == "0"
    app.step()
    assert app.close() == "ok"
