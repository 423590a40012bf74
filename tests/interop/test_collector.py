"""The Collector's receiver accepts what we send, and otel-tui then lists it."""

from contextlib import closing

import pytest

from support import ROOT
from support.collector import Collector
from support.loopback import wait_until
from support.receiver import PROTOCOLS

pytestmark = pytest.mark.interop


@pytest.fixture
def collector():
    with closing(Collector()) as running:
        yield running


@pytest.fixture(params=["examples", "samples"])
def inputs(request):
    if request.param == "examples":
        return sorted((ROOT / "examples").glob("*.json"))
    samples = request.getfixturevalue("shared") / "samples"
    return [samples / "step-list" / "rag.json", samples / "span-tree" / "support-reply.json"]


@pytest.mark.parametrize(
    "flags", [[], ["--capture-content", "--compression", "gzip"]], ids=["plain", "content"]
)
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_collector_lists_the_traces_that_were_sent(spanbridge, convert, inputs, collector, protocol, flags):
    assert inputs
    roots = [span for span in convert(inputs) if not span.parent_id]
    assert roots

    result = spanbridge("send", *inputs, *collector.flags(protocol), *flags)
    assert result.code == 0, result.err

    def lists_every_root():
        rows = collector.screen().splitlines()
        return all(
            any(root.resource["service.name"] in row and root.name in row for row in rows) for root in roots
        )

    wait_until(lists_every_root)
