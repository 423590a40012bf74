"""Backend rows, old spans, shards, and what a run reports."""

import json
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

from support import ROOT, otlp, records

BOOKING = ROOT / "examples" / "booking.json"


def ago(**amount):
    return (datetime.now(UTC) - timedelta(**amount)).isoformat()


def test_every_backend_is_listed_and_documented(spanbridge):
    names = {line.split()[0] for line in spanbridge("backends").out.splitlines()[1:]}
    assert {"collector", "jaeger", "tempo", "langfuse", "mlflow", "xray"} < names
    page = (ROOT / "docs" / "backends.md").read_text()
    assert [name for name in names if f"| `{name}` |" not in page] == []


def test_an_unknown_backend(send, receiver, archive):
    result = send(receiver(), archive(), "--backend", "nobody")
    assert result.code == 2 and "spanbridge backends" in result.err


@pytest.mark.parametrize(
    ("path", "flags"),
    [("", ["--backend", "langfuse"]), ("/api/public/otel", [])],
    ids=["named", "by-endpoint"],
)
def test_a_row_sets_path_header_and_content_form(send, receiver, path, flags):
    server = receiver()
    assert send(None, BOOKING, "--endpoint", server.url + path, "--capture-content", *flags).code == 0
    [request] = server.requests
    assert (request.path, request.headers["x-langfuse-ingestion-version"]) == (
        "/api/public/otel/v1/traces",
        "4",
    )
    messages = otlp.named(server.spans, "chat gpt-4.1-mini").attributes["gen_ai.input.messages"]
    assert json.loads(messages)[0]["role"] == "system"


def test_mlflow_is_known_by_its_header(send, receiver, archive):
    server = receiver()
    assert (
        send(server, archive(100), env={"OTEL_EXPORTER_OTLP_HEADERS": "x-mlflow-experiment-id=0"}).code == 0
    )
    assert [len(request.spans) <= 200 for request in server.requests] == [True, True]


def test_flags_beat_the_row(send, receiver):
    server = receiver("http/json")
    flags = ["--content-form", "structured", "--header", "x-langfuse-ingestion-version=3"]
    assert send(server, BOOKING, "--backend", "langfuse", "--capture-content", *flags).code == 0
    assert server.requests[0].headers["x-langfuse-ingestion-version"] == "3"
    assert isinstance(otlp.named(server.spans, "chat gpt-4.1-mini").attributes["gen_ai.input.messages"], list)


def test_a_rows_limits_hold(send, receiver, tmp_path):
    steps = [records.code_step(detail="é " * 5000)] * 200
    server, path = (
        receiver(),
        records.write(tmp_path / "long.json", records.step_list(steps, recorded_at=ago(minutes=1))),
    )
    assert send(server, path, "--backend", "newrelic", "--capture-content").code == 0
    assert 4000 < max(len(span.attributes.get("site.detail", "")) for span in server.spans) <= 4095
    assert max(request.size for request in server.requests) <= 1_000_000 < server.wire_bytes


def test_spans_that_the_backend_would_drop_are_not_sent_unasked(send, receiver, archive):
    server = receiver()
    arguments = [
        archive(1, "old.json", recorded_at=ago(days=7)),
        archive(1, "new.json", recorded_at=ago(hours=1)),
    ]
    result = send(server, *arguments, "--backend", "logfire")
    assert (result.code, result.counts, len(server.spans)) == (1, (3, 0, 3), 3)
    assert "--shift-to now" in result.err and "--send-old" in result.err
    assert send(server, *arguments, "--backend", "logfire", "--send-old").code == 0
    assert len(otlp.by_id(server.spans)) == 6


def test_the_backends_own_setting_is_named(send, receiver, archive):
    result = send(receiver(), archive(recorded_at=ago(hours=1)), "--backend", "tempo")
    assert result.counts == (0, 0, 3) and "ingestion_time_range_slack" in result.err


def test_a_dry_run_gives_the_ages_and_the_setting(spanbridge, archive):
    result = spanbridge("check", archive(), "--backend", "tempo")
    assert "2026-03-04" in result.out and "ingestion_time_range_slack" in result.out + result.err


def test_an_unknown_backend_gets_a_note_on_age_and_form(send, receiver, archive):
    first_line = send(receiver(), archive(recorded_at=ago(days=9)), "--capture-content").err.splitlines()[0]
    assert all(part in first_line for part in ("9", "old", "structured", "--backend"))


def test_a_shift_moves_spans_and_events_alike(send, convert, receiver):
    server, start = receiver(), time.time_ns()
    assert send(server, BOOKING, "--shift-to", "now", "--backend", "tempo").code == 0
    before, root = otlp.by_id(convert(BOOKING)), otlp.root_of(server.spans)
    offsets = set()
    for key, moved in otlp.by_id(server.spans).items():
        offsets |= {moved.start - before[key].start, moved.end - before[key].end}
        offsets |= {new.time - old.time for new, old in zip(moved.events, before[key].events, strict=True)}
    assert len(offsets) == 1 and root.events
    assert start <= root.end <= time.time_ns()
    assert any("2026-10-05T16:40:02" in str(value) for value in root.attributes.values())


def test_ids_repeat_unless_salted_and_never_collide_across_traces(send, receiver, tmp_path):
    path = records.write(tmp_path / "two.jsonl", [records.span_tree(trace_id=name) for name in ("a", "b")])
    runs = []
    for flags in ([], [], ["--id-salt", "second project"]):
        server = receiver()
        send(server, path, *flags)
        ids = {span.span_id for span in server.spans}
        assert len(ids) == 8 and sum(span.parent_id in ids for span in server.spans) == 6
        runs.append(ids | {span.trace_id for span in server.spans})
    assert runs[0] == runs[1] and not runs[0] & runs[2]


def test_the_later_conventions(send, receiver):
    server = receiver()
    assert send(server, BOOKING, "--semconv", "genai-0.1").code == 0
    search = otlp.named(server.spans, "retrieval fares")
    assert (
        search.attributes["gen_ai.retrieval.top_k"] == 3 and "gen_ai.request.top_k" not in search.attributes
    )
    assert "genai" in search.schema_url


def test_three_shards_deliver_each_span_once(send, convert, receiver, tmp_path):
    path = records.write(tmp_path / "mixed.jsonl", records.step_lists(40) + records.span_trees(40))
    servers = [receiver() for _ in range(3)]
    for number, server in enumerate(servers, 1):
        assert send(server, path, "--shard", f"{number}/3").counts == (len(server.spans), 0, 0)
    assert otlp.by_id(span for server in servers for span in server.spans) == otlp.by_id(convert(path))
    traces = [len({span.trace_id for span in server.spans}) for server in servers]
    assert sum(traces) == 80 and min(traces) > 10


def test_the_report_lists_unreadable_records_and_sampled_spans(send, receiver, archive):
    server, path = receiver(), archive(40)
    path.write_text(path.read_text() + '{"steps": [')
    result = send(server, path, "--sample", "0.5")
    assert result.code == 1 and result.counts == (len(server.spans), 0, 0)
    assert result.report["read"] == 120 > result.report["sampled_out"] > 0
    assert [(row["file"], row["line"]) for row in result.report["unreadable"]] == [(str(path), 41)]


@pytest.mark.parametrize("text", [None, '{"name": "not a trace"}'])
def test_finding_nothing_is_a_failure(send, receiver, tmp_path, text):
    (tmp_path / "in").mkdir()
    if text:
        (tmp_path / "in" / "package.json").write_text(text)
    server = receiver()
    result = send(server, "in")
    assert (result.code, server.requests) == (1, []) and "no trace found" in result.err


def test_pretty_printed_and_unterminated_files_load(send, receiver):
    text = json.dumps(records.step_list(), indent=2) + json.dumps(records.span_tree())
    assert send(receiver(), "-", stdin=text).counts == (7, 0, 0)


@pytest.mark.parametrize(("name", "tool"), [("spans.jsonl.gz", "gzip"), ("spans.jsonl.zst", "zstd")])
def test_converted_files_can_be_sent_later(send, spanbridge, convert, receiver, tmp_path, name, tool):
    assert spanbridge("convert", BOOKING, "-o", name).code == 0
    subprocess.run([tool, "--test", "--quiet", tmp_path / name], check=True)
    server = receiver()
    assert send(server, name).code == 0
    assert otlp.by_id(server.spans) == otlp.by_id(convert(BOOKING))

    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
    result = send(server, name)
    assert result.code == 1 and name in result.report["unreadable"][0]["file"]
