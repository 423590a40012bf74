"""Records requests and picks their answers, whatever the transport."""

import threading
import time

from support import otlp
from support.loopback import HOST
from support.receiver.exchange import Answer
from support.receiver.grpc_server import GrpcServer
from support.receiver.http_server import HttpServer

PROTOCOLS = ("grpc", "http/protobuf", "http/json")

_CONTENT_TYPES = {"http/protobuf": "application/x-protobuf", "http/json": "application/json"}


class Receiver:
    """Listens from the moment it is made.

    `respond(request)` returns an Answer, or None for success; it runs on the request's own thread and may be
    replaced at any time. `certificates` turns TLS on, and `mutual` demands the client's certificate too.
    `max_message_size` is gRPC's own limit, by default the 4 MiB of most servers.
    """

    def __init__(self, protocol, respond=None, certificates=None, mutual=False, max_message_size=4 << 20):
        assert protocol in PROTOCOLS
        self.protocol, self.respond, self.certificates = protocol, respond, certificates
        self.port = 0
        self.requests = []
        self.errors = []  # malformed requests, and exceptions from `respond`
        self.max_in_flight = 0
        self._mutual, self._max_message_size = mutual, max_message_size
        self._in_flight = 0
        self._lock = threading.Lock()
        self._server = None
        self.start()

    @property
    def url(self):
        return f"{'https' if self.certificates else 'http'}://{HOST}:{self.port}"

    @property
    def flags(self):
        return ["--endpoint", self.url, "--protocol", self.protocol]

    @property
    def env(self):
        """The variables that a client needs to pass this receiver's TLS."""
        if not self.certificates:
            return {}
        env = {"OTEL_EXPORTER_OTLP_CERTIFICATE": str(self.certificates.ca)}
        if self._mutual:
            env["OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE"] = str(self.certificates.client_cert)
            env["OTEL_EXPORTER_OTLP_CLIENT_KEY"] = str(self.certificates.client_key)
        return env

    @property
    def spans(self):
        """The spans of the requests that were answered with success, repeats included."""
        return [span for request in list(self.requests) if request.accepted for span in request.spans]

    @property
    def logs(self):
        return [record for request in list(self.requests) if request.accepted for record in request.logs]

    @property
    def wire_bytes(self):
        """Bytes before inflating: HTTP bodies, or all that gRPC clients sent since the last start."""
        if self.protocol == "grpc":
            return self._server.bytes_received
        return sum(request.wire_size for request in self.requests)

    def start(self):
        """After stop(), listens on the same port again."""
        self._stopped = threading.Event()
        settings = (self.port, self._decide, self.certificates, self._mutual)
        is_grpc = self.protocol == "grpc"
        self._server = GrpcServer(*settings, self._max_message_size) if is_grpc else HttpServer(*settings)
        self.port = self._server.port

    def stop(self, grace=None):
        """Resets every connection. With `grace` seconds, gRPC first sends GOAWAY and lets calls finish."""
        if not self._stopped.is_set():
            self._server.close(grace)
            self._stopped.set()

    def restart(self, grace=None):
        self.stop(grace)
        self.start()

    def _decode(self, request):
        if self.protocol in _CONTENT_TYPES:
            assert request.headers.get("content-type") == _CONTENT_TYPES[self.protocol], request.headers
        message = otlp.request_of_json(request.body) if self.protocol == "http/json" else request.body
        if request.signal == "logs":
            request.logs = otlp.logs_of_request(message)
        else:
            request.spans = otlp.spans_of_request(message)

    def _decide(self, request):
        stopped = self._stopped
        with self._lock:
            self._in_flight += 1
            self.max_in_flight = max(self.max_in_flight, self._in_flight)
        request.time = time.monotonic()
        try:
            self._decode(request)
            with self._lock:
                request.index = len(self.requests)
                self.requests.append(request)
            answer = (self.respond and self.respond(request)) or Answer()
        except Exception as error:
            self.errors.append(error)
            answer = Answer(status=400, code=3, message="the test receiver failed on this request")
        if stopped.wait(answer.delay):
            answer = Answer(reset=True)
        is_success = answer.grpc_code == 0 if self.protocol == "grpc" else 200 <= answer.status < 300
        request.answer = answer
        request.accepted = is_success and not answer.reset and answer.garbage is None
        with self._lock:
            self._in_flight -= 1
        return answer
