"""`cases`: what a case holds, and what becomes of files and of traces that lack something."""

import json
import stat

import pytest

from support import ROOT, records


@pytest.fixture
def promote(spanbridge, tmp_path):
    def run(source, *flags):
        if isinstance(source, dict | list):
            source = records.write(tmp_path / "in.jsonl", source)
        result = spanbridge("cases", source, "-o", "cases", "--capture-content", *flags)
        return result, [json.loads(path.read_text()) for path in sorted(tmp_path.glob("cases/*"))]

    return run


def tree_of(*spans, **header):
    return records.span_tree([records.root_span(), *spans], **header)


def test_version_1_is_written_as_the_fixture_has_it(promote):
    result, cases = promote(ROOT / "examples" / "replay" / "traces.jsonl", "--id", "ferry-1")
    fixture = json.loads((ROOT / "tests" / "fixtures" / "case-v1.json").read_text())
    assert (result.code, cases) == (0, [fixture | {"expected": ""}])


def test_content_must_be_asked_for(spanbridge, tmp_path):
    result = spanbridge("cases", ROOT / "examples" / "booking.json", "-o", "cases")
    assert result.code == 2 and "--capture-content" in result.err
    assert not (tmp_path / "cases").exists()


def test_files_are_private_redacted_and_safely_named(promote, tmp_path):
    tool = records.tool_span(
        attributes={"arguments": {"to": "mate@example.com", "n": 2**63 - 1, "s": "a\0b"}}
    )
    _, (case,) = promote(
        tree_of(tool, records.chat_span(), trace_id="../../x", input="I am mate@example.com")
    )
    (path,) = (tmp_path / "cases").iterdir()
    assert path.name == case["origin"]["trace_id"] + ".json"
    assert (stat.S_IMODE(path.stat().st_mode), stat.S_IMODE(path.parent.stat().st_mode)) == (0o600, 0o700)
    assert case["input"] == "I am [REDACTED:email]"
    assert case["tool_calls"][0]["arguments"] == {"to": "[REDACTED:email]", "n": 2**63 - 1, "s": "a\0b"}


@pytest.mark.parametrize("edit", ['"expected": "names the kennels"', '"expected": half an edit'])
def test_an_edited_case_is_never_replaced(promote, spanbridge, tmp_path, edit):
    promote(records.span_tree(input="first"))
    _, (case,) = promote(records.span_tree(input="second"))
    assert case["input"] == "second"
    (path,) = (tmp_path / "cases").iterdir()
    edited = path.read_text().replace('"expected": ""', edit)
    path.write_text(edited)
    result = spanbridge("cases", "in.jsonl", "-o", "cases", "--capture-content")
    assert path.read_text() == edited
    assert result.code == 0 and "having been edited: 1" in result.err


def test_blobs_are_copied_in(promote, tmp_path):
    refs = {"rendered_prompt_ref": "blob://p.txt", "completion_ref": "blob://c.txt"}
    tree = tree_of(records.chat_span(rendered_prompt=None, completion=None, **refs))
    result, cases = promote(tree)
    assert (result.code, cases) == (1, []) and "--blob-root" in result.err
    (tmp_path / "p.txt").write_text("Any cabins left?")
    (tmp_path / "c.txt").write_text("Two.")
    _, (case,) = promote(tree, "--blob-root", tmp_path)
    assert (case["input"], case["answer"]) == ("Any cabins left?", "Two.")


@pytest.mark.parametrize(
    ("record", "lack"),
    [
        (records.step_list(trace_id="booking-0001"), "the input"),
        (tree_of(records.chat_span(completion=None)), "the answer"),
        (
            tree_of(records.chat_span(), records.tool_span(attributes={"result": None})),
            "the result of a call to find_sailing",
        ),
    ],
)
def test_a_trace_that_lacks_something_is_named_and_the_rest_go_on(promote, record, lack):
    result, cases = promote([record, tree_of(records.chat_span(), trace_id="whole")])
    assert f"trace booking-0001 gives no case: it lacks {lack}\n" in result.err
    assert (result.code, [case["origin"]["source_id"] for case in cases]) == (1, ["whole"])


def test_cut_values_give_no_case(promote):
    result, cases = promote(records.span_tree(), "--max-value-length", "12")
    assert (result.code, cases) == (1, []) and "length limit" in result.err


def test_passages_without_text_are_a_gap(promote):
    result, (case,) = promote(records.span_tree())
    assert [passage["id"] for passage in case["passages"]] == ["PETS#1"]
    assert case["lacks"] == ["the text of 1 of its passages"]
    assert result.code == 0 and case["lacks"][0] in result.err


def test_a_failed_run_is_a_case_without_an_answer(promote):
    _, (case,) = promote(tree_of(records.chat_span(completion=None, error="overloaded")))
    assert case["answer"] is None


def test_calls_are_found_in_messages_where_tools_have_no_spans(promote):
    call = {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": '{"port": "Oban"}'}}
    question, request = {"role": "user", "content": "High tide?"}, {"role": "assistant", "tool_calls": [call]}
    history = [question, request, {"role": "tool", "tool_call_id": "c1", "content": "at six"}]
    first = records.chat_span("a", messages=[question], completion=[request], rendered_prompt=None)
    second = records.chat_span("b", messages=history, completion="At six.", rendered_prompt=None)
    _, (case,) = promote(tree_of(first, second))
    assert case["tool_calls"] == [{"name": "tide", "arguments": {"port": "Oban"}, "result": "at six"}]
    assert (case["input"], case["answer"]) == ("High tide?", "At six.")


def test_the_clock_is_the_original_one(promote):
    _, (case,) = promote(records.span_tree(), "--shift-to", "now")
    assert case["clock"] == "2026-03-04T10:00:00.250Z"
