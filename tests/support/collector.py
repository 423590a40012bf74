"""The OpenTelemetry Collector's own OTLP receiver, as embedded in otel-tui."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile

from support.conda import conda_env
from support.loopback import HOST, free_ports, is_listening, wait_until
from support.program import clean_environment


class Collector:
    """otel-tui needs a terminal, so it runs in a tmux server of its own."""

    def __init__(self):
        program = conda_env("otel-tui") / "bin" / "otel-tui"
        # Not tmp_path: a socket's path must be short.
        self._folder = tempfile.mkdtemp()
        self._grpc_port, self._http_port = ports = free_ports(2)
        options = (
            f"--host {HOST} --grpc {self._grpc_port} --http {self._http_port} --disable-internal-metrics"
        )
        session = ["new-session", "-d", "-x", "300", "-y", "80", "-P", "-F", "#{pane_pid}"]
        self._pid = int(self._tmux(*session, program, *options.split()))
        try:
            wait_until(lambda: all(map(is_listening, ports)))
        except AssertionError:
            self.close()
            raise

    def _tmux(self, *args):
        command = ["tmux", "-u", "-S", f"{self._folder}/socket", "-f", "/dev/null", *args]
        env = clean_environment() | {"HOME": self._folder, "AUTH_TOKEN": ""}
        return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    def flags(self, protocol):
        port = self._grpc_port if protocol == "grpc" else self._http_port
        return ["--endpoint", f"http://{HOST}:{port}", "--protocol", protocol]

    def screen(self):
        return self._tmux("capture-pane", "-p")

    def close(self):
        # otel-tui outlives the hang-up that tmux sends. Once it is gone, tmux ends by itself.
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
        shutil.rmtree(self._folder)
