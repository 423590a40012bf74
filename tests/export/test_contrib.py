"""The recipes in contrib/, as far as they run without a cluster or a full Collector."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from support import ROOT, otlp

CONTRIB = ROOT / "contrib"


@pytest.fixture
def run(spanbridge, tmp_path):
    """run(command, **variables) runs a command that must succeed, with the program on its PATH."""
    search = {"PATH": f"{spanbridge.path.parent}:{os.environ['PATH']}", "HOME": tmp_path}
    return lambda command, **env: subprocess.run(
        command, cwd=tmp_path, env=spanbridge.environment(search | env), check=True
    )


def test_gnu_parallel(run, receiver, archive):
    server, path = receiver(), archive(30, "it's an archive.jsonl")
    for _ in range(2):
        run([CONTRIB / "parallel-send", "3", path, *server.flags])
    assert (len(server.requests), len(otlp.by_id(server.spans))) == (3, 90)


def test_the_jobs_pods_together_send_each_span_once(run, receiver, archive, tmp_path):
    job = yaml.safe_load((CONTRIB / "indexed-job.yaml").read_text())["spec"]
    pod = job["template"]["spec"]
    [container], server = pod["containers"], receiver()
    assert {mount["name"] for mount in container["volumeMounts"]} == {
        volume["name"] for volume in pod["volumes"]
    }
    for mount in container["volumeMounts"]:
        (tmp_path / Path(mount["mountPath"]).relative_to(container["workingDir"])).mkdir()
    archive(40, "archive/runs.jsonl")
    (tmp_path / "credentials" / "token").write_text("sesame")

    env = {variable["name"]: variable["value"] for variable in container["env"]}
    env["OTEL_EXPORTER_OTLP_ENDPOINT"] = server.url
    for index in [*range(job["completions"]), 0]:
        run(container["command"], JOB_COMPLETION_INDEX=index, **env)
    assert len(otlp.by_id(server.spans)) == 120


def test_the_collector_answers_only_after_the_backend():
    config = yaml.safe_load((CONTRIB / "collector.yaml").read_text())
    pipeline = config["service"]["pipelines"]["traces"]
    assert pipeline == {kind: list(config[kind]) for kind in ("receivers", "exporters")}
    assert not any(exporter["sending_queue"]["enabled"] for exporter in config["exporters"].values())
