"""`check`: its figures against ones worked out here, and its search for sensitive data."""

import json
import math
import random

import pytest

from support import records


@pytest.fixture
def check(spanbridge, tmp_path):
    def run(source, *flags):
        records.write(tmp_path / "in.jsonl", source)
        result = spanbridge("check", "in.jsonl", "--json", *flags)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def row(rows, **key):
    (found,) = [each for each in rows if key.items() <= each.items()]
    return found


def test_figures_by_format_step_and_model(check):
    chat = records.chat_span(attributes={"gen_ai.response.model": "gpt-4.1-mini", "status": "timeout"})
    report = check(
        [*[records.step_list(commit=c) for c in "ab"], records.span_tree([records.root_span(), chat])]
    )
    assert report["formats"] == [
        {"format": "step-list", "traces": 2, "spans": 6},
        {"format": "span-tree", "traces": 1, "spans": 2},
    ]
    assert (report["errors"], report["model_decided_steps"]) == (1, 2)
    figures = {"spans": 2, "errors": 0, "model_decided": 2, "input_tokens": 240, "output_tokens": 60}
    figures |= {"p50_ms": 800, "p95_ms": 800}
    assert row(report["steps"], name="Draft the reply").items() >= figures.items()
    assert row(report["models"], model="llama3.1:8b").items() >= figures.items()
    assert row(report["models"], model="gpt-4.1")["errors"] == 1
    assert report["model_mismatches"] == [
        {"request_model": "gpt-4.1", "response_model": "gpt-4.1-mini", "spans": 1}
    ]
    assert row(report["withheld"], key="site.detail")["count"] == 4


@pytest.mark.parametrize(("count", "tolerance"), [(1, 0), (20, 0), (4096, 0), (4097, 0.01), (9000, 0.01)])
def test_percentiles(check, count, tolerance):
    rng = random.Random(count)
    times = [round(rng.lognormvariate(5, 1.5)) for _ in range(count)]
    found = row(check(records.step_list([records.code_step("s", ms=ms) for ms in times]))["steps"], name="s")
    for percent in 50, 95:
        exact = sorted(times)[math.ceil(count * percent / 100) - 1]
        assert found[f"p{percent}_ms"] == pytest.approx(exact, rel=tolerance)


def test_many_names_are_gathered_but_all_counted(check):
    report = check(records.step_list([records.code_step(f"step {n}") for n in range(1500)]))
    assert len(report["steps"]) == 1001 and sum(each["spans"] for each in report["steps"]) == 1501


def test_sensitive_data_is_placed_and_never_quoted(check, spanbridge):
    tool = records.tool_span(attributes={"arguments": {"password": "opensesame", "mate@example.com": 1}})
    leaky = records.span_tree([records.root_span(), tool], trace_id="b", input="card 4111 1111 1111 1111")
    report = check([records.span_tree(), leaky])
    assert {
        (each["file"], each["first_line"], each["field"], each["kind"]) for each in report["sensitive"]
    } == {
        ("in.jsonl", 2, "input", "card"),
        ("in.jsonl", 2, "spans[].attributes.arguments.password", "secret"),
        ("in.jsonl", 2, "spans[].attributes.arguments.[REDACTED:email]", "email"),
    }
    table = spanbridge("check", "in.jsonl")
    assert "arguments.password" in table.out
    for secret in "opensesame", "mate@", "4111 1111":
        assert secret not in json.dumps(report) + table.out + table.err


def test_the_report_does_not_depend_on_the_threads(check):
    source = records.step_lists(3000)
    one, four = (check(source, "-j", jobs) for jobs in (1, 4))
    assert [one[key] for key in ("steps", "models", "withheld")] == [
        four[key] for key in ("steps", "models", "withheld")
    ]


def test_the_table_and_a_broken_record(spanbridge):
    result = spanbridge("check", "-", stdin=records.json_lines([records.step_list()]) + '{"steps": [}\n')
    assert (
        result.code == 1 and "Traces: 1\n" in result.out and "Time range: 2026-03-04T09:59:59" in result.out
    )
    lines = result.out.splitlines()
    assert "Draft the reply 1 0 1 120 30 800.0 800.0" in [" ".join(line.split()) for line in lines]
    assert all(line == line.rstrip() for line in lines)


def test_nothing_is_sent_or_written(spanbridge, receiver, tmp_path):
    server = receiver()
    flags = ["--capture-content", "--content-dir", "content"]
    assert spanbridge("check", "-", *flags, stdin=json.dumps(records.span_tree()), env=server.env).code == 0
    assert (server.spans, list(tmp_path.iterdir())) == ([], [])


def test_a_name_is_not_cut_at_a_nul(check):
    report = check(records.step_list([records.code_step("a\0b"), records.code_step("a\0c")]))
    assert {each["name"] for each in report["steps"]} == {"ferry_desk", "a?b", "a?c"}
