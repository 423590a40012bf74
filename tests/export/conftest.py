"""Fixtures for the tests of `send`."""

import itertools
import json
from types import SimpleNamespace

import pytest

from support import records


@pytest.fixture
def archive(tmp_path):
    """archive(traces) writes that many step lists of three spans each, and returns the path."""

    def write(traces=1, name="archive.jsonl", first=0, **header):
        made = [records.step_list(commit=f"{n:07x}", **header) for n in range(first, first + traces)]
        return records.write(tmp_path / name, made)

    return write


@pytest.fixture
def send(spanbridge, tmp_path):
    """send(receiver, *args) runs `send` and checks that its accounting adds up. The receiver may be None.

    The result has `code`, `err`, `report`, and `counts`: accepted, rejected and undelivered spans.
    """
    numbers = itertools.count()

    def run(server, *args, env=None, stdin=None):
        path = tmp_path / f"report-{next(numbers)}.json"
        flags, trust = (server.flags, server.env) if server else ([], {})
        result = spanbridge("send", *flags, *args, "--report", path, env=trust | (env or {}), stdin=stdin)
        if result.code == 2:
            return SimpleNamespace(code=2, err=result.err)
        report = json.loads(path.read_text())
        counts = tuple(report[fate] for fate in ("accepted", "rejected", "undelivered"))
        assert min(counts) >= 0 and report["read"] == sum(counts) + report["sampled_out"]
        return SimpleNamespace(code=result.code, err=result.err, report=report, counts=counts)

    return run
