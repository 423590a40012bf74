"""Runs the program under test, apart from the developer's own settings."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import ROOT

PROGRAM = Path(os.environ.get("SPANBRIDGE") or ROOT / "build" / "spanbridge").resolve()

_OUTSIDE_SETTING = re.compile(r"OTEL_.*|TRACEPARENT|TRACESTATE|BAGGAGE|.*_proxy", re.IGNORECASE)
_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|:\d+:\d+: runtime error: ")


@functools.cache
def speaks_grpc():
    return b"libgrpc.so" in PROGRAM.read_bytes()


def require_grpc():
    if not speaks_grpc():
        pytest.skip("this build has no gRPC")


def clean_environment():
    return {name: value for name, value in os.environ.items() if not _OUTSIDE_SETTING.fullmatch(name)}


def _refuse_sanitizer_report(stderr):
    text = stderr.decode(errors="replace") if isinstance(stderr, bytes) else stderr or ""
    assert not _SANITIZER_REPORT.search(text), text


@dataclass
class Result:
    code: int
    stdout: bytes
    err: str

    @property
    def out(self):
        return self.stdout.decode()


class _Process(subprocess.Popen):
    def communicate(self, *args, **options):
        stdout, stderr = super().communicate(*args, **options)
        _refuse_sanitizer_report(stderr)
        return stdout, stderr

    def end(self):
        self.kill()
        self.wait()
        unread = b""
        if self.stderr and not self.stderr.closed:
            # A child of the program may still hold the pipe open.
            os.set_blocking(self.stderr.fileno(), False)
            unread = getattr(self.stderr, "buffer", self.stderr).read()
        for pipe in (self.stdin, self.stdout, self.stderr):
            if pipe:
                try:
                    pipe.close()
                except BrokenPipeError:
                    continue
        return unread


class Program:
    """The program, with `folder` as its working directory and the home of its state."""

    path = PROGRAM

    def __init__(self, folder):
        self.folder = folder
        self.state_home = folder / ".state"
        self._processes = []

    def environment(self, changes=None):
        """The program's environment. A change to None removes that variable."""
        merged = clean_environment() | {"XDG_STATE_HOME": self.state_home} | (changes or {})
        return {name: str(value) for name, value in merged.items() if value is not None}

    def __call__(self, *args, stdin=None, env=None, timeout=60):
        """Runs to the end. `stdin` is text or bytes."""
        process = self.start(*args, env=env, stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE)
        stdout, stderr = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout)
        return Result(process.returncode, stdout, stderr.decode(errors="replace"))

    def start(self, *args, env=None, **popen_options):
        """Returns a Popen with three byte pipes, unless `popen_options` say otherwise."""
        defaults = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"cwd": self.folder}
        command = [self.path, *(arg if isinstance(arg, bytes) else str(arg) for arg in args)]
        process = _Process(command, env=self.environment(env), **(defaults | popen_options))
        self._processes.append(process)
        return process

    def close(self):
        for unread in [process.end() for process in self._processes]:
            _refuse_sanitizer_report(unread)
