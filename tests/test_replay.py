"""`replay`: outcomes, the matching of tool calls, and programs that misbehave."""

import json
import random
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

from support import ROOT, otlp, records

PYTHON = [sys.executable, "-S", "-c"]
PRELUDE = """
import json, os, sys, time
def send(**message): print(json.dumps(message), flush=True)
def call(name, arguments):
    send(type="tool_call", name=name, arguments=arguments, id="mine")
    return json.loads(sys.stdin.readline())
def answer(value): send(type="answer", answer=value)
case = json.loads(sys.stdin.readline())
"""
# A case's input is the code that the program runs for it.
PROGRAM = [*PYTHON, PRELUDE + "exec(case['input'])"]
JUDGE = """read -r line; printf '%s\\n' "$line" >> judged
case "$line" in
    *'"answer":"good'*) echo '{"score": 0.9, "explanation": "apt"}';;
    *) echo '{"score": 0.2}';;
esac"""


def trace(name, code, answer="good", calls=()):
    tools = [
        records.tool_span(
            f"t{n}", attributes={"gen_ai.tool.name": tool, "arguments": arguments, "result": result}
        )
        for n, (tool, arguments, result) in enumerate(calls)
    ]
    spans = [records.root_span(), *tools, records.chat_span(completion=answer)]
    return records.span_tree(spans, trace_id=name, input=code)


@pytest.fixture
def make_cases(spanbridge, tmp_path):
    def make(*traces, flags=(), expected=None):
        archive = records.write(tmp_path / "archive.jsonl", list(traces))
        result = spanbridge("cases", archive, "-o", "cases", "--capture-content", *flags)
        assert result.code == 0, result.err
        archive.unlink()
        for path in tmp_path.glob("cases/*") if expected else []:
            path.write_text(json.dumps(json.loads(path.read_text()) | {"expected": expected}))

    return make


@pytest.fixture
def replay(spanbridge):
    """Gives the exit status, the report, and its cases by their trace's name."""

    def run(*flags, program=PROGRAM):
        result = spanbridge("replay", "cases", "--json", *flags, "--", *program)
        report = json.loads(result.out)
        return (
            result.code,
            report,
            {(case["origin"] or {}).get("source_id"): case for case in report["cases"]},
        )

    return run


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_all_six_outcomes_after_the_archive_is_gone(make_cases, replay, spanbridge, tmp_path):
    kinds = {
        "fail_to_pass": [("bad", "answer('good')")] * 2,
        "pass_to_fail": [("good", "answer('bad')")],
        "unchanged": [("good", "answer('good')"), ("good", "answer('good too')"), ("bad", "answer('worse')")]
        * 2,
        "unstable": [("good", "answer('good' if case['attempt'] == 1 else 'bad')")] * 3,
        "off_trace": [("bad", "call('refund', {}); answer('good')")] * 4,
        "errored": [
            ("good", code)
            for code in [
                "sys.exit(3)",
                "os.kill(os.getpid(), 9)",
                "pass",
                "answer('good'); sys.exit(1)",
                "send(type='answer')",
            ]
        ],
    }
    make_cases(
        *(trace(f"{kind} {n}", code, old) for kind in kinds for n, (old, code) in enumerate(kinds[kind]))
    )
    code, report, cases = replay("--judge", JUDGE, "--repeat", 2, "-j", 3)
    assert report["counts"] == {kind: len(kinds[kind]) for kind in kinds}
    assert code == 1 and all(case["outcome"] == name.split()[0] for name, case in cases.items())
    fixed = cases["fail_to_pass 0"]
    assert (fixed["before"]["score"], fixed["after"]["score"], fixed["diff"]) == (
        0.2,
        0.9,
        ["- bad", "+ good"],
    )
    assert "refund" not in (tmp_path / "judged").read_text()
    text = spanbridge("replay", "cases", "--judge", JUDGE, "--repeat", 2, "--", *PROGRAM).out
    assert (
        "21 cases: 2 fail to pass, 1 pass to fail, 6 unchanged, 3 unstable, 4 off trace, 5 errored\n" in text
    )
    for line in "score 0.9 -> 0.2 (-0.7)", "after: passed 1 of 2", "no result for: refund {}", "status 3":
        assert line in text


@pytest.mark.parametrize(
    ("code", "usual", "strict"),
    [("answer('good')", 0, 0), ("answer('bad')", 1, 1), ("call('x', {})", 0, 1), ("sys.exit(1)", 1, 1)],
)
def test_exit_status(make_cases, replay, code, usual, strict):
    make_cases(trace("one", code))
    assert [replay("--judge", JUDGE, *flags)[0] for flags in ([], ["--strict"])] == [usual, strict]


def test_calls_match_on_name_and_arguments_and_repeat_in_order(make_cases, replay):
    big = 1790151633123456789
    calls = [("next", {"a": 1, "b": {"x": [1], "y": 2}}, n) for n in ("first", "second")] + [
        ("get", {"id": big}, big)
    ]
    same = "call('next', {'b': {'y': 2.0, 'x': [1]}, 'a': 1})"
    strays = {
        "third": f"{same}; {same}; {same}",
        "near": f"call('get', dict(id={big + 1}))",
        "name": f"call('put', dict(id={big}))",
    }
    matching = f"answer([call('get', json.dumps(dict(id={big}))), {same}['result'], {same}['result']])"
    make_cases(*(trace(name, code, calls=calls) for name, code in (strays | {"ok": matching}).items()))
    cases = replay()[2]
    assert cases["ok"]["after"]["answer"] == [
        {"type": "tool_result", "id": "mine", "result": big},
        "first",
        "second",
    ]
    assert [cases[name]["outcome"] for name in strays] == ["off_trace"] * 3


@pytest.mark.parametrize("keyed", [False, True])
def test_real_values_match_their_redacted_record(make_cases, replay, tmp_path, keyed):
    (tmp_path / "key").write_text("a key that is long enough to be one")
    flags = ["--redact-key-file", "key"] * keyed
    calls = [("mail", {"to": "mate@example.com", "api_key": "opensesame"}, "sent")]
    code = "to = '%s' + chr(64) + 'example.com'\n"
    code += "call('mail', {'to': to, 'api' + '_key': 'opensesame'}); answer(to)"
    make_cases(
        trace("same", code % "mate", calls=calls), trace("other", code % "cook", calls=calls), flags=flags
    )
    _, report, cases = replay(*flags)
    assert cases["same"]["tool_calls"]["matched_after_redaction"] == 1
    assert cases["other"]["outcome"] == ("off_trace" if keyed else "unchanged")
    assert "example.com" not in json.dumps(report) and "opensesame" not in json.dumps(report)


def test_the_program_gets_the_frozen_run_but_not_the_answer(make_cases, replay):
    make_cases(records.span_tree(input="answer(case)"), expected="mentions kennels")
    given = replay()[1]["cases"][0]["after"]["answer"]
    assert (given["clock"], [each["id"] for each in given["passages"]]) == (
        "2026-03-04T10:00:00.250Z",
        ["PETS#1"],
    )
    assert "outer deck" not in json.dumps(given) and "kennels" not in json.dumps(given)


@pytest.mark.parametrize(
    ("expected", "outcome"),
    [
        ({"contains": ["FEE", "12"]}, "fail_to_pass"),
        ({"excludes": "fee"}, "pass_to_fail"),
        ({"equals": "It is free."}, "pass_to_fail"),
        ({"contain": "fee"}, "errored"),
        ({"contains": 12}, "errored"),
        ("names the fee", "unchanged"),
    ],
)
def test_checks_without_a_judge(make_cases, replay, expected, outcome):
    make_cases(trace("one", "answer('The fee is 12.')", "It is free."), expected=expected)
    _, report, cases = replay()
    assert (cases["one"]["outcome"], report["not_judged"]) == (outcome, isinstance(expected, str))


@pytest.mark.parametrize(
    ("judge", "outcome"),
    [
        ("exit 4", "errored"),
        ("echo fine", "errored"),
        ("""echo '{"pass": "maybe"}'""", "errored"),
        ("""test -e seen && echo '{"pass": false}' || echo '{"pass": true}'; touch seen""", "unstable"),
    ],
)
def test_a_judge_that_fails_or_wavers_is_no_change(make_cases, replay, judge, outcome):
    make_cases(trace("one", "answer('good')"))
    assert replay("--judge", judge)[2]["one"]["outcome"] == outcome


def test_large_lines_both_ways_do_not_deadlock(make_cases, replay):
    code = """
for n in 0, 1: send(type='tool_call', name='get', arguments=dict(n=n))
print('log line\\n' * 50000, {'not': 'json'}, '\\n{"level": "info"}')
answer([len(json.loads(sys.stdin.readline())['result']) for n in (0, 1)])"""
    make_cases(trace("one", code, calls=[("get", {"n": n}, "ab " * 200_000) for n in (0, 1)]))
    assert replay()[2]["one"]["after"]["answer"] == [600_000] * 2
    deaf = ["printf", '{"type": "answer", "answer": "$HOME; `x`"}']
    assert replay(program=deaf)[2]["one"]["after"]["answer"] == "$HOME; `x`"


def test_an_endless_line_is_refused(make_cases, replay):
    make_cases(trace("one", "while True: sys.stdout.write('x' * 65536)"))
    assert "more than 16 MiB" in replay()[2]["one"]["error"]


def test_a_time_out_is_an_error(make_cases, replay):
    make_cases(trace("one", "time.sleep(600)"))
    code, _, cases = replay("--time-limit", "200ms")
    assert code == 1 and "timed out" in cases["one"]["error"]


@pytest.mark.parametrize("last", ["""echo '{"type": "answer", "answer": 1}'""", "exit 1"])
def test_what_the_program_leaves_running_is_ended(make_cases, replay, tmp_path, last):
    make_cases(trace("one", "unused"))
    replay(program=["sh", "-c", f"sleep 600 & echo $! > pid; {last}"])
    wait_until(lambda: is_gone(int((tmp_path / "pid").read_text())))


def test_an_interruption_ends_the_program(make_cases, spanbridge, tmp_path):
    make_cases(trace("one", "unused"))
    process = spanbridge.start("replay", "cases", "--", "sh", "-c", "sleep 600 & echo $! > p; mv p pid; wait")
    wait_until((tmp_path / "pid").exists)
    process.send_signal(signal.SIGINT)
    assert b"interrupted" in process.communicate(timeout=30)[1] and process.returncode == 1
    wait_until(lambda: is_gone(int((tmp_path / "pid").read_text())))


def test_broken_files_are_errors_and_the_rest_go_on(make_cases, replay, tmp_path):
    make_cases(trace("one", "answer('good')"))
    (good,) = tmp_path.glob("cases/*")
    good.write_bytes(b"\xef\xbb\xbf" + good.read_bytes().replace(b"\n", b"\r\n"))
    others = {
        "a.json": "{\n\n oops",
        "b.json": '{"spanbridge_case": 2}',
        "report.json": "{}",
        "notes.md": "hi",
    }
    for name, text in others.items():
        (tmp_path / "cases" / name).write_text(text)
    code, report, cases = replay()
    errors = {Path(case["file"]).name: case["error"] for case in report["cases"] if "error" in case}
    assert (code, len(report["cases"]), cases["one"]["outcome"]) == (1, 3, "unchanged")
    assert "line 3" in errors["a.json"] and "later spanbridge" in errors["b.json"]


@pytest.mark.parametrize("words", [["cases"], ["cases", "--"], ["--", "true"], ["cases", "--", "./absent"]])
def test_a_wrong_call(make_cases, spanbridge, words):
    make_cases(trace("one", "unused"))
    result = spanbridge("replay", *words)
    assert (result.code, result.out) == (2, "")


def test_escape_sequences_stay_text(make_cases, spanbridge):
    make_cases(
        trace("a\x1b[2J", "answer(chr(27) + '[31m')", "\x1b]0;x\x07"),
        trace("b", "call(chr(27), [chr(0x9b)])"),
    )
    out = spanbridge("replay", "cases", "--", *PROGRAM).out
    assert "[31m" in out and "[2J" in out and not set(out) & set("\x1b\x07\x9b")


def test_a_diff_gives_back_both_answers(make_cases, replay):
    rng = random.Random(7)
    pairs = [[rng.choices("abcd", k=rng.randint(1, size)) for _ in "01"] for size in [8] * 12 + [4000] * 3]
    make_cases(
        *(
            trace(f"d{n}", f"answer({chr(10).join(new)!r})", "\n".join(old))
            for n, (old, new) in enumerate(pairs)
        )
    )
    cases = replay()[2]
    for n, pair in enumerate(pairs):
        diff = cases[f"d{n}"]["diff"]
        assert (
            [[line[2:] for line in diff if line[0] != mark] for mark in "+-"] == pair
            or not diff
            and pair[0] == pair[1]
        )


@pytest.mark.parametrize("capture", [False, True])
def test_verdicts_go_under_the_original_root(make_cases, replay, receiver, convert, capture):
    fixed = trace("fixed", "answer('good')", "bad")
    make_cases(fixed, trace("stray", "call('x', {})"))
    server = receiver()
    assert replay("--judge", JUDGE, *server.flags, *["--capture-content"] * capture)[0] == 0
    root, (span,) = otlp.root_of(convert(fixed)), server.spans
    assert (span.trace_id, span.parent_id, span.resource) == (root.trace_id, root.span_id, root.resource)
    assert span.attributes["site.replay.outcome"] == "fail_to_pass"
    assert {event.name for event in span.events} == {"gen_ai.evaluation.result"}
    assert [sorted(map(str, event.attributes.values())) for event in span.events] == [
        ["0.2", "fail", "replay.before"],
        ["0.9", *["apt"] * capture, "pass", "replay.after"],
    ]


def test_a_variable_alone_sends_nothing(make_cases, spanbridge, receiver):
    make_cases(trace("one", "answer('good')"))
    server = receiver()
    assert spanbridge("replay", "cases", "--judge", JUDGE, "--", *PROGRAM, env=server.env).code == 0
    assert server.spans == []


def test_the_example_and_the_version_1_fixture(spanbridge):
    example = ROOT / "examples" / "replay"
    app = [sys.executable, example / "app.py"]
    assert (
        "1 case: 1 fail to pass" in spanbridge("replay", ROOT / "tests/fixtures/case-v1.json", "--", *app).out
    )
    spanbridge("cases", example / "traces.jsonl", "-o", "cases", "--capture-content")
    judge = shlex.join([sys.executable, str(example / "judge.py")])
    result = spanbridge("replay", "cases", "--judge", judge, "--", *app)
    assert result.code == 0 and "3 cases: 1 fail to pass, 0 pass to fail, 2 unchanged" in result.out
