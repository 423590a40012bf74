"""OTLP over grpcio, behind a TCP relay: grpcio alone cannot reset a connection or answer garbage."""

import contextlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from support.loopback import HOST
from support.receiver.connections import Listener, abort
from support.receiver.exchange import Request

_SIGNALS = {
    "/opentelemetry.proto.collector.trace.v1.TraceService/Export": "traces",
    "/opentelemetry.proto.collector.logs.v1.LogsService/Export": "logs",
}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def _credentials(certificates, mutual):
    identity = (certificates.server_key.read_bytes(), certificates.server_cert.read_bytes())
    return grpc.ssl_server_credentials([identity], certificates.ca.read_bytes() if mutual else None, mutual)


def _shut(connection, direction):
    with contextlib.suppress(OSError):
        connection.shutdown(direction)


class _Relayed:
    """One client connection, and its twin to grpcio."""

    def __init__(self, client, client_port, upstream):
        self.client, self.client_port, self.upstream = client, client_port, upstream
        self.bytes_received = 0
        self._is_cut = False

    def run(self):
        answers = threading.Thread(target=self._copy_answers, daemon=True)
        answers.start()
        with contextlib.suppress(OSError):
            while data := self.client.recv(1 << 16):
                self.bytes_received += len(data)
                self.upstream.sendall(data)
        _shut(self.upstream, socket.SHUT_RDWR)
        answers.join()

    def _copy_answers(self):
        with contextlib.suppress(OSError):
            while (data := self.upstream.recv(1 << 16)) and not self._is_cut:
                self.client.sendall(data)
        _shut(self.client, socket.SHUT_RD)

    def cut(self, garbage):
        self._is_cut = True
        if garbage is None:
            abort(self.client)
            return
        with contextlib.suppress(OSError):
            self.client.sendall(garbage)
        _shut(self.client, socket.SHUT_RDWR)


class GrpcServer(grpc.GenericRpcHandler):
    def __init__(self, port, decide, certificates, mutual, max_message_size):
        self._decide = decide
        self._relayed = {}  # by the port that grpcio sees
        options = [("grpc.max_receive_message_length", max_message_size), ("grpc.so_reuseport", 0)]
        self._server = grpc.server(ThreadPoolExecutor(128), handlers=[self], options=options)
        if certificates:
            self._inner_port = self._server.add_secure_port(f"{HOST}:0", _credentials(certificates, mutual))
        else:
            self._inner_port = self._server.add_insecure_port(f"{HOST}:0")
        self._server.start()
        self._listener = Listener(port, self._relay)
        self.port = self._listener.port

    @property
    def bytes_received(self):
        return sum(relayed.bytes_received for relayed in list(self._relayed.values()))

    def _relay(self, client, address):
        with socket.create_connection((HOST, self._inner_port)) as upstream:
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            relayed = self._relayed[upstream.getsockname()[1]] = _Relayed(client, address[1], upstream)
            relayed.run()

    def service(self, call):
        if call.method not in _SIGNALS:
            return None
        return grpc.unary_unary_rpc_method_handler(
            lambda body, context: self._export(call.method, body, context)
        )

    def _export(self, method, body, context):
        relayed = self._relayed[int(context.peer().rpartition(":")[2])]
        headers = dict(context.invocation_metadata())
        request = Request(_SIGNALS[method], method, headers, body, None, relayed.client_port)
        answer = self._decide(request)
        if answer.reset or answer.garbage is not None:
            relayed.cut(answer.garbage)
            return b""
        trailers = {name.lower(): value for name, value in answer.headers.items()}
        if answer.retry_info is not None:
            trailers["grpc-status-details-bin"] = answer.rpc_status().SerializeToString()
        context.set_trailing_metadata(tuple(trailers.items()))
        if answer.grpc_code:
            context.abort(_CODES[answer.grpc_code], answer.message)
        return answer.response(request.signal).SerializeToString() if answer.body is None else answer.body

    def close(self, grace):
        if grace is not None:
            self._server.stop(grace).wait()
        self._listener.close()
        self._server.stop(None).wait()
