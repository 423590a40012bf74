"""Content in files: --blob-root reads it, and --content-dir writes it."""

import hashlib
import json
import os
from pathlib import Path
from urllib.parse import unquote

import pytest

from support.records import chat_span, root_span, span_tree


def referring_to(prompt, completion=None):
    chat = chat_span(
        rendered_prompt=None, completion=None, rendered_prompt_ref=prompt, completion_ref=completion
    )
    return span_tree([root_span(), chat])


@pytest.fixture
def blobs(tmp_path):
    (tmp_path / "blobs/run 1").mkdir(parents=True)
    (tmp_path / "blobs/run 1/prompt.txt").write_text("Write to kim@example.com")
    (tmp_path / "blobs/run 1/answer.txt").write_bytes(b"Done \xff")
    (tmp_path / "outside.txt").write_text("OUTSIDE")
    (tmp_path / "blobs/link.txt").symlink_to("../outside.txt")
    (tmp_path / "blobs/up").symlink_to("..")
    os.mkfifo(tmp_path / "blobs/pipe")
    return ["--blob-root", "blobs"]


def test_a_blob_is_routed_as_if_it_had_been_inline_but_only_under_capture(convert, blobs):
    record = referring_to("blob://run%201/prompt.txt", "blob://run%201/answer.txt?v=2")
    inline = span_tree(
        [root_span(), chat_span(rendered_prompt="Write to kim@example.com", completion="Done \ufffd")]
    )
    expected = convert(inline, "--capture-content")[1].attributes
    assert convert(record, "--capture-content", *blobs)[1].attributes.items() > expected.items()
    assert convert(record, *blobs) == convert(record)


def test_nothing_outside_the_root_is_read_and_each_miss_is_counted(spanbridge, blobs, tmp_path):
    paths = ["../outside.txt", "%2e%2e/outside.txt", "link.txt", "up/outside.txt", f"{tmp_path}/outside.txt"]
    paths += ["run%201/../../outside.txt", "absent.txt", "run%201", "pipe", ""]
    text = json.dumps([referring_to(f"blob://{path}") for path in paths])
    result = spanbridge("convert", "-", "--capture-content", *blobs, stdin=text)
    assert (result.code, "OUTSIDE" in result.out) == (0, False)
    assert f"blobs missing: {len(paths)}" in result.err


def test_content_dir_holds_redacted_messages_under_their_hash(convert, tmp_path):
    record = span_tree([root_span(), chat_span(rendered_prompt="I am kim@example.com"), chat_span("again")])
    inline = convert(record, "--capture-content")[1].attributes
    found = convert(record, "--capture-content", "--content-dir", "my content")[1].attributes
    for key in "gen_ai.input.messages", "gen_ai.output.messages":
        path = Path(unquote(found[f"{key}_ref"].removeprefix("file://")))
        assert key not in found
        assert json.loads(path.read_text()) == inline[key]
        assert (path.stem, path.stat().st_mode & 0o777) == (
            hashlib.sha256(path.read_bytes()).hexdigest(),
            0o600,
        )
    assert len(list((tmp_path / "my content").iterdir())) == 3


def test_content_dir_needs_capture(spanbridge, tmp_path):
    assert spanbridge("convert", "-", "--content-dir", "kept", stdin=json.dumps(span_tree())).code == 2
    assert not (tmp_path / "kept").exists()
