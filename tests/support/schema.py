"""Google's protobuf classes for the messages in proto/."""

import subprocess
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support import ROOT


def _compile():
    # Descriptors in memory, not generated modules: parallel test processes then share no files.
    proto = ROOT / "proto"
    with tempfile.TemporaryDirectory() as folder:
        compiled = Path(folder) / "descriptors"
        sources = sorted(proto.rglob("*.proto"))
        subprocess.run(["protoc", f"-I{proto}", "--include_imports", f"-o{compiled}", *sources], check=True)
        return descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file


FILES = _compile()
_pool = descriptor_pool.DescriptorPool()
for _file in FILES:
    _pool.Add(_file)
_class_of = getattr(message_factory, "GetMessageClass", None)
if _class_of is None:  # protobuf before 4.22
    _class_of = message_factory.MessageFactory(_pool).GetPrototype


def message_class(full_name):
    return _class_of(_pool.FindMessageTypeByName(full_name))


TraceRequest = message_class("opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest")
TraceResponse = message_class("opentelemetry.proto.collector.trace.v1.ExportTraceServiceResponse")
LogsRequest = message_class("opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest")
LogsResponse = message_class("opentelemetry.proto.collector.logs.v1.ExportLogsServiceResponse")
RpcStatus = message_class("google.rpc.Status")
RetryInfo = message_class("google.rpc.RetryInfo")
