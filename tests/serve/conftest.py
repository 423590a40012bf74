import pytest

from support.bridge import Bridge


@pytest.fixture
def backend(receiver):
    return receiver()


@pytest.fixture
def serve(spanbridge, backend):
    """serve(*flags, with_grpc=, env=) starts a Bridge to `backend`, which must later exit cleanly."""
    started = []

    def start(*flags, **options):
        target = [] if "--print" in flags else [*backend.flags, "--drain-for", "100ms"]
        started.append(Bridge(spanbridge, f"bridge-{len(started)}", *target, *flags, **options))
        return started[-1]

    yield start
    for bridge in started:
        bridge.stop()
