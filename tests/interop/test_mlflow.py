"""A real backend stores what we send: MLflow's API gives back the tree, the tokens and the messages."""

import base64
import json
import os
import signal
import subprocess
import urllib.request

import pytest

from support import ROOT, otlp
from support.conda import conda_env
from support.loopback import HOST, free_ports, is_listening, wait_until
from support.program import clean_environment

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def mlflow(tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("mlflow"), free_ports(1)
    programs = conda_env("mlflow") / "bin"
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    env = clean_environment() | quiet | {"HOME": str(folder), "PATH": f"{programs}:{os.environ['PATH']}"}
    options = f"server --backend-store-uri sqlite:///mlflow.db --host {HOST} --port {port} --workers 1"
    server = subprocess.Popen(
        [programs / "mlflow", *options.split()], cwd=folder, env=env, start_new_session=True
    )
    try:
        wait_until(lambda: is_listening(port) or server.poll() is not None, timeout=180)
        yield f"http://{HOST}:{port}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as answer:
        return json.load(answer)


def hex_of(encoded):
    return base64.b64decode(encoded or "").hex()


@pytest.mark.parametrize(("example", "tokens"), [("rag", (1492, 137)), ("booking", (1420, 74))])
def test_mlflow_shows_our_trace(spanbridge, convert, mlflow, example, tokens):
    path = ROOT / "examples" / f"{example}.json"
    flags = ["--backend", "mlflow", "--capture-content"]
    result = spanbridge("send", path, *flags, "--endpoint", mlflow, "--header", "x-mlflow-experiment-id=0")
    assert result.code == 0, result.err

    sent = convert(path, *flags)
    trace = get(f"{mlflow}/api/3.0/mlflow/traces/get?trace_id=tr-{otlp.root_of(sent).trace_id}")["trace"]
    assert {
        (hex_of(span["span_id"]), hex_of(span.get("parent_span_id")), span["name"]) for span in trace["spans"]
    } == {(span.span_id, span.parent_id, span.name) for span in sent}
    usage = json.loads(trace["trace_info"]["trace_metadata"]["mlflow.trace.tokenUsage"])
    assert (usage["input_tokens"], usage["output_tokens"]) == tokens

    if example == "booking":
        [chat] = [span for span in trace["spans"] if span["name"].startswith("chat")]
        shown = {attribute["key"]: json.dumps(attribute["value"]) for attribute in chat["attributes"]}
        assert shown["mlflow.spanInputs"].startswith('{"array_value"')  # Or its page shows no chat.
        assert "Can I move my Friday ferry to Sunday?" in shown["mlflow.spanInputs"]
        assert "traveller@example.com" not in json.dumps(trace)
        assert "move it to Sunday free of charge" in shown["mlflow.spanOutputs"]
