"""Progress: going on after an interruption, and nightly runs with --state."""

import shutil
import signal
import socket
import sqlite3
import threading
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path

import pytest

from support import ROOT, otlp
from support.loopback import HOST, wait_until
from support.receiver import Answer

ONE_BY_ONE = ["--batch-spans", 3, "--concurrency", 1, "--retry-for", 0]


def down_after(requests):
    return lambda request: Answer(status=503, code=14) if request.index >= requests else None


@pytest.fixture
def interrupted(send, receiver, archive):
    """interrupted(*flags) sends ten traces to a backend that goes down after four, and then comes back."""

    def run(*flags):
        server, path = receiver(respond=down_after(4)), archive(10)
        result = send(server, path, *ONE_BY_ONE, *flags)
        assert (result.code, result.counts[0], result.report["resumable"]) == (1, 12, True)
        server.respond = None
        return server, path

    return run


def state_files(spanbridge):
    return [path for path in spanbridge.state_home.rglob("*") if path.is_file()]


def test_after_an_outage(send, spanbridge, interrupted):
    server, path = interrupted()
    result = send(server, path)
    assert (result.code, result.counts, result.report["accepted_earlier"]) == (0, (30, 0, 0), 12)
    assert "resuming" in result.err
    assert len(otlp.by_id(server.spans)) == 30
    assert state_files(spanbridge) == []


@pytest.mark.parametrize(
    ("number", "repeats"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, 3)]
)
@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_after_a_signal(send, spanbridge, receiver, archive, protocol, number, repeats):
    released, path = threading.Event(), archive(10)
    server = receiver(protocol, lambda request: request.index == 4 and released.wait(30) and None)
    process = spanbridge.start("send", path, *server.flags, *ONE_BY_ONE, "--quiet")
    wait_until(lambda: len(server.requests) == 5)
    process.send_signal(number)
    assert (b"interrupted" in process.stderr.readline()) == (number != signal.SIGKILL)
    released.set()
    process.communicate(timeout=30)

    result = send(server, path)
    assert (result.code, result.counts, result.report["possible_repeats"]) == (0, (30, 0, 0), repeats)
    assert (len({span.span_id for span in server.spans}), len(server.spans)) == (30, 30 + repeats)


def test_changed_input_is_noticed(send, archive, interrupted):
    server, path = interrupted()
    path.write_text(archive(2, "new.jsonl", first=10).read_text() + path.read_text())
    result = send(server, path)
    assert "input has changed" in result.err
    assert len(otlp.by_id(server.spans)) == 36


@pytest.mark.parametrize(
    "flags", [["--capture-content"], ["--id-salt", "x"], ["--header-file", "x-project-name=project"]]
)
def test_changed_options_start_over(send, interrupted, tmp_path, flags):
    (tmp_path / "project").write_text("other")
    server, path = interrupted()
    assert "starts over" in send(server, path, *flags).err
    assert len(server.spans) == 12 + 30


def test_a_renewed_credential_resumes(send, interrupted):
    server, path = interrupted("--header", "api-key=old")
    assert send(server, path, "--header", "api-key=new").report["accepted_earlier"] == 12


def test_no_resume_sends_everything(send, interrupted):
    server, path = interrupted()
    send(server, path, "--no-resume")
    assert len(server.spans) == 12 + 30


def test_state_is_private_and_holds_no_content_or_credentials(spanbridge, interrupted):
    interrupted("--capture-content", "--header", "api-key=sesame")
    [state] = state_files(spanbridge)
    assert state.stat().st_mode & 0o077 == 0
    assert not any(word in state.read_bytes() for word in (b"sesame", b"ferry", b"sailings"))


def test_a_shift_is_the_same_after_a_resume(send, interrupted):
    server, path = interrupted("--shift-to", "now")
    send(server, path, "--shift-to", "now")
    assert len(server.spans) == 30
    assert len({span.end for span in server.spans if not span.parent_id}) == 1


def test_partial_rejections_stay_in_the_accounting(send, receiver, archive):
    server = receiver(
        respond=lambda request: Answer(status=503) if request.index == 1 else Answer(rejected=1)
    )
    path = archive(2)
    send(server, path, *ONE_BY_ONE)
    result = send(server, path)
    assert (result.code, result.counts) == (1, (4, 2, 0))


def test_log_records_resume_too(send, receiver):
    arguments = [ROOT / "examples" / "booking.json", "--events", "logs", *ONE_BY_ONE, "--batch-spans", 1]
    server = receiver(respond=down_after(6))
    assert send(server, *arguments).report["log_records"] == {"accepted": 1, "rejected": 0, "undelivered": 1}
    server.respond = None
    assert send(server, *arguments).code == 0
    assert len(server.spans) == 5
    assert len({log.attributes["gen_ai.evaluation.name"] for log in server.logs}) == 2


@pytest.mark.parametrize("lasting", [False, True])
def test_unwritable_state_does_not_stop_the_run(send, receiver, archive, lasting):
    path = archive()
    result = send(receiver(), path, *["--state", path / "state.db"] * lasting, env={"XDG_STATE_HOME": path})
    assert (result.code, result.counts) == (0, (3, 0, 0)) and "cannot resume" in result.err


def test_nightly_runs_send_only_what_is_new(send, receiver, archive, tmp_path):
    server, monday = receiver(), archive(3, "logs/monday.jsonl")

    def night():
        before = len(server.spans)
        result = send(server, "logs", "--state", "logs/state.db")
        assert result.report["counts"]["files_skipped"] == 0
        return result.code, len(server.spans) - before, result.report["counts"]["files_unchanged"]

    assert night() == (0, 9, 0)
    assert night() == (0, 0, 1)
    archive(2, "logs/tuesday.jsonl", first=3)
    assert night() == (0, 6, 1)
    line = archive(1, first=5).read_text()
    for part, expected in [(line[:50], (1, 0, 1)), (line[50:], (0, 3, 1))]:
        with monday.open("a") as log:
            log.write(part)
        assert night() == expected
    shutil.move(monday, tmp_path / "logs" / "monday.jsonl.1")
    assert night() == (0, 0, 1)
    assert len(otlp.by_id(server.spans)) == 18


def test_spans_that_are_always_refused_do_not_block_later_nights(send, receiver, archive):
    server = receiver(
        respond=lambda request: (
            Answer(status=400) if request.spans[0].resource["service.name"] == "bad" else None
        )
    )
    flags = ["logs", "--state", "state.db", "--jobs", 1, "--concurrency", 1, "--batch-spans", 1]
    archive(1, "logs/1.jsonl")
    archive(70, "logs/2.jsonl", example="bad")
    assert send(server, *flags).counts == (3, 210, 0)
    archive(1, "logs/3.jsonl", first=1)
    assert send(server, *flags).counts == (6, 210, 0)


def test_lasting_state_and_changed_options(send, receiver, archive):
    server, flags = receiver(), [archive(20), "--state", "state.db"]
    assert send(server, *flags, "--shard", "1/2").code == 0
    assert "select traces" in send(server, *flags).err
    assert len(otlp.by_id(server.spans)) == 60
    result = send(server, *flags, "--capture-content")
    assert result.code == 2 and "other options" in result.err


def test_state_that_is_not_ours_to_use_is_left_alone(send, spanbridge, receiver, archive, tmp_path):
    server, path = receiver(), archive()
    send(server, path, "--state", "later.db")
    with closing(sqlite3.connect(tmp_path / "later.db")) as later:
        later.execute("PRAGMA user_version = 99")
    for name, cause in [("later.db", "upgrade"), (path.name, "not a database")]:
        before = (tmp_path / name).read_bytes()
        result = send(server, path, "--state", name)
        assert result.code == 2 and cause in result.err and (tmp_path / name).read_bytes() == before

    holder = spanbridge.start("send", "-", *server.flags, "--state", "held.db")
    holder.stdin.write(path.read_bytes())
    holder.stdin.flush()
    wait_until(lambda: len(server.requests) == 2)
    assert "in use" in send(server, path, "--state", "held.db").err


@contextmanager
def unix_relay(folder, name, port):
    """Passes one connection on a Unix socket on to a loopback port."""

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)

    def relay():
        with listener.accept()[0] as client:
            threading.Thread(target=copy, args=(upstream, client), daemon=True).start()
            copy(client, upstream)

    with socket.socket(socket.AF_UNIX) as listener, socket.create_connection((HOST, port)) as upstream:
        with chdir(folder):
            listener.bind(name)
        listener.listen()
        threading.Thread(target=relay, daemon=True).start()
        yield


def test_state_of_version_1_opens(send, receiver, tmp_path):
    """The fixture comes from a run that was killed. It is never regenerated: later releases must read it."""
    fixtures = Path(__file__).parent / "state-v1"
    with closing(sqlite3.connect(tmp_path / "state.db")) as state:
        state.executescript((fixtures / "state.sql").read_text())
    # The endpoint is among the hashed options, and a relative socket is the same on every machine.
    server = receiver("grpc")
    flags = ["--protocol", "grpc", "--insecure", "--endpoint", "unix:backend.sock", "--state", "state.db"]
    with unix_relay(tmp_path, "backend.sock", server.port):
        result = send(None, fixtures / "runs.jsonl", *flags)
    assert (result.code, result.counts, result.report["accepted_earlier"]) == (0, (6, 0, 0), 4), result.err
    assert {span.resource["service.name"] for span in server.spans} == {"third"}
