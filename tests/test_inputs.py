"""Files, folders, streams and archives; and what happens to broken ones."""

import gzip
import io
import json
import os
import random
import subprocess
import tarfile
import zipfile

import pytest

from support import otlp, records
from support.records import json_lines, span_count, step_list

CORPUS = records.step_lists(400, seed=3)
FEW = CORPUS[:3]


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


LINES = json_lines(CORPUS).encode()
MEMBERS = {
    "a/1.jsonl": json_lines(CORPUS[:100]).encode(),
    "a/package.json": b'{"name": "app"}',
    "a/._1.jsonl": b"\0\5\26\7\0\2\0\0Mac OS X",
    "README": b"notes",
    "b/2.json.gz": gzip.compress(json.dumps(CORPUS[100:]).encode()),
}
CONTAINERS = {
    "array on one line": json.dumps(CORPUS).encode(),
    "indented array": json.dumps(CORPUS, indent=2).encode(),
    "unindented array": json.dumps(CORPUS, indent=0).encode(),
    "end to end": "".join(map(json.dumps, CORPUS)).encode(),
    "indented, end to end": "".join(json.dumps(record, indent=1) for record in CORPUS).encode(),
    "arrays joined by commas": f"{json.dumps(CORPUS[:7])},{json.dumps(CORPUS[7:])}".encode(),
    "marks, CRLF and blank lines": b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n\r\n\xef\xbb\xbf"),
    "no last line end": LINES[:-1],
    "gzip in two members": gzip.compress(LINES[:5000]) + gzip.compress(LINES[5000:]),
    "gzip with padding": gzip.compress(LINES[:5000]) + bytes(40_000) + gzip.compress(LINES[5000:]) + bytes(9),
    "zstd": zstd(LINES),
    "zip in a tar.gz": gzip.compress(tar({"a.zip": zipped(MEMBERS)})),
    "tar": tar(MEMBERS),
    "tar.gz": gzip.compress(tar(MEMBERS)),
    "tar.zst": zstd(tar(MEMBERS)),
    "zip": zipped(MEMBERS),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_output_from_a_file_or_a_pipe(spanbridge, tmp_path, name):
    (tmp_path / "input").write_bytes(CONTAINERS[name])
    expected = spanbridge("convert", "-", "--jobs", "1", stdin=LINES)
    assert expected.out.count('"spanId"') == span_count(CORPUS)
    for result in spanbridge("convert", "input", "-j3"), spanbridge("convert", "-", stdin=CONTAINERS[name]):
        assert (result.code, result.stdout == expected.stdout) == (0, True), result.err


def test_a_folder_is_searched_in_order_and_what_is_no_trace_is_counted(spanbridge, tmp_path):
    for name, record in zip(["run-2/trace.json", "run-10/deep/trace.log", "z.jsonl.1"], FEW, strict=True):
        records.write(tmp_path / "archive" / name, record)
    (tmp_path / "archive/package.json").write_text('{"name": "app", "steps": [{"run": "make"}]}')
    (tmp_path / "archive/notes.md").write_text("[a link](x)")
    (tmp_path / "archive/run-2/up").symlink_to("..")
    os.mkfifo(tmp_path / "archive/pipe")
    result = spanbridge("convert", "archive")
    assert (result.code, result.out) == (0, spanbridge("convert", "-", stdin=json_lines(FEW)).out)
    assert "JSON but no trace: 1" in result.err
    assert "not JSON: 1" in result.err


def test_output_inside_the_input_folder_is_not_read_and_an_input_is_not_overwritten(spanbridge, tmp_path):
    path = records.write(tmp_path / "archive/a.jsonl", CORPUS)
    assert spanbridge("convert", "archive", "-o", "archive/z.jsonl").code == 0
    assert (tmp_path / "archive/z.jsonl").read_text().count("\n") == len(CORPUS)
    assert spanbridge("convert", path, "-o", path).code == 2
    assert path.read_bytes() == LINES


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"name": "app"}', "step-list"),
        (b'{"traceEvents": []}', "Chrome"),
        (b"[1, 2]", "no trace"),
        (b"", "empty"),
        (b"[]", "no trace found"),
        (b"hello there", "not JSON"),
        (repr(step_list()).encode(), "json.dumps"),
        (json.dumps(step_list()).encode("utf-16"), "UTF-16"),
        (json.dumps(step_list()).encode("utf-16-be"), "UTF-16"),
        (json.dumps(step_list(example="café"), ensure_ascii=False).encode("cp1252"), "not UTF-8"),
        (b"\xfd7zXZ\0rest", "xz"),
    ],
)
def test_a_named_file_without_a_trace_is_an_error_that_names_the_cause(spanbridge, tmp_path, data, cause):
    (tmp_path / "trace.json").write_bytes(data)
    result = spanbridge("convert", "trace.json")
    assert (result.code, result.out) == (1, "")
    assert cause in result.err


def test_a_line_cut_anywhere_costs_that_line_only(spanbridge):
    first, victim, last = (json.dumps(record) for record in FEW)
    cuts = range(1, len(victim), 3)
    result = spanbridge(
        "check", "--json", "-", stdin="".join(f"{first}\n{victim[:cut]}\n{last}\n" for cut in cuts)
    )
    report = json.loads(result.out)
    assert (result.code, report["traces"]) == (1, 2 * len(cuts))
    assert [problem["line"] for problem in report["unreadable"]] == [3 * n + 2 for n in range(len(cuts))]


@pytest.mark.parametrize(
    "damage", [('"level": 1,', '"level": 1'), ('"level"', '"level'), ('"steps": [', '"steps": [[')]
)
def test_damage_inside_an_indented_array_costs_one_record(spanbridge, damage):
    parts = json.dumps(FEW, indent=2).split(damage[0])
    result = spanbridge(
        "convert", "-", stdin=damage[0].join([parts[0], parts[1] + damage[1] + parts[2], parts[3]])
    )
    assert (result.code, result.out.count("\n")) == (1, 2), result.err


def test_a_syntax_error_is_located_without_quoting_the_text(spanbridge):
    text = json.dumps(step_list(), indent=1).replace('"twelve sailings"', "twelve sailings")
    line = text[: text.index("twelve")].count("\n") + 1
    result = spanbridge("convert", "-", stdin=text)
    assert f"standard input:{line}: not valid JSON" in result.err
    assert "twelve" not in result.err


@pytest.mark.parametrize("name", ["array on one line", "gzip in two members", "zstd", "tar", "tar.gz", "zip"])
def test_a_truncated_file_is_reported(spanbridge, name):
    data = CONTAINERS[name]
    result = spanbridge("convert", "-", stdin=data[: len(data) * 3 // 5])
    assert result.code == 1
    assert "truncated" in result.err or "cut short" in result.err


def test_an_unclosed_array_and_a_bad_checksum_are_reported(spanbridge):
    result = spanbridge("convert", "-", stdin=json.dumps(FEW)[:-1])
    assert (result.code, result.out.count("\n")) == (1, 3)
    for packed in gzip.compress(LINES), gzip.compress(tar(MEMBERS)):
        result = spanbridge("convert", "-", stdin=packed[:-8] + bytes(4) + packed[-4:])
        assert (result.code, "damaged" in result.err) == (1, True)


def test_too_deep_a_record_is_refused_and_its_neighbours_go_through(spanbridge):
    deep = '{"steps": ' + "[" * 100_000 + "]" * 100_000 + "}"
    result = spanbridge("convert", "-", stdin=f"[{json.dumps(FEW[0])},{deep},{json.dumps(FEW[1])}]")
    assert (result.code, result.out.count("\n")) == (1, 2)
    assert "limit of 512 levels" in result.err


def test_random_damage_never_crashes_or_gives_bad_output(spanbridge):
    rng = random.Random(5)
    lines = []
    for record in records.step_lists(300, seed=8) + records.span_trees(300, seed=8):
        text = bytearray(json.dumps(record).encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 3)] = rng.choice(
                [b"", b"0", b"-", b"\xff", b'"', b"\\", b"null", b"[", b"}"]
            )
        lines.append(bytes(text))
    result = spanbridge("convert", "-", "--capture-content", stdin=b"\n".join(lines))
    assert result.code == 1
    assert len(otlp.spans_of_json(result.out)) > 100


def test_a_live_stream_is_handed_on_before_it_ends(spanbridge):
    process = spanbridge.start("convert", "-")
    for record in FEW:
        process.stdin.write(json_lines([record]).encode())
        process.stdin.flush()
        assert len(otlp.spans_of_json(process.stdout.readline())) == span_count([record])
    process.stdin.close()
    assert process.wait(30) == 0


@pytest.mark.parametrize(("suffix", "tool"), [("gz", "gzip"), ("zst", "zstd")])
def test_compressed_output_opens_with_the_stock_tool(spanbridge, tmp_path, suffix, tool):
    assert spanbridge("convert", "-", "-o", f"out.jsonl.{suffix}", stdin=LINES).code == 0
    unpacked = subprocess.run(
        [tool, "-dc", tmp_path / f"out.jsonl.{suffix}"], capture_output=True, check=True
    )
    assert unpacked.stdout == spanbridge("convert", "-", stdin=LINES).stdout


@pytest.mark.parametrize("writer", ["convert -o", "show --html", "send --report", "send --rejects"])
def test_a_file_in_an_input_folder_is_replaced_only_if_it_is_an_earlier_output(
    spanbridge, receiver, tmp_path, writer
):
    command, flag = writer.split()
    run = [command, "archive", *(receiver().flags if command == "send" else []), flag]
    path = records.write(tmp_path / "archive/deep/a.jsonl", FEW)
    result = spanbridge(*run, path)
    assert (result.code, "is an input too" in result.err, path.read_text()) == (2, True, json_lines(FEW))
    for name in ["archive/out", "archive/out.gz"]:
        assert [spanbridge(*run, name).code for _ in range(2)] == [0, 0]
        (tmp_path / name).unlink()


def test_a_zip_member_with_a_damaged_header_is_reported(spanbridge):
    data = zipped({f"{n}.json": json.dumps(record) for n, record in enumerate(FEW)})
    at = data.index(b"PK\3\4", 4)
    result = spanbridge("convert", "-", stdin=data[:at] + b"XXXX" + data[at + 4 :])
    assert (result.code, result.out.count("\n")) == (1, 2)
    assert "2 of its 3 members" in result.err


def test_a_cut_first_line_in_a_folder_costs_that_line_only(spanbridge, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/app.log.1").write_text(json_lines(FEW)[5:])
    result = spanbridge("convert", "logs")
    assert (result.code, result.out.count("\n")) == (1, 2)
    assert "app.log.1:1:" in result.err
