"""OTLP over HTTP/1.1 with keep-alive."""

import gzip
import json
import ssl
from http.server import BaseHTTPRequestHandler

from google.protobuf import json_format

from support.receiver.connections import Listener, abort
from support.receiver.exchange import Request


def _tls_context(certificates, mutual):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates.server_cert, certificates.server_key)
    if mutual:
        context.load_verify_locations(certificates.ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def _json_status(answer):
    status = {"code": answer.grpc_code, "message": answer.message}
    if answer.retry_info is not None:
        kind = "type.googleapis.com/google.rpc.RetryInfo"
        status["details"] = [{"@type": kind, "retryDelay": f"{answer.retry_info:.9f}s"}]
    return json.dumps(status).encode()


def _body_of(answer, signal, as_json):
    if answer.body is not None:
        return answer.body
    if answer.status in (204, 304):
        return b""
    if answer.status >= 300:
        return _json_status(answer) if as_json else answer.rpc_status().SerializeToString()
    response = answer.response(signal)
    return json_format.MessageToJson(response).encode() if as_json else response.SerializeToString()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def _read(self, size):
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionError("the client left during its upload")
        return data

    def _read_body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self._read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self._read(size + 2)[:-2])
        self._read(2)
        return b"".join(chunks)

    def do_POST(self):
        sent = self._read_body()
        names = {name.lower() for name in self.headers}
        request = Request(
            signal="logs" if self.path.partition("?")[0].endswith("/logs") else "traces",
            path=self.path,
            headers={name: ", ".join(self.headers.get_all(name)) for name in names},
            body=gzip.decompress(sent) if self.headers.get("content-encoding") == "gzip" else sent,
            wire_size=len(sent),
            peer_port=self.client_address[1],
        )
        answer = self.server.decide(request)
        if answer.reset:
            abort(self.connection)
            self.close_connection = True
        elif answer.garbage is not None:
            self.wfile.write(answer.garbage)
            self.close_connection = True
        else:
            self._write(answer, request)

    def _write(self, answer, request):
        content_type = request.headers.get("content-type", "application/x-protobuf")
        body = _body_of(answer, request.signal, content_type.startswith("application/json"))
        headers = {"content-type": content_type, "content-length": len(body)}
        if answer.retry_after is not None:
            headers["retry-after"] = answer.retry_after
        self.send_response(answer.status)
        for name, value in (
            headers | {name.lower(): value for name, value in answer.headers.items()}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


class HttpServer:
    def __init__(self, port, decide, certificates, mutual):
        self.decide = decide
        tls = _tls_context(certificates, mutual) if certificates else None
        self._listener = Listener(port, lambda connection, address: _Handler(connection, address, self), tls)
        self.port = self._listener.port

    def close(self, grace):
        self._listener.close()
