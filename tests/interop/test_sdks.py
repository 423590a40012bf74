"""The official Python and JavaScript SDKs export through `serve`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import otlp
from support.bridge import CHAT, Bridge, arrived
from support.conda import conda_env
from support.program import clean_environment

pytestmark = pytest.mark.interop

JAVASCRIPT = Path(__file__).parent / "javascript"
MESSAGES = json.dumps([{"role": "user", "parts": [{"type": "text", "content": "MARKER"}]}])
SPANS = {
    "search": {"search.query": "MARKER", "search.shard": 3},
    "chat m": CHAT | {"gen_ai.input.messages": MESSAGES, "gen_ai.usage.input_tokens": 12},
}
PYTHON = """
import importlib, json, os, sys
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

protocol, url = sys.argv[1:]
module = importlib.import_module(f"opentelemetry.exporter.otlp.proto.{protocol.split('/')[0]}.trace_exporter")
provider = TracerProvider()
exporter = module.OTLPSpanExporter(url if protocol == "grpc" else url + "/v1/traces")
provider.add_span_processor(SimpleSpanProcessor(exporter))
tracer = provider.get_tracer("shop")
with tracer.start_as_current_span("request"):
    for name, attributes in json.loads(os.environ["SPANS"]).items():
        tracer.start_span(name, attributes=attributes).end()
provider.shutdown()
"""


def python_command():
    return [conda_env("otel") / "bin" / "python", "-c", PYTHON], {}


def javascript_command():
    node = conda_env("node")
    folder, wanted = node.parent / "javascript-sdk", (JAVASCRIPT / "package.json").read_text()
    installed = folder / "installed"  # Written last, so an interrupted install is done again.
    if not installed.exists() or installed.read_text() != wanted:
        folder.mkdir(exist_ok=True)
        shutil.copy(JAVASCRIPT / "package.json", folder)
        env = os.environ | {"PATH": f"{node / 'bin'}:{os.environ['PATH']}"}
        subprocess.run(
            ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=folder, env=env, check=True
        )
        installed.write_text(wanted)
    return [node / "bin" / "node", JAVASCRIPT / "export.js"], {"NODE_PATH": str(folder / "node_modules")}


@pytest.mark.parametrize(
    ("sdk", "protocol"),
    [(python_command, name) for name in ("grpc", "http/protobuf")]
    + [(javascript_command, name) for name in ("grpc", "http/protobuf", "http/json")],
)
def test_an_sdk_exports_and_its_content_is_gone(spanbridge, receiver, sdk, protocol):
    command, variables = sdk()
    backend = receiver(protocol)
    bridge = Bridge(spanbridge, "bridge", *backend.flags, with_grpc=True)
    url = f"http://127.0.0.1:{bridge.ports['gRPC']}" if protocol == "grpc" else bridge.url
    env = clean_environment() | variables | {"SPANS": json.dumps(SPANS)}
    subprocess.run([*command, protocol, url], env=env, check=True, timeout=60)
    spans = arrived(backend, 3)
    bridge.stop()
    search, chat = otlp.named(spans, "search"), otlp.named(spans, "chat m")
    assert search.attributes == {"search.shard": 3}
    assert chat.attributes == CHAT | {"gen_ai.usage.input_tokens": 12}
    assert search.parent_id == chat.parent_id == otlp.root_of(spans).span_id
    assert not any(b"MARKER" in request.body for request in backend.requests)
