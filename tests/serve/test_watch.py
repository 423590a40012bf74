"""--watch."""

import gzip
import json
import os
import random
import shutil

import pytest

from support import records
from support.bridge import arrived, lines
from support.loopback import wait_until
from support.receiver import Answer


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs" / "steps.jsonl"


def append(path, *titles):
    with path.open("a") as file:
        file.write(lines(*({"trace_id": "run", "kind": "code", "title": title} for title in titles)))


def names(backend, count):
    return sorted(span.name for span in arrived(backend, count))


def stop_when_delivered(bridge):
    wait_until(lambda: bridge.metric("spool_spans") == 0)
    bridge.kill()


def rename(log):
    log.rename(f"{log}.1")


def copy_and_truncate(log):
    shutil.copy(log, f"{log}.1")
    log.write_text("")


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate])
@pytest.mark.parametrize("watch_folder", [False, True])
def test_rotation_while_stopped_loses_and_repeats_nothing(serve, backend, log, rotate, watch_folder):
    append(log, "a")
    bridge = serve("--watch", log.parent if watch_folder else log)
    arrived(backend, 1)
    stop_when_delivered(bridge)
    append(log, "b")
    rotate(log)
    append(log, "c")
    bridge.start()
    arrived(backend, 3)
    stop_when_delivered(bridge)
    append(log, "d")
    bridge.start()
    wait_until(lambda: "d" in names(backend, 1))
    assert names(backend, 4) == ["a", "b", "c", "d"]


def test_two_rotations_while_stopped(serve, backend, log):
    def rotate(number):
        os.utime(log, (number, number))
        log.rename(f"{log}-{number}")

    append(log, "before our time")
    rotate(1)
    append(log, "a")
    bridge = serve("--watch", log)
    arrived(backend, 1)
    stop_when_delivered(bridge)
    rotate(2)
    append(log, "b")
    rotate(3)
    append(log, "c")
    bridge.start()
    assert names(backend, 3) == ["a", "b", "c"]


def test_a_file_that_appears_grows_and_is_removed(serve, backend, log):
    serve("--watch", log)
    append(log, "same")
    arrived(backend, 1)
    with log.open("a") as writer:
        log.unlink()
        writer.write(lines({"trace_id": "run", "title": "same"}))
    append(log, "new")
    assert names(backend, 3) == ["new", "same", "same"]
    assert len({span.span_id for span in backend.spans}) == 3


def test_files_written_in_pieces_are_waited_for(serve, backend, log, convert):
    rng, given = random.Random(1), list(records.step_lists(9))
    texts = {
        "lines.jsonl": "\ufeff" + lines(*given[:4]).replace("\n", "\r\n"),
        "array.json": json.dumps(given[4:8], indent=1),
        "trace.json": json.dumps(given[8], indent=2),
    }
    (log.parent / "notes.txt").write_text("not a trace\n")
    bridge = serve("--watch", log.parent)
    rests = {name: text.encode() for name, text in texts.items()}
    for turn in range(4):
        for name, rest in rests.items():
            size = len(rest) if turn == 3 else rng.randrange(len(rest) // 2)
            with (log.parent / name).open("ab") as file:
                file.write(rest[:size])
            rests[name] = rest[size:]
        append(log, "tick")
        wait_until(lambda turn=turn: names(backend, 1).count("tick") > turn)
    expected = sorted(span.span_id for span in convert(given))
    assert (
        sorted(span.span_id for span in arrived(backend, len(expected) + 4) if span.name != "tick")
        == expected
    )
    assert bridge.metric("records_unreadable_total") == 0


def test_a_broken_line_and_a_large_one_and_a_packed_file(serve, backend, log):
    large = {"trace_id": "run", "title": "large", "detail": "x" * (3 << 20)}
    log.write_text('{"trace_id": "run", "title": "cut\n' + lines(large))
    packed = gzip.compress(lines({"trace_id": "old", "title": "packed"}).encode())
    (log.parent / "old.jsonl.gz").write_bytes(packed)
    (log.parent / "steps.jsonl.2.gz").write_bytes(packed)
    bridge = serve("--watch", log.parent)
    assert names(backend, 2) == ["large", "packed"]
    assert "steps.jsonl:1: " in bridge.log
    assert "steps.jsonl.2.gz is passed over" in bridge.log


def test_a_full_spool_makes_the_file_wait(serve, backend, log):
    backend.respond = lambda request: Answer(status=503)
    append(log, "a")
    bridge = serve("--watch", log, "--spool-size", "1")
    wait_until(lambda: backend.requests)
    append(log, "b")
    wait_until(lambda: "waits" in bridge.log)
    backend.respond = None
    assert names(backend, 2) == ["a", "b"]


def test_reading_again_gives_the_same_ids(serve, backend, log, convert):
    append(log, "same")
    serve("--watch", log)
    arrived(backend, 1)
    append(log, "same")
    ids = {span.span_id for span in arrived(backend, 2)}
    assert ids == {span.span_id for span in convert(log) if span.parent_id}
    serve("--watch", log)
    assert {span.span_id for span in arrived(backend, 4)} == ids
