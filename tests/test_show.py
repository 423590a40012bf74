"""`show` in a terminal, and the selection that all commands share."""

import fcntl
import json
import os
import pty
import struct
import termios
import unicodedata

import pytest

from support import otlp, records


@pytest.fixture
def show(spanbridge):
    def run(record, *flags):
        result = spanbridge("show", "-", *flags, stdin=json.dumps(record))
        assert result.code == 0, result.err
        return result.out.splitlines()

    return run


def test_a_tree_in_the_order_of_time(show):
    spans = [
        records.tool_span(parent_id="chat", attributes={"status": "timeout"}),
        records.chat_span(started_at="2026-03-04T10:00:01Z"),
        records.retrieval_span(started_at="2026-03-04T10:00:00.300Z"),
        records.root_span(),
    ]
    heading, *rows, _ = show(records.span_tree(spans, later={"thumbs": "down"}))
    assert heading.startswith("booking-help ") and heading.endswith("2 s  300 in, 40 out")
    starts = [
        "booking.request",
        "│   thumbs: down",
        "├ retrieval handbook",
        "└ chat gpt-4.1",
        "  └ execute_tool",
    ]
    assert [row[: len(start)] for row, start in zip(rows, starts, strict=True)] == starts
    assert rows[-1].endswith("ERROR timeout")


def test_bars_follow_time_and_the_decider(show):
    steps = [records.model_step(ms=750, decided_by="code"), records.code_step(ms=250, decided_by="model")]
    _, whole, first, second, last, _ = show(records.step_list([*steps, records.code_step(ms=0)]))
    assert first.count("━") + second.count("╍") == whole.count("━")
    assert first.count("━") == pytest.approx(0.75 * whole.count("━"), abs=1)
    assert second.index("╍") == first.rindex("━") + 1
    assert "━" not in last and last.index("│") == whole.rindex("━")


def test_wide_and_long_names_keep_the_columns(show):
    steps = [records.code_step(title) for title in ("plain", "港の時刻表", "港" * 40, "long " * 20)]
    rows = show(records.step_list(steps))[2:-1]
    assert len({sum(1 + (unicodedata.east_asian_width(c) == "W") for c in row) for row in rows}) == 1


def test_attributes_are_those_that_would_be_sent(show, convert):
    tree = records.span_tree(later={"thumbs": "down"})
    for flags in [], ["--capture-content"]:
        text = "\n".join(show(tree, "-a", *flags))
        owners = [owner for span in convert(tree, *flags) for owner in (span, *span.events)]
        assert all(f" {key}: " in text for owner in owners for key in owner.attributes)
        assert ("outer deck" in text) == bool(flags)


@pytest.mark.parametrize("command", [["show", "-a"], ["check"]])
def test_escape_sequences_stay_text(spanbridge, command):
    nasty = "x\x1b[2J\x1b]0;t\x07\x9b1m\r\u202e"
    fields = {nasty: nasty, "gen_ai.request.model": nasty, "error.type": nasty}
    chat = records.chat_span(name=nasty, attributes=fields, completion=nasty, error=nasty)
    tree = records.span_tree([records.root_span(name=nasty), chat], feature=nasty, scores={nasty: 1})
    stdin = records.json_lines([tree, records.step_list([records.code_step(nasty, decided_by=nasty)])])
    for flags in [], ["--capture-content"]:
        result = spanbridge(*command, "-", *flags, stdin=stdin)
        assert "[2J" in result.out and not set(result.out + result.err) & set("\x1b\x07\x9b\r\u202e")


@pytest.mark.parametrize("no_colour", [None, "1"])
def test_a_terminal_gets_its_width_and_colours(spanbridge, tmp_path, no_colour):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 90, 0, 0))
    path = records.write(tmp_path / "in.json", records.step_list())
    spanbridge.start("show", path, stdout=theirs, env={"NO_COLOR": no_colour, "TERM": "xterm"}).communicate()
    text = ""
    while not text.endswith("\r\n\r\n"):
        text += os.read(ours, 65536).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert ("\x1b[" in text) == (not no_colour)
    assert not no_colour or 80 < max(map(len, text.splitlines()[1:])) <= 90


HEX_ID = "0123456789abcdef0123456789abcdef"
ARCHIVE = [
    records.span_tree(
        trace_id="first", feature="f1", started_at="2026-03-01T10:00:00Z", later={"thumbs": "down"}
    ),
    records.span_tree(trace_id=HEX_ID, feature="f2", started_at="2026-03-02T10:00:00Z", cost_usd=2),
    records.span_tree(
        trace_id="third", feature="f3", started_at="2026-03-03T10:00:00Z", later={"thumbs": "up"}
    ),
]


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        (["--id", "first", "--id", HEX_ID.upper()], {"f1", "f2"}),
        (["--where", "site.later.thumbs=down"], {"f1"}),
        (["--where", "site.later.thumbs!=down", "--where", "site.cost_usd<1"], {"f3"}),
        (["--since", "2026-03-02T10:00:00Z"], {"f2", "f3"}),
        (["--since", "2026-03-02", "--until", "2026-03-03T10:00:00Z"], {"f2"}),
    ],
)
def test_every_command_selects_the_same_traces(spanbridge, receiver, tmp_path, flags, chosen):
    def run(command, *more):
        result = spanbridge(command, "-", *flags, *more, stdin=records.json_lines(ARCHIVE))
        assert result.code == 0, result.err
        return result.out

    server = receiver()
    run("send", *server.flags)
    for spans in server.spans, otlp.spans_of_json(run("convert")):
        assert {span.resource["service.name"] for span in spans} == chosen
    assert {line.split()[0] for line in run("show").splitlines() if line.startswith("f")} == chosen
    page = run("show", "--html", "-")
    assert {name for name in ("f1", "f2", "f3") if f'"service":"{name}"' in page} == chosen
    assert json.loads(run("check", "--json"))["formats"][0]["traces"] == len(chosen)
    run("cases", "-o", "cases", "--capture-content")
    assert {json.loads(path.read_text())["origin"]["service"] for path in tmp_path.glob("cases/*")} == chosen


def test_the_id_that_was_sent_selects_too(convert, show, spanbridge):
    sent = convert(ARCHIVE[0])[0].trace_id
    assert sent in show(ARCHIVE[0], "--id", sent)[0]
    result = spanbridge("show", "-", "--id", "other", stdin=json.dumps(ARCHIVE[0]))
    assert result.code == 1 and "no trace matches --id" in result.err
