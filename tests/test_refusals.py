"""Input past a stated limit is refused within a cap on memory and time, and the rest goes through."""

import gzip
import json
import resource
import subprocess

import pytest

from support.records import chat_span, root_span, span_tree, step_list

GOOD = json.dumps(step_list()).encode()
MIB = 1 << 20


@pytest.fixture
def capped(spanbridge):
    """capped(mebibytes, *args) runs the program within that much memory and a minute."""

    def run(mebibytes, *args):
        # A sanitizer maps terabytes of shadow memory before the program starts.
        cap = resource.RLIM_INFINITY if b"san.so" in spanbridge.path.read_bytes() else mebibytes * MIB
        process = spanbridge.start(
            *args,
            "--jobs",
            "1",
            stdin=subprocess.DEVNULL,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
        )
        out, err = process.communicate(timeout=60)
        return process.returncode, out.count(b"\n"), err.decode()

    return run


@pytest.mark.parametrize(("start", "between", "end"), [(b"[", b",", b"]"), (b"", b"\n", b"\n")])
def test_a_record_past_256_mib(capped, tmp_path, start, between, end):
    filler = gzip.compress(b"x" * 16 * MIB, 1) * 40
    parts = (
        gzip.compress(start + GOOD + between + b'{"steps": "'),
        filler,
        gzip.compress(b'"}' + between + GOOD + end),
    )
    (tmp_path / "large.gz").write_bytes(b"".join(parts))
    code, traces, err = capped(480, "convert", "large.gz")
    assert (code, traces, err.count("error:")) == (1, 2, 1)
    assert "limit of 256 MiB" in err


def test_a_protobuf_length_past_256_mib(capped, tmp_path):
    (tmp_path / "large.pb").write_bytes(b"\n\x81\x80\x80\x80\x04\n\x02\n\x00")
    assert "limit of 256 MiB" in capped(64, "convert", "large.pb")[2]


@pytest.mark.parametrize("opening", [b'{"a":[', b'{"a":[\n'])
def test_nesting_past_512_levels(capped, tmp_path, opening):
    (tmp_path / "deep.json").write_bytes(opening * 20_000 + b"\n" + b" ]}" * 20_000 + b"\n" + GOOD)
    code, traces, err = capped(64, "convert", "deep.json")
    assert (code, traces, "limit of 512 levels" in err) == (1, 1, True)


def test_packing_past_five_layers(capped, tmp_path):
    packed = GOOD
    for layers in range(1, 7):
        packed = gzip.compress(packed)
        (tmp_path / f"{layers}.gz").write_bytes(packed)
    code, traces, err = capped(64, "convert", "5.gz", "6.gz")
    assert (code, traces, "6.gz: packed in more than the limit of 5 layers" in err) == (1, 1, True)


def test_a_blob_and_a_result_file_past_64_mib(capped, tmp_path):
    with (tmp_path / "large.json").open("wb") as sparse:
        sparse.truncate(4096 * MIB)
    chat = chat_span(rendered_prompt=None, rendered_prompt_ref="blob://large.json")
    (tmp_path / "trace.json").write_text(json.dumps(span_tree([root_span(), chat])))
    code, traces, err = capped(64, "convert", "trace.json", "--capture-content", "--blob-root", ".")
    assert (code, traces, "blobs missing: 1" in err) == (0, 1, True)
    code, _, err = capped(128, "convert", "trace.json", "--results", "large.json")
    assert (code, "larger than the limit" in err) == (2, True)
