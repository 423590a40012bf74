"""spanbridge exec and spanbridge span."""

import os
import pty
import signal
import sys
import threading

import pytest

from support import otlp
from support.loopback import wait_until
from support.receiver import Answer

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
INCOMING = {"TRACEPARENT": f"00-{TRACE}-{PARENT}-01", "TRACESTATE": "a=1"}
WAIT = ["--wait", "60s"]


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_exec_passes_streams_context_and_status_through(spanbridge, receiver, protocol):
    backend = receiver(protocol)
    script = 'cat; echo "$TRACEPARENT $TRACESTATE"; echo zebra >&2; exit 3'
    result = spanbridge(
        "exec", *backend.flags, *WAIT, "--", "/bin/sh", "-c", script, stdin="in\n", env=INCOMING
    )
    (span,) = backend.spans
    assert (result.code, result.out, result.err) == (3, f"in\n00-{TRACE}-{span.span_id}-01 a=1\n", "zebra\n")
    assert (span.name, span.trace_id, span.parent_id, span.status_code) == ("sh", TRACE, PARENT, otlp.ERROR)
    assert (span.attributes["process.exit.code"], span.attributes["error.type"]) == (3, "3")
    assert "zebra" not in str(span)


def test_exec_captures_arguments_on_request_and_nests(spanbridge, receiver):
    backend = receiver()
    inner = [str(spanbridge.path), "span", *backend.flags, "--name", "ann@example.com"]
    outer = ["--kind", "tool", "--name", "deploy", "--capture-content"]
    assert spanbridge("exec", *backend.flags, *WAIT, *outer, "--", *inner).code == 0
    child, parent = backend.spans
    assert (child.trace_id, child.parent_id, parent.name) == (
        parent.trace_id,
        parent.span_id,
        "execute_tool deploy",
    )
    assert parent.start <= child.start <= parent.end and parent.status_code == otlp.UNSET
    assert parent.attributes["process.command_args"][1:-1] == inner[1:-1] and "ann@" not in str(parent)


@pytest.mark.parametrize(("command", "code"), [("./absent", 127), ("/etc/passwd", 126)])
def test_exec_gives_the_shells_status_for_what_cannot_run(spanbridge, receiver, command, code):
    backend = receiver()
    result = spanbridge("exec", *backend.flags, *WAIT, "--", command)
    assert result.code == code == backend.spans[0].attributes["process.exit.code"] and command in result.err


@pytest.mark.parametrize(("trap", "code"), [("", -signal.SIGTERM), ("trap 'exit 7' TERM;", 7)])
def test_exec_passes_a_signal_on_and_ends_as_the_command_does(spanbridge, receiver, trap, code):
    backend = receiver()
    script = f"{trap} echo ready; while :; do sleep 0.02; done"
    process = spanbridge.start("exec", *backend.flags, *WAIT, "--", "sh", "-c", script)
    process.stdout.readline()
    process.terminate()
    process.communicate(timeout=60)
    assert process.returncode == code
    assert backend.spans[0].attributes["error.type"] == ("7" if trap else "SIGTERM")


def test_killing_exec_kills_the_command(spanbridge, receiver):
    process = spanbridge.start("exec", *receiver().flags, "--", "sh", "-c", "echo ready; exec sleep 100")
    process.stdout.readline()
    process.kill()
    process.communicate(timeout=30)


def test_ctrl_c_reaches_the_command_once(spanbridge, receiver):
    script = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
print(flush=True)
while (info := signal.sigwaitinfo([signal.SIGINT, signal.SIGTERM])).si_signo == signal.SIGINT:
    print("from", info.si_pid, flush=True)
"""
    keyboard, terminal = pty.openpty()
    process = spanbridge.start(
        *("exec", *receiver().flags, *WAIT, "--", sys.executable, "-c", script),
        start_new_session=True,
        preexec_fn=lambda: os.close(os.open(os.ttyname(terminal), os.O_RDWR)),
    )
    process.stdout.readline()
    # Stopped, exec sees the signal only after the command has, so that the two cannot merge.
    process.send_signal(signal.SIGSTOP)
    os.write(keyboard, b"\x03")
    assert process.stdout.readline() == b"from 0\n"
    process.send_signal(signal.SIGCONT)
    process.terminate()
    assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 0)
    os.close(keyboard)
    os.close(terminal)


def test_exec_does_not_wait_for_a_slow_backend_and_the_span_still_arrives(spanbridge, receiver):
    returned = threading.Event()
    backend = receiver(respond=lambda request: None if returned.wait(30) else Answer(status=400))
    result = spanbridge("exec", *backend.flags, "--timeout", "0", "--", "true")
    returned.set()
    assert result.code == 0 and "background" in result.err
    wait_until(lambda: backend.spans)


def test_exec_does_not_wait_for_an_absent_backend_and_keeps_trying(spanbridge, receiver):
    backend = receiver()
    backend.stop()
    result = spanbridge("exec", *backend.flags, "--wait", "1h", "--retry-for", "30s", "--", "echo", "ran")
    backend.start()
    assert (result.code, result.out) == (0, "ran\n") and "cannot reach" in result.err
    wait_until(lambda: backend.spans)


def test_exec_runs_the_command_under_a_broken_configuration(spanbridge, receiver):
    env = {"OTEL_EXPORTER_OTLP_HEADERS": "broken", "TRACEPARENT": "broken", "TRACESTATE": "a=1"}
    result = spanbridge("exec", *receiver().flags, *WAIT, "--", "sh", "-c", "echo ran $TRACESTATE", env=env)
    assert (result.code, result.out) == (0, "ran\n")
    assert "OTEL_EXPORTER_OTLP_HEADERS" in result.err and "TRACEPARENT is malformed" in result.err


def test_disabled_commands_send_nothing_and_leave_the_context_alone(spanbridge, receiver):
    backend, env = receiver(), INCOMING | {"OTEL_SDK_DISABLED": "true"}
    for command in (
        ["exec", *backend.flags, "--", "printenv", "TRACEPARENT"],
        ["span", *backend.flags, "-n", "a"],
    ):
        result = spanbridge(*command, env=env)
        assert (result.code, result.out.strip(), backend.requests) == (0, INCOMING["TRACEPARENT"], [])


def test_span_sends_a_model_call(spanbridge, receiver):
    backend = receiver()
    step = "--kind model --name openai/small --tokens-in 9 --tokens-out 2 -a zone=007 --number tries=2"
    rest = "--input zebra --output zebra --error zebra --error-type 429"
    rest += " --end 2026-09-23T08:20:00Z --duration 1.5s"
    result = spanbridge("span", *backend.flags, *step.split(), *rest.split())
    (span,) = backend.spans
    assert (result.code, result.out) == (0, f"00-{span.trace_id}-{span.span_id}-03\n")
    assert (span.name, span.end, span.duration) == ("chat small", 1790151600 * 10**9, 1_500_000_000)
    expected = {"gen_ai.usage.input_tokens": 9, "zone": "007", "tries": 2, "error.type": "429"}
    assert expected.items() <= span.attributes.items()
    assert "zebra" not in str(span) and "gen_ai.output.messages" in result.err


def test_span_fails_when_its_span_is_not_delivered(spanbridge, receiver):
    backend = receiver(respond=lambda request: Answer(status=401))
    assert spanbridge("span", *backend.flags, "--name", "a").code == 1
    backend.stop()
    assert spanbridge("span", *backend.flags, "--name", "a", "--retry-for", "0").code == 1


@pytest.mark.parametrize(
    "call",
    [
        "exec true",
        "exec --",
        "exec stray -- true",
        "span",
        "span stray",
        "span -n a --traceparent 00-1",
        "span -n a --number k=x",
        "span -n a --start 2026-09-24 --end 2026-09-23",
        "span -n a --start 2026-09-23 --end 2026-09-24 --duration 1s",
    ],
)
def test_a_wrong_call_is_refused(spanbridge, receiver, call):
    backend = receiver()
    command, *rest = call.split()
    result = spanbridge(command, *backend.flags, *rest)
    assert (result.code, result.out, backend.requests) == (2, "", []) and "error" in result.err
