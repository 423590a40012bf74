"""A backend that misbehaves in every way, and a sender that is killed fifty times."""

import random
import threading
import time
from collections import Counter

import pytest

from support import records
from support.loopback import wait_until
from support.receiver import Answer

KILLS, CONCURRENCY, BATCH_SPANS = 50, 4, 8
FAULTS = {
    "throttle": Answer(status=429, code=8, retry_info=0.01),
    "unavailable": Answer(status=503, code=14),
    "stall": Answer(delay=60, reset=True),
    "reset": Answer(reset=True),
    "garbage": Answer(garbage=b"\x00\x00\xff\x63 not an answer\r\n\r\n"),
    "partial": Answer(rejected=1, message="over quota"),
}


class Backend:
    """Draws its answers from a seed. It stores even what it fails to answer: the worst case for repeats."""

    def __init__(self, seed):
        self._random, self._lock = random.Random(seed), threading.Lock()
        self.faults, self.stored = Counter(), Counter()
        self.rejected = Counter()
        self.healthy = False
        self.stall_from = 0  # A request's index. It keeps a sender from finishing before its kill.

    def __call__(self, request):
        ids = [span.span_id for span in request.spans]
        with self._lock:
            fault = (
                self._random.choice(list(FAULTS))
                if self._random.random() < 0.2 and not self.healthy
                else None
            )
            if request.index >= self.stall_from and not self.healthy:
                fault = "stall"
            self.faults[fault] += 1
            if fault not in ("throttle", "unavailable"):
                self.stored.update(ids)
            self.rejected.update(ids[:1] if fault == "partial" else [])
            return FAULTS.get(fault) or Answer(delay=self._random.random() / 200)


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_no_span_is_lost(spanbridge, send, convert, receiver, tmp_path, protocol):
    rng, backend = random.Random(protocol), Backend(protocol)
    server, path = (
        receiver(protocol, backend),
        records.write(tmp_path / "runs.jsonl", records.step_lists(700)),
    )
    flags = [path, "--batch-spans", BATCH_SPANS, "--concurrency", CONCURRENCY, "--retry-for", "1m"]
    for kills in range(KILLS):
        backend.stall_from = len(server.requests) + 8
        process = spanbridge.start("send", *server.flags, *flags, "--timeout", "300ms")
        if rng.random() < 0.15:
            time.sleep(rng.random() / 25)  # Around the start, when the state is opened and folded.
        else:
            goal = len(server.requests) + rng.randint(1, 5)
            wait_until(lambda goal=goal: len(server.requests) >= goal)
        if kills % 10 == 5:
            server.restart(grace=0.05 if kills % 20 == 5 else None)  # With grace, gRPC sends GOAWAY.
        assert process.poll() is None, process.communicate()
        process.kill()
        process.communicate()
    assert set(backend.faults) == {None, *FAULTS}
    backend.healthy = True
    result = send(server, *flags)

    expected = {span.span_id for span in convert(path)}
    assert set(backend.stored) == expected
    accepted, rejected, undelivered = result.counts
    assert (accepted + rejected, undelivered) == (len(expected), 0)

    repeats = backend.stored.total() - len(expected)
    # A broken gRPC connection takes all its requests with it.
    breaks = KILLS + sum(backend.faults[fault] for fault in ("stall", "reset", "garbage"))
    assert 0 < repeats <= result.report["possible_repeats"] <= breaks * CONCURRENCY * BATCH_SPANS
    # A rejection whose answer was lost is unknown to the sender, which then sent that span again.
    final = sum(backend.stored[span] == 1 for span in backend.rejected)
    assert final <= rejected <= backend.rejected.total()


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_one_run_matches_the_backends_count_exactly(send, receiver, archive, protocol):
    script = iter(FAULTS.values())
    server = receiver(protocol, lambda request: next(script, None) if request.index % 2 else None)
    result = send(server, archive(8), "--batch-spans", 3, "--concurrency", 1, "--timeout", "500ms")
    assert result.counts == (23, 1, 0)
    assert len({span.span_id for span in server.spans}) == 24
    assert result.report["requests"] >= len(server.requests) >= 13
