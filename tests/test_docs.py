"""The docs' commands run, their links lead somewhere, and their flags exist."""

import re
import shutil
import subprocess

import pytest

from support import ROOT

PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("contrib/**/*.md"),
        *ROOT.glob("examples/**/*.md"),
    ]
)


def blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_the_commands_run(spanbridge, receiver, tmp_path, page):
    for folder in "examples", "contrib":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/spanbridge").symlink_to(spanbridge.path)
    http = receiver("http/protobuf").flags[1]
    grpc = receiver("grpc").flags[1] if "localhost:4317" in "".join(blocks(page)) else ""
    environment = spanbridge.environment({"OTEL_EXPORTER_OTLP_ENDPOINT": http})
    environment["PATH"] = f"{tmp_path}/build:{environment['PATH']}"
    for block in blocks(page):
        script = block.replace("http://localhost:4318", http).replace("http://localhost:4317", grpc)
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
        )
        assert result.returncode == 0, f"{block}\n{result.stderr.decode()}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\(((?!https?:)[^)\s]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), target


def test_the_flags_that_the_docs_name_exist(spanbridge):
    commands = re.findall(r"^  ([a-z]+) ", spanbridge("--help").out, re.MULTILINE)
    known = set(
        re.findall(r"--[a-z][\w-]+", "".join(spanbridge(command, "--help").out for command in commands))
    )
    named = {
        flag
        for page in ROOT.glob("docs/*.md")
        if page.stem != "performance"
        for flag in re.findall(r"`(--[a-z][\w-]+)", page.read_text())
    }
    assert len(named) > 40
    assert named - known == set()
