"""Every gen_ai key, type and structured value that we write, against the published 1.41.1 registry."""

import json
import re

import jsonschema
import pytest

from support import ROOT, records
from support.records import chat_span, root_span, span_tree

TYPES = {"string": str, "int": int, "double": float, "boolean": bool, "string[]": list}
TABLE_TYPES = {
    "TEXT": "string",
    "INT": "int",
    "DOUBLE": "double",
    "BOOL": "boolean",
    "TEXTS": "string[]",
    "ANY": "any",
}
SCHEMAS = [
    "input.messages",
    "output.messages",
    "system_instructions",
    "tool.definitions",
    "retrieval.documents",
]
REFERENCES = {f"gen_ai.{name}_ref" for name in SCHEMAS[:4]}


@pytest.fixture(scope="module")
def conventions(shared):
    return shared / "reference" / "semconv-1.41.1"


@pytest.fixture(scope="module")
def registry(conventions):
    return json.loads((conventions / "attributes.json").read_text())


def test_the_table_of_names_is_the_registry(registry):
    table = (ROOT / "src/genai/keys.def").read_text()
    rows = re.findall(r'^KEY\(\w+, "(gen_ai\.[^"]+)", (\w+), (\w+)', table, re.MULTILINE)
    ours = {name: TABLE_TYPES[type_] for name, type_, _ in rows if name not in REFERENCES}
    assert ours == {name: entry["type"] for name, entry in registry.items() if not entry["deprecated"]}
    content = {name for name, _, class_ in rows if class_ == "CONTENT"}
    assert content >= {name for name, entry in registry.items() if entry["opt_in_content"]}


def awkward_records(registry):
    """Every registry name, deprecated ones too, with a value of every type."""
    values = [
        "text",
        "7",
        7,
        0.5,
        True,
        ["a"],
        [1],
        {"a": 1},
        [{"role": "user", "content": "hi"}],
        [{"id": 1}],
        [],
    ]
    spans = [chat_span(f"s{n}", attributes=dict.fromkeys(registry, value)) for n, value in enumerate(values)]
    return [span_tree([root_span(), *spans], scores={"a": 1, "b": True}, later={"thumbs": "up"})]


@pytest.mark.parametrize(
    "flags", [[], ["--capture-content"], ["--capture-content", "--max-value-length", "3"]]
)
def test_what_we_write_fits_the_registry_and_the_schemas(convert, shared, conventions, registry, flags):
    validators = {
        f"gen_ai.{name}": jsonschema.Draft202012Validator(
            json.loads((conventions / f"gen-ai-{re.sub('[._]', '-', name)}.json").read_text())
        )
        for name in SCHEMAS
    }
    spans = convert(
        [shared / "samples/step-list", shared / "samples/span-tree", ROOT / "examples/booking.json"], *flags
    )
    spans += convert(awkward_records(registry) + records.span_trees(5), *flags)
    written = [
        (key, value)
        for span in spans
        for attributes in [span.attributes, *(event.attributes for event in span.events)]
        for key, value in attributes.items()
        if key.startswith("gen_ai.")
    ]
    for key, value in written:
        assert not registry[key]["deprecated"]
        assert registry[key]["type"] == "any" or type(value) is TYPES[registry[key]["type"]], key
        assert registry[key]["type"] != "string[]" or all(isinstance(item, str) for item in value)
        assert flags or not registry[key]["opt_in_content"]
        if key in validators:
            validators[key].validate(value)
    assert len({key for key, _ in written}) >= (45 if flags else 38)


def test_the_published_samples(convert, shared):
    steps = convert(shared / "samples/step-list/rag.json")
    assert steps[4].name == "chat muse-glimmer:30b-q4_K_M-dflash"
    assert (len(steps), steps[0].name, steps[4].duration) == (6, "invoke_workflow rag", 8_410_990_400)
    assert [span.name for span in convert(shared / "samples/span-tree/support-reply.json")] == [
        "support_reply.request",
        "retrieval policy",
        "chat example-model-2026-06-30",
        "execute_tool lookup_order",
        "validate_output",
    ]
