"""Redaction of every string that leaves."""

import hashlib
import hmac
import json
import random
import re
import time

import pytest

from support import records, secrets
from support.receiver import Answer
from support.records import (
    chat_span,
    code_step,
    model_step,
    retrieval_span,
    root_span,
    span_tree,
    step_list,
    tool_span,
)


@pytest.fixture
def redact(convert):
    """redact(values, *flags) gives the values as they leave under capture."""

    def run(values, *flags):
        spans = convert(step_list([code_step(detail=value) for value in values]), "--capture-content", *flags)
        return [span.attributes["site.detail"] for span in spans[1:]]

    return run


def test_each_kind_is_replaced_in_any_surroundings(redact):
    rng = random.Random(1)
    frames = ["{}", "see {} now", "({}), then", "a\n{}\nb", "配送 {}。", "x: '{}'"]
    cases = [(frame, *secret) for frame in frames for _ in range(15) for secret in secrets.make(rng)]
    found = redact([frame.format(text) for frame, _, text, _ in cases])
    for (frame, kind, text, hidden), result in zip(cases, found, strict=True):
        mark = f"[REDACTED:{kind}]"
        if kind != "secret" or frame == "{}":
            assert result == frame.format(mark if kind == "private_key" else text.replace(hidden, mark))
        assert hidden not in result


HARMLESS = [
    "support_reply@3",
    "gpt-4.1-2025-04-14 and claude-3-5-sonnet-20241022 and claude-sonnet-4@20250514",
    "2026-09-23T08:20:43+00:00 2026-09-23 08:20:43.123456 +0530",
    "1790151633123456789 1790151633123456 1790151633123",
    "4bf92f35-4111-4111-8111-111111111111",
    "e55ed2e 4111111111111111a4c3b2d1e0f9a8b7c6d5e4f3",
    "4111111111111112 and 0.4111111111111111",
    "max_tokens: 600, input_tokens=2914, time_to_first_token: 0.25",
    "logo@2x.png react@18.2.0-beta.rc git@github.com:org/repo.git",
    "https://example.com:8443/a@b and a + 12 = +3.14159265358",
    "the bearer instrument; Bearer authentication is used",
    "Enter your password: then press the button",
    "client = Client(api_key=api_key, token=os.environ['T'])",
    "def f(password: Optional[str]): password = input(); token = tokenizer.decode(ids)",
    "http://localhost:3000?next=a@b, first_pass: 12345678, <b>password</b>, password: ****",
    "sk-learn-compatible-estimators and task-0123456789abcdef0123",
    "DE00370400440532013000 and 000-12-3456",
    {"type": "object", "properties": {"password": {"type": "string", "description": "Yours"}}},
    {"token": "Hello", "logprob": -0.1, "total_tokens": 4111, "created": 1790151633123456},
]


def test_what_only_looks_sensitive_is_left(redact):
    assert redact(HARMLESS) == HARMLESS


WRITTEN_AS = [
    ("POSTGRES_PASSWORD={}", "mysecretpassword"),
    ("password={}", "*Xy7pQ22z"),
    ("password:\t{}", "hunter22"),
    ("aws_secret_access_key     = {}", "wJalrXUtnFEMI/K7MDENG"),
    ("'password' => '{}'", "hunter22"),
    ('password := "{}"', "hunter22"),
    ("<password>{}</password>", "hunter22"),
    ("**Password:** {}", "hunter22"),
    ("**Password**: `{}`", "hunter22"),
    ("Your API key: {}", "9f8e7d6c5b4a3928"),
    ("DB_PASS={}", "hunter22"),
    ("AZURE_OPENAI_KEY={}", "9f8e7d6c5b4a3928"),
    ("Cookie: {}\nAccept: */*", "theme=dark; sessionid=9f8e7d6c"),
    ("Authorization: Negotiate {}", "YIIabc123def456"),
    ("password=SecretStr('{}') ", "hunter22"),
    ("x = dict(password=b'{}')", "hunter22"),
    ("\x1b[32m{}", "sk-proj-" + "abcdEFGH1234" * 2),
    ("card {}.", "\u00a0".join(["4111", "1111", "1111", "1111"])),
    ("IBAN {}.", "\u202f".join(["DE89", "3704", "0044", "0532", "0130", "00"])),
    ("call {}x12", "+1\u00a0415\u2011555\u20112671"),
    ("> {}\n> bye", "-----BEGIN PRIVATE KEY-----\n> MIIEvQIB\n> -----END PRIVATE KEY-----"),
    ('{{"credentials":{{"pw":"{}"}}}}', "hunter22"),
    ('{{"name":"X-Api-Key","value":"{}"}}', "9f8e7d6c"),
]


def test_secrets_as_people_and_programs_write_them(redact):
    found = redact([frame.format(hidden) for frame, hidden in WRITTEN_AS])
    assert [re.sub(r"\[REDACTED:\w+\]", "#", text) for text in found] == [
        frame.format("#") for frame, _ in WRITTEN_AS
    ]


def test_a_clean_text_does_not_vouch_for_one_that_differs_in_a_byte(redact):
    frames = [" " * before + "a{}b.org" + " " * after for before in range(50) for after in (1, 4, 9, 22)]
    found = redact([frame.format(sign) for frame in frames for sign in "_@_@"])
    assert ["REDACTED" in text for text in found] == [False, True] * 2 * len(frames)


def test_own_patterns_reach_into_json(redact):
    values = [{"employee": 123456}, '{"employee":123456}', '{"mrn":"A77","n":1}']
    assert redact(values, "--redact", r"\d{6}", "--redact", r'"mrn":"\w+"') == [
        {"employee": "[REDACTED:custom]"},
        '{"employee":"[REDACTED:custom]"}',
        '{[REDACTED:custom],"n":1}',
    ]


def test_values_of_secret_keys_and_map_keys(redact):
    value = {"Authorization": "Basic abc", "db": {"PASSWORD": 12345, "x-api-key": ["k1"]}, "a@example.com": 1}
    value |= {"b@example.com": 2, "card": 4111111111111111, "accessToken": "t", "input_tokens": 7}
    mask = "[REDACTED:secret]"
    assert redact([value]) == [
        {
            "Authorization": mask,
            "db": {"PASSWORD": mask, "x-api-key": [mask]},
            "[REDACTED:email]": 1,
            "[REDACTED:email]#2": 2,
            "card": "[REDACTED:card]",
            "accessToken": mask,
            "input_tokens": 7,
        }
    ]


def test_json_in_a_string_stays_json(redact):
    inner = {"to": "line\nzoë@example.com", "n": 4111111111111111, "password": 'a"b', "ok": [1.5, None]}
    expected = {"to": "line\n[REDACTED:email]", "n": "[REDACTED:card]", "password": "[REDACTED:secret]"}
    expected["ok"] = [1.5, None]
    once, twice, escaped, clean = redact(
        [
            json.dumps(inner),
            json.dumps({"body": json.dumps(inner)}),
            '["kim\\u0040example.com"]',
            '{ "a" : 1.50 }',
        ]
    )
    assert json.loads(once) == json.loads(json.loads(twice)["body"]) == expected
    assert (json.loads(escaped), clean) == (["[REDACTED:email]"], '{ "a" : 1.50 }')


def test_a_key_gives_equal_values_equal_hashes(redact, tmp_path):
    key = "a key of enough bytes"
    (tmp_path / "key").write_text(key + "\n")
    digest = hmac.new(key.encode(), b"kim@example.com", hashlib.sha256).hexdigest()[:16]
    found = redact(["kim@example.com", "to kim@example.com", "lee@example.com"], "--redact-key-file", "key")
    assert found[:2] == [f"[REDACTED:email:{digest}]", f"to [REDACTED:email:{digest}]"]
    assert found[2] != found[0]


@pytest.mark.parametrize("keyed", [False, True])
def test_redacting_again_changes_nothing(redact, tmp_path, keyed):
    (tmp_path / "key").write_text("a key of enough bytes")
    flags = ["--redact", r"[A-Z]{8}|\d{3}"] + (["--redact-key-file", "key"] if keyed else [])
    once = redact(
        [text for _, text, _ in secrets.make(random.Random(2))] + [{"token": "t"}, "no. 123"], *flags
    )
    assert redact(once, *flags) == once


def test_own_patterns_and_switching_kinds_off(redact, spanbridge):
    text = "CUST-12345 kim@example.com 123-45-6789"
    assert redact([text], "--redact", r"CUST-\d+", "--no-redact", "email") == [
        "[REDACTED:custom] kim@example.com [REDACTED:ssn]"
    ]
    assert redact([text], "--no-redact", "all") == [text]
    for flags in ["--redact", "(open"], ["--no-redact", "emails"], ["--redact-key-file", "absent"]:
        assert spanbridge("convert", "-", *flags, stdin="").code == 2


def test_a_pattern_that_hits_its_match_limit_hides_the_text(redact):
    assert redact(["a" * 60 + "!b"], "--redact", "(a+)+b") == ["[REDACTED:custom]"]


def test_long_runs_of_near_misses_take_linear_time(redact):
    pieces = [
        "1",
        "1111 ",
        "a@",
        "a.",
        "eyJ-",
        "sk-a-",
        "://a:",
        "token:",
        "+1",
        "--BEGIN ",
        "bearer ",
        "DE89",
        "pwd='",
    ]
    texts = [piece * (100_000 // len(piece)) for piece in pieces]
    started = time.monotonic()
    assert len(redact(texts)) == len(texts)
    assert time.monotonic() - started < 45, "quadratic work would take minutes"


def planted(value, text):
    """The record with `text()` added to every string but times and ids, and as a key of every object."""
    if isinstance(value, list):
        return [planted(item, text) for item in value]
    if isinstance(value, dict):
        fixed = (
            "recorded_at",
            "started_at",
            "span_id",
            "parent_id",
            "spanId",
            "traceId",
            "startTimeUnixNano",
        )
        return {key: item if key in fixed else planted(item, text) for key, item in value.items()} | {
            text(): text()
        }
    return f"{value} {text()}" if isinstance(value, str) else value


def foreign_trace(number):
    def attributes(*keys):
        nested = {
            "kvlistValue": {
                "values": [{"key": "k", "value": {"arrayValue": {"values": [{"stringValue": "v"}]}}}]
            }
        }
        return [{"key": key, "value": {"stringValue": "v"}} for key in keys] + [
            {"key": "nested", "value": nested}
        ]

    ids = {"traceId": f"{number + 1:032x}", "spanId": f"{1:016x}"}
    span = ids | {"name": "n", "traceState": "a=b", "startTimeUnixNano": "1772618400000000000"}
    span |= {"attributes": attributes("a"), "status": {"code": 2, "message": "m"}}
    span |= {
        "events": [{"name": "e", "attributes": attributes("b")}],
        "links": [ids | {"attributes": attributes("c")}],
    }
    scope = {
        "scope": {"name": "s", "version": "1", "attributes": attributes("d")},
        "schemaUrl": "u",
        "spans": [span],
    }
    return {
        "resourceSpans": [
            {"resource": {"attributes": attributes("e")}, "schemaUrl": "u", "scopeSpans": [scope]}
        ]
    }


@pytest.mark.parametrize(
    "capture", [[], ["--capture-content"], ["--capture-content", "--content-dir", "kept"]]
)
def test_secrets_in_every_string_position_reach_no_wire_file_or_terminal(
    spanbridge, receiver, tmp_path, capture
):
    rng = random.Random(3)
    hidden = set()

    def text():
        _, whole, part = rng.choice(secrets.make(rng))
        hidden.add(part)
        return rng.choice([whole, f"a {whole} b", json.dumps({"k": [whole]})])

    messages = [{"role": "user", "content": "hi"}]
    spans = [
        root_span({"channel": "web"}),
        retrieval_span(),
        chat_span(messages=messages),
        tool_span(error="no"),
    ]
    tree = span_tree(spans, input="q", later={"thumbs": "up"}, scores={"s": 1})
    corpus = [planted(record, text) for record in [step_list([code_step(), model_step()]), tree] * 6]
    corpus += [
        record | {"steps": [step | {"kind": "model"} for step in record["steps"]]} for record in corpus[::2]
    ]
    for number in range(8):
        record = planted(foreign_trace(number), text)
        first = record["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
        first["attributes"] += [{"key": "gen_ai.request.model", "value": {"stringValue": text()}}] * (
            number % 2
        )
        corpus.append(record)
    records.write(tmp_path / "in/archive.jsonl", corpus)
    flags = [*capture, "--events", "logs", "--resource", f"owner={text()}", "--keep", "*"]

    accepting, refusing = receiver(), receiver(respond=lambda _: Answer(status=500))
    results = [
        spanbridge("send", "in", *flags, *accepting.flags, "--state", "state.db", "--report", "sent.json"),
        spanbridge(
            "send", "in", *flags, *refusing.flags, "--rejects", "rejects.jsonl", "--report", "refused.json"
        ),
        spanbridge("convert", "in", *flags, "-o", "converted.jsonl"),
        spanbridge("show", "in", "--attributes", *flags),
        spanbridge("check", "in", "--json", *flags),
    ]
    assert [result.code for result in results] == [0, 1, 0, 0, 0], results[0].err
    assert len(accepting.spans) == records.span_count(corpus[:18]) + 8
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path.parent.name != "in"]
    everything = b"\n".join(
        [
            *(request.body for request in accepting.requests),
            *files,
            *(result.stdout + result.err.encode() for result in results),
        ]
    )
    assert everything.count(b"[REDACTED:") > 500
    assert [part for part in hidden if part.encode() in everything] == []
