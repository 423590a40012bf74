"""Starts the discarding backend and reads its counts."""

import subprocess
from pathlib import Path


def make_certificate(folder: Path) -> tuple[Path, Path]:
    certificate, key = folder / "sink.pem", folder / "sink.key"
    if not certificate.exists():
        request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        subject = ["-subj", "/CN=sink", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-out", str(certificate), "-keyout", str(key)]
        subprocess.run([*request.split(), *subject, *files], check=True, capture_output=True)
    return certificate, key


class Sink:
    def __init__(self, program: Path, scratch: Path, delay_ms: int, tls: bool) -> None:
        identity = make_certificate(scratch) if tls else ()
        self._process = subprocess.Popen(
            [program, str(delay_ms), *identity], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._read_numbers()[0]}"
        self.client_env = {"OTEL_EXPORTER_OTLP_CERTIFICATE": str(identity[0])} if identity else {}

    def _read_numbers(self) -> list[int]:
        assert self._process.stdout
        return [int(word) for word in self._process.stdout.readline().split()]

    def take_span_count(self) -> int:
        """The spans that arrived since the last call."""
        assert self._process.stdin
        self._process.stdin.write(b"\n")
        spans, requests, malformed = self._read_numbers()
        if malformed:
            raise SystemExit(f"{malformed} of {requests} requests were malformed")
        return spans

    def close(self) -> None:
        self._process.communicate()
