"""Rules about the source tree that docs/architecture.md states."""

import re

from support import ROOT

LAYERS = [
    "base",
    "model",
    "json",
    "genai",
    "formats",
    "policy",
    "otlp",
    "export",
    "pipeline",
    "api",
    "view",
    "serve",
    "replay",
    "cli",
]
LIBRARY = LAYERS[: LAYERS.index("view")]


def sources():
    paths = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".c", ".h", ".cpp")]
    assert len(paths) > 100
    return [(path, path.relative_to(ROOT / "src").parts[0], path.read_text()) for path in paths]


def test_includes_run_one_way():
    upward = [
        (path.name, included)
        for path, layer, text in sources()
        for included in re.findall(r'#include "(\w+)/', text)
        if included in LAYERS and LAYERS.index(included) > LAYERS.index(layer)
    ]
    assert upward == []


def test_the_library_never_prints_exits_or_aborts():
    forbidden = re.compile(r"\b(printf|fprintf|puts|fputs|perror|putchar|exit|_exit|abort|assert)\(")
    calls = [
        (path.name, call)
        for path, layer, text in sources()
        for call in forbidden.findall(re.sub(r"format\(printf", "", text))
        if layer in LIBRARY
    ]
    assert calls == []


def test_only_the_policy_clears_a_trace():
    assert {
        layer for _, layer, text in sources() if re.search(r"\(spb_cleared\)\{|spb_cleared \w+ = \{", text)
    } == {"policy"}
