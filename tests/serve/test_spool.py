"""Acknowledged means safe."""

import copy
import itertools
import os
import random
import resource
import shlex
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPException
from pathlib import Path

import grpc
import pytest

from support import otlp, records
from support.bridge import CHAT, Bridge, arrived, otlp_request, trace_id
from support.loopback import wait_until
from support.receiver import Answer
from support.schema import RetryInfo, RpcStatus


def bulky(number):
    """A span that does not compress."""
    noise = random.Random(number)
    return {
        "trace": number,
        "id": 1,
        "attributes": CHAT | {f"k{n}": noise.randbytes(60).hex() for n in range(100)},
    }


def fill(bridge):
    """Gives the traces that were acknowledged, and the refusal."""
    for number in range(1, 2000):
        if (reply := bridge.export(bulky(number))).status != 200:
            return {trace_id(n) for n in range(1, number)}, reply
    raise AssertionError("nothing was refused")


def traces_at(backend):
    return {span.trace_id for span in backend.spans}


def test_fifty_kills_and_an_outage_lose_nothing(serve, backend):
    bridge, numbers, acknowledged, over = serve(), itertools.count(1), set(), threading.Event()

    def load():
        while not over.wait(0.005):
            number = next(numbers)
            with suppress(OSError, HTTPException):
                if (
                    bridge.export(*({"trace": number, "id": n, "attributes": CHAT} for n in (1, 2, 3))).status
                    == 200
                ):
                    acknowledged.update((trace_id(number), f"{n:016x}") for n in (1, 2, 3))

    # The same port throughout, so that the load never aims at one that is not the bridge's.
    same_port, rng = ["--listen-http", bridge.ports["HTTP"]], random.Random(1)
    senders = [threading.Thread(target=load) for _ in range(2)]
    for sender in senders:
        sender.start()
    try:
        for kill in range(50):
            count = len(acknowledged)
            wait_until(lambda before=count: len(acknowledged) > before)
            time.sleep(rng.random() * 0.02)
            bridge.kill()
            if kill in (15, 35):
                backend.stop() if kill == 15 else backend.start()
            bridge.start(*same_port)
    finally:
        over.set()
        for sender in senders:
            sender.join()
    wait_until(lambda: bridge.metric("spool_spans") == 0)
    assert acknowledged <= {(span.trace_id, span.span_id) for span in backend.spans}


@pytest.mark.parametrize("status", [503, 401])
def test_an_outage_or_expired_credential_outlasts_retry_for(serve, backend, status):
    backend.respond = lambda request: Answer(status=status)
    bridge = serve("--retry-for", "50ms")
    bridge.export(bulky(1))
    wait_until(lambda: len(backend.requests) >= 3)
    assert bridge.metric("spool_spans") == 1
    backend.respond = None
    assert len(arrived(backend, 1)) == 1
    wait_until(lambda: bridge.metric("spool_spans") == bridge.metric("spool_bytes") == 0)


def test_a_full_spool_refuses_drains_and_recovers(serve, backend):
    backend.respond = lambda request: Answer(status=503)
    bridge = serve("--spool-size", "64KiB", with_grpc=True)
    acknowledged, reply = fill(bridge)
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert bridge.ask("GET", "/readyz").status == 503
    with pytest.raises(grpc.RpcError) as refusal:
        bridge.call(otlp_request(bulky(5000)))
    status = RpcStatus.FromString(dict(refusal.value.trailing_metadata())["grpc-status-details-bin"])
    assert refusal.value.code().name == "UNAVAILABLE"
    assert RetryInfo.FromString(status.details[0].value).retry_delay.seconds == 1
    backend.respond = None
    wait_until(lambda: traces_at(backend) == acknowledged)
    wait_until(lambda: bridge.ask("GET", "/readyz").status == 200)
    assert bridge.export(bulky(5000)).status == 200


def test_what_was_refused_is_the_same_when_it_comes_again(serve, backend):
    usage = {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": "7"}

    def agent(number):
        return {"trace": number, "id": 1, "name": "agent", "attributes": usage}

    backend.respond = lambda request: Answer(status=503)
    bridge = serve("--spool-size", "1KiB")
    assert [bridge.export(span).status for span in (bulky(1), agent(2), agent(2))] == [200, 503, 503]
    backend.respond = None
    for number in (2, 3):
        wait_until(lambda: bridge.metric("spool_spans") == 0)
        assert bridge.export(agent(number)).status == 200
    _, repeated, fresh = arrived(backend, 3)
    assert "gen_ai.usage.input_tokens" in fresh.attributes
    assert repeated.attributes == fresh.attributes


@pytest.fixture
def on_small_disk(spanbridge, backend, tmp_path):
    """A bridge whose spool is a 4 MiB file system that only it has mounted, and a path into that."""
    disk, launcher = tmp_path / "disk", copy.copy(spanbridge)
    disk.mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', str(disk)]
    if subprocess.run([*mount, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system lets no user mount a file system")
    launcher.path = tmp_path / "launch"
    launcher.path.write_text(f'#!/bin/sh\nexec {shlex.join([*mount, str(spanbridge.path)])} "$@"\n')
    launcher.path.chmod(0o700)
    bridge = Bridge(launcher, "small", *backend.flags, "--spool", disk)
    yield bridge, Path(f"/proc/{bridge.process.pid}/root{disk}")
    bridge.stop()


def test_a_disk_that_others_fill_refuses_until_there_is_room(on_small_disk, backend):
    bridge, disk = on_small_disk
    (disk / "other").write_bytes(bytes(3300 << 10))
    reply = bridge.export(bulky(1))
    assert (reply.status, b"disk is full" in reply.body) == (503, True)
    assert bridge.ask("GET", "/readyz").status == 503
    (disk / "other").unlink()
    wait_until(lambda: bridge.ask("GET", "/readyz").status == 200)
    assert bridge.export(bulky(2)).status == 200
    wait_until(lambda: traces_at(backend) == {trace_id(2)})


def test_an_outage_that_fills_the_disk_loses_nothing(on_small_disk, backend):
    bridge, _ = on_small_disk
    backend.respond = lambda request: Answer(status=503)
    acknowledged, reply = fill(bridge)
    assert (reply.status, b"the spool's disk is full" in reply.body) == (503, True)
    backend.respond = None
    wait_until(lambda: bridge.metric("spool_spans") == 0 and bridge.ask("GET", "/readyz").status == 200)
    assert traces_at(backend) == acknowledged
    assert bridge.export(bulky(5000)).status == 200


def test_draining_goes_on_while_nothing_can_be_written(serve, backend):
    backend.respond = lambda request: Answer(status=503)
    bridge = serve()
    for number in range(1, 11):
        assert bridge.export(bulky(number)).status == 200
    # No file may be written past this offset, which is how a full disk looks to SQLite.
    limits = resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    assert bridge.export(bulky(11)).status == 503
    backend.respond = None
    assert len(arrived(backend, 10)) == 10
    wait_until(lambda: bridge.metric("spool_errors_total"))
    resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE, limits)
    wait_until(lambda: bridge.metric("spool_spans") == 0 and bridge.ask("GET", "/readyz").status == 200)
    assert bridge.export(bulky(11)).status == 200
    assert sorted(span.trace_id for span in arrived(backend, 11)) == [trace_id(n) for n in range(1, 12)]


def test_a_refused_span_is_set_aside_and_the_rest_go(serve, backend, tmp_path):
    backend.respond = lambda request: (
        Answer(status=400) if any(span.name == "bad" for span in request.spans) else None
    )
    bridge = serve("--rejects", "rejects.jsonl")
    bridge.export(*({"trace": n, "id": 1, "name": "bad" if n == 3 else "good"} for n in range(1, 9)))
    wait_until(lambda: bridge.metric("spool_spans") == 0)
    assert (len(backend.spans), bridge.metric("spans_rejected_total")) == (7, 1)
    assert [span.name for span in otlp.spans_of_json((tmp_path / "rejects.jsonl").read_text())] == ["bad"]


def test_what_an_http_500_refuses_can_be_sent_later(serve, backend, spanbridge):
    backend.respond = lambda request: Answer(status=500)
    bridge = serve("--watch", ".")
    bridge.export(bulky(1))
    wait_until(lambda: bridge.metric("spans_rejected_total") == 1)
    backend.respond = None
    assert spanbridge("send", bridge.spool / "rejected.jsonl", *backend.flags).code == 0
    assert traces_at(backend) == {trace_id(1)}
    assert bridge.metric("spans_read_total") == 1


def test_a_failure_to_set_spans_aside_is_told_and_does_not_last(serve, backend, tmp_path):
    rejects, earlier = tmp_path / "rejects.jsonl", "\n" * (1 << 20)
    rejects.write_text(earlier)
    backend.respond = lambda request: Answer(status=500)
    bridge = serve("--rejects", rejects)
    limits = resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE, (len(earlier) + 100, limits[1]))
    bridge.export(bulky(1))
    wait_until(lambda: "refused spans are lost" in bridge.log)
    resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE, limits)
    bridge.export(bulky(2))
    wait_until(lambda: "refused spans are set aside" in bridge.log)
    assert [span.trace_id for span in otlp.spans_of_json(rejects.read_text().strip())] == [trace_id(2)]


def test_a_marker_is_never_in_the_spool(serve, backend):
    backend.stop()
    bridge = serve("--sample", "0.5", "--drop", "site.level")
    bridge.export(
        {
            "trace": 1,
            "id": 1,
            "error": True,
            "attributes": CHAT | {"gen_ai.prompt": "MARKER", "tier": "queued"},
        },
        {"trace": 2, "id": 1, "attributes": CHAT | {"gen_ai.prompt": "MARKER", "tier": "unsampled"}},
        {
            "trace": 3,
            "id": 2,
            "parent": 1,
            "error": True,
            "attributes": {"question": "MARKER", "tier": "guarded"},
        },
    )
    bridge.post(
        records.step_list([records.model_step(detail="MARKER")]),
        {
            "trace_id": "MARKER@example.com",
            "example": "for MARKER@example.com",
            "commit": "open-run",
            "kind": "code",
        },
        {"trace_id": "b", "level": "MARKER", "kind": "tool", "name": "find", "arguments": {"q": "MARKER"}},
        {"trace_id": "b", "name": "thumbs", "label": "down", "comment": "MARKER"},
    )
    bridge.kill()
    assert {path.stat().st_mode & 0o777 for path in bridge.spool.iterdir()} == {0o600}
    stored = bridge.spooled_bytes()
    assert not [word for word in (b"queued", b"unsampled", b"guarded", b"open-run") if word not in stored]
    assert b"MARKER" not in stored


def test_a_later_version_is_left_alone(serve, spanbridge, backend):
    bridge = serve()
    bridge.stop()
    with closing(sqlite3.connect(bridge.spool / "spool.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        db.execute("PRAGMA user_version = 2")
    result = spanbridge(
        "serve", "--listen-http", 0, "--listen-grpc", "off", *backend.flags, "--spool", bridge.spool
    )
    assert result.code == 2
    assert "version 2" in result.err


def test_a_damaged_row_does_not_block_the_rest(serve, backend):
    backend.stop()
    bridge = serve()
    for number in (1, 2):
        bridge.export(bulky(number))
    bridge.stop()
    assert "2 left in the spool" in bridge.log
    with closing(sqlite3.connect(bridge.spool / "spool.db")) as db, db:
        db.execute("UPDATE queue SET body = ? WHERE id = 1", [os.urandom(50)])
    backend.start()
    bridge.start()
    assert arrived(backend, 1)[0].trace_id == trace_id(2)
    assert bridge.metric("spool_items_damaged_total") == 1
