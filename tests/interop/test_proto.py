"""proto/ says what the official opentelemetry-proto package says."""

import subprocess

import pytest
from google.protobuf import descriptor_pb2, json_format

from support import schema
from support.conda import conda_env

pytestmark = pytest.mark.interop

PRINT_DESCRIPTOR = """
import importlib, sys
sys.stdout.buffer.write(importlib.import_module(sys.argv[1]).DESCRIPTOR.serialized_pb)
"""
OURS = {file.name: file for file in schema.FILES}


def official(path):
    module = path.removesuffix(".proto").replace("/", ".") + "_pb2"
    command = [conda_env("otel") / "bin" / "python", "-I", "-c", PRINT_DESCRIPTOR, module]
    return descriptor_pb2.FileDescriptorProto.FromString(subprocess.check_output(command))


def outline(value):
    """A descriptor as plain values, without the order of declarations and what does not reach the wire."""
    if isinstance(value, list):
        return {item["name"]: outline(item) for item in value}
    if isinstance(value, dict):
        ignored = {"options", "jsonName", "dependency", "reservedRange"}
        return {key: outline(item) for key, item in value.items() if key not in ignored}
    return value


def wire_fields(messages, name):
    (message,) = [message for message in messages if message.name == name]
    return {(field.name, field.number, field.type, field.label) for field in message.field}


@pytest.mark.parametrize("path", [path for path in OURS if path.startswith("opentelemetry/")])
def test_otlp_files_match_the_official_descriptors(path):
    ours, theirs = (outline(json_format.MessageToDict(file)) for file in (OURS[path], official(path)))
    assert ours == theirs


def test_status_matches_googles_on_the_wire():
    ours = OURS["google/rpc/status.proto"].message_type
    nested = [inner for message in ours for inner in message.nested_type]
    for messages, name, path in [
        (ours, "Status", "google/rpc/status.proto"),
        (ours, "RetryInfo", "google/rpc/error_details.proto"),
        (nested, "Any", "google/protobuf/any.proto"),
        (nested, "Duration", "google/protobuf/duration.proto"),
    ]:
        assert wire_fields(messages, name) == wire_fields(official(path).message_type, name)
