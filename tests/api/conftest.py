"""The C API, driven call by call through tests/api/driver.c."""

import subprocess
from collections import namedtuple
from urllib.parse import quote

import pytest

from support.program import Program

Counts = namedtuple(
    "Counts", "recorded accepted rejected sampled_out dropped pending submissions_dropped records_unreadable"
)
KINDS = ["code", "model", "tool", "retrieval", "agent", "workflow", "embeddings"]
STATUSES = ["ok", "memory", "config", "input", "format", "limit", "io", "timeout", "stopped"]
PATIENCE_MS = 30_000


@pytest.fixture
def beside(tmp_path):
    """beside(name) is like the spanbridge fixture, for a test program that was built with it."""
    programs = []

    def find(name):
        programs.append(Program(tmp_path))
        programs[-1].path = Program.path.with_name(name)
        if not programs[-1].path.is_file():
            pytest.skip(f"{name} is built only with -DSPB_BUILD_TESTS=ON")
        return programs[-1]

    yield find
    for program in programs:
        program.close()


class Driver:
    def __init__(self, program, env, log_path):
        self._log_path = log_path
        with open(log_path, "wb") as log:
            self._process = program.start(env=env, stderr=log)

    def __call__(self, *fields):
        words = [
            "*" if each is None else quote(each if isinstance(each, bytes) else str(each)) for each in fields
        ]
        self._process.stdin.write(" ".join(words).encode() + b"\n")
        self._process.stdin.flush()
        answer = self._process.stdout.readline()
        assert answer, self.log
        return answer.decode().rstrip("\n")

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def counts(self):
        return Counts(*map(int, self("counts").split()))

    def open(self):
        status, _, message = self("open").partition(" ")
        return STATUSES[int(status)], message

    def start(self, kind="code", name="work", parent=0):
        return self("start", parent, KINDS.index(kind), name)

    def step(self, *calls, **options):
        """Records a whole step. Each call is a tuple that lacks only the step's number."""
        step = self.start(**options)
        for name, *arguments in calls:
            self(name, step, *arguments)
        self("end", step)

    def submit(self, text):
        return STATUSES[int(self("submit", text))]

    def flush(self, milliseconds=PATIENCE_MS):
        return STATUSES[int(self("flush", milliseconds))]

    def close(self, milliseconds=PATIENCE_MS):
        return STATUSES[int(self("close", milliseconds))]

    def finish(self):
        self._process.stdin.close()
        try:
            code = self._process.wait(60)
        except subprocess.TimeoutExpired:
            code = "still running"
        assert code == 0 and "Sanitizer" not in self.log, self.log


@pytest.fixture
def api(beside, tmp_path):
    """api(backend, *config_calls, env=, opened=) starts a driver whose variables name the backend."""
    drivers = []

    def start(backend, *settings, env=None, opened=True):
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": backend.url,
            "OTEL_EXPORTER_OTLP_PROTOCOL": backend.protocol,
        }
        driver = Driver(beside("api_driver"), variables | (env or {}), tmp_path / f"log-{len(drivers)}")
        drivers.append(driver)
        for setting in settings:
            driver(*setting)
        if opened:
            assert driver.open() == ("ok", "")
        return driver

    yield start
    for driver in drivers:
        driver.finish()
