"""The command line: mistakes, help, streams and the terminal."""

import json
import os
import pty
import re
import signal

import pytest

from support import records
from support.program import speaks_grpc
from support.records import step_list


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["sned"], "--help"),
        (["convert"], "name an input"),
        (["convert", "absent.json"], "absent.json"),
        (["convert", "-", "--capture-contnet"], "did you mean --capture-content"),
        (["convert", "-", "--jobs"], "--jobs takes N"),
        (["convert", "-", "--jobs", "0"], "from 1"),
        (["convert", "-", "--sample", "10"], "from 0 to 1"),
        (["convert", "-", "--since", "01/02/2026"], "2026-09-23"),
        (["convert", "-", "--names=short"], "convention|source|generic"),
        (["convert", "-", "--capture-content=false"], "no value"),
        (["convert", "-", "--namespace", "gen_ai"], "namespace"),
        (["convert", "-", "--format", "csv"], "step-list"),
        (["convert", "-", "--shard", "0/3"], "from 1 to N"),
        (["convert", "-", "-o", "no/such/folder"], "cannot create"),
    ],
)
def test_a_wrong_call_says_what_to_do(spanbridge, arguments, advice):
    result = spanbridge(*arguments, stdin="")
    assert (result.code, result.out) == (2, "")
    assert advice in result.err


def test_a_build_without_grpc_says_why_it_cannot_speak_it(spanbridge, receiver):
    result = spanbridge("send", "-", "--endpoint", receiver().flags[1], "--protocol", "grpc", stdin="")
    assert (result.code == 2) == ("-DSPB_WITH_GRPC=OFF" in result.err) == (not speaks_grpc())


def test_every_command_has_help(spanbridge):
    commands = re.findall(r"^  ([a-z]+) ", spanbridge("--help").out, re.MULTILINE)
    assert {"send", "convert", "show", "check"} < set(commands)
    for command in commands:
        assert spanbridge(command, "--help").out.startswith(f"Usage: spanbridge {command}")
    assert re.fullmatch(r"spanbridge \d+\.\d+\.\d+\n", spanbridge("--version").out)


def test_the_summary_goes_to_stderr_unless_quiet(spanbridge):
    text = json.dumps(step_list())
    assert (
        "1 trace, 3 spans from 1 file; 120 input and 30 output tokens"
        in spanbridge("convert", "-", stdin=text).err
    )
    assert spanbridge("convert", "-q", "-", stdin=text).err == ""


def test_a_full_disk_is_an_error(spanbridge):
    result = spanbridge("convert", "-", "-o", "/dev/full", stdin=json.dumps(step_list()))
    assert (result.code, "No space left" in result.err) == (1, True)


def test_a_reader_that_leaves_ends_the_run_quietly(spanbridge, tmp_path):
    process = spanbridge.start(
        "convert", "-j4", records.write(tmp_path / "in.json", records.step_lists(2000))
    )
    process.stdout.read(2_000_000)
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (-signal.SIGPIPE, b"")


def test_captured_output_is_private(spanbridge, tmp_path):
    spanbridge("convert", "-", "--capture-content", "-o", "out", stdin=json.dumps(step_list()))
    assert (tmp_path / "out").stat().st_mode & 0o077 == 0


def test_escape_sequences_in_keys_and_file_names_stay_text(spanbridge, tmp_path):
    records.write(tmp_path / "in/a.json", step_list(**{"key\x1b[2J": 1}))
    (tmp_path / "in/\x1b]0;title\x07.json").write_text("{")
    err = spanbridge("convert", "in").err
    assert ("\x1b" in err, "key\\x1b[2J" in err, "\\x1b]0;title" in err) == (False, True, True)


def test_long_work_draws_progress_on_a_terminal(spanbridge):
    screen, terminal = pty.openpty()
    process = spanbridge.start("convert", "-", "-o", "out", stderr=terminal)
    process.stdin.write(records.json_lines([step_list()]).encode())
    process.stdin.flush()
    seen = b""
    while b"MB read" not in seen:
        seen += os.read(screen, 4096)
    process.stdin.close()
    assert process.wait(30) == 0
    while b"1 trace" not in seen:
        seen += os.read(screen, 4096)
    assert b"\r\x1b[Kspanbridge: 1 trace" in seen
    os.close(screen)
    os.close(terminal)
