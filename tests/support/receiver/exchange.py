"""One request as the receiver saw it, and the answer that a test gives to it."""

from dataclasses import dataclass, field

import grpc

from support.schema import LogsResponse, RetryInfo, RpcStatus, TraceResponse


@dataclass
class Answer:
    """The default is full success. Each transport ignores the other's fields."""

    status: int = 200  # HTTP
    code: int | grpc.StatusCode = 0  # gRPC
    message: str = ""  # of the error, or of the partial success
    rejected: int = 0  # makes it a partial success
    headers: dict = field(default_factory=dict)  # trailers, in gRPC
    body: bytes | None = None  # in place of the OTLP response
    retry_after: int | str | None = None  # HTTP
    retry_info: float | None = None  # seconds
    delay: float = 0  # seconds; cut short when the receiver stops
    reset: bool = False  # resets the connection instead of answering
    garbage: bytes | None = None  # written to the socket instead of an answer, before it closes

    @property
    def grpc_code(self):
        return self.code.value[0] if isinstance(self.code, grpc.StatusCode) else self.code

    def response(self, signal):
        response = TraceResponse() if signal == "traces" else LogsResponse()
        if self.rejected or self.message:
            counter = "rejected_spans" if signal == "traces" else "rejected_log_records"
            setattr(response.partial_success, counter, self.rejected)
            response.partial_success.error_message = self.message
        return response

    def rpc_status(self):
        status = RpcStatus(code=self.grpc_code, message=self.message)
        if self.retry_info is not None:
            info = RetryInfo()
            info.retry_delay.seconds, info.retry_delay.nanos = divmod(round(self.retry_info * 1e9), 10**9)
            status.details.add(
                type_url="type.googleapis.com/google.rpc.RetryInfo", value=info.SerializeToString()
            )
        return status


@dataclass
class Request:
    signal: str  # "traces" or "logs"
    path: str
    headers: dict  # names in lower case
    body: bytes = field(repr=False)  # inflated
    wire_size: int | None  # before inflating; grpcio does not tell
    peer_port: int  # the same for requests that share a connection
    index: int = 0  # in order of arrival
    time: float = 0  # time.monotonic() on arrival
    spans: list = field(default_factory=list, repr=False)
    logs: list = field(default_factory=list, repr=False)
    answer: Answer | None = None
    accepted: bool = False  # answered with success, even if partial

    @property
    def size(self):
        return len(self.body)


def in_turn(*answers):
    """A `respond` callback that gives these answers to the first requests, and then success."""
    return lambda request: answers[request.index] if request.index < len(answers) else None
