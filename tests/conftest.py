"""Fixtures for every test. The program under test is $SPANBRIDGE, by default build/spanbridge."""

import itertools
import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import ROOT, otlp, records  # noqa: E402
from support.certificates import Certificates  # noqa: E402
from support.program import Program, require_grpc  # noqa: E402
from support.receiver import Receiver  # noqa: E402


def pytest_runtest_setup(item):
    if item.get_closest_marker("interop") and not shutil.which("micromamba"):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("this test needs micromamba, to install a program from conda-forge")


@pytest.fixture
def spanbridge(tmp_path):
    """spanbridge(*args, stdin=, env=, timeout=) runs the program; .start(*args) leaves it running."""
    if not Program.path.is_file():
        pytest.fail(f"{Program.path} is missing: build it, or set SPANBRIDGE", pytrace=False)
    program = Program(tmp_path)
    yield program
    program.close()


@pytest.fixture
def convert(spanbridge, tmp_path):
    """convert(source, *flags, env=) returns the spans of a conversion that must succeed.

    The source is a record, a list of records, a file's text or bytes, a Path, or a list of Paths.
    """
    numbers = itertools.count(1)

    def paths_of(source):
        if isinstance(source, Path):
            return [source]
        if isinstance(source, list) and source and isinstance(source[0], Path):
            return source
        path = tmp_path / f"converted-{next(numbers)}.json"
        if isinstance(source, str | bytes):
            path.write_bytes(source.encode() if isinstance(source, str) else source)
        else:
            records.write(path, source)
        return [path]

    def run(source, *flags, env=None):
        result = spanbridge("convert", *paths_of(source), *flags, env=env)
        assert result.code == 0, result.err
        return otlp.spans_of_json(result.out)

    return run


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def receiver(request):
    """receiver(protocol, respond=, tls=, mtls=) starts a Receiver. A malformed request fails the test."""
    started = []

    def start(protocol="http/protobuf", respond=None, tls=False, mtls=False, **options):
        if protocol == "grpc":
            require_grpc()
        certificates = request.getfixturevalue("certificates") if tls or mtls else None
        started.append(Receiver(protocol, respond, certificates, mtls, **options))
        return started[-1]

    yield start
    for each in started:
        each.stop()
    for each in started:
        if each.errors:
            raise each.errors[0]


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party samples and references, which is kept beside the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "samples").is_dir():
        pytest.skip("../shared is absent")
    return folder
