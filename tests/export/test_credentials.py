"""Credentials reach their backend, and no other place."""

import base64
import re

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.receiver import Answer, in_turn

AWS = {
    "AWS_ACCESS_KEY_ID": "test-id",
    "AWS_SECRET_ACCESS_KEY": "test/secret+key",
    "AWS_SESSION_TOKEN": "sesame-sesame",
}


def test_a_header_from_a_file_as_editors_save_it(send, receiver, archive, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    server = receiver()
    assert send(server, archive(), "--header-file", "X-Api-Key=key").code == 0
    assert server.requests[0].headers["x-api-key"] == "open sesame"


def test_a_token_from_a_pipe_serves_every_request(send, receiver, archive):
    server = receiver()
    result = send(
        server, archive(3), "--bearer-token-file", "/dev/stdin", "--batch-spans", 3, stdin="sesame\n"
    )
    assert result.code == 0
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer sesame"] * 3


@pytest.mark.parametrize("name", ["absent", "empty"])
def test_a_token_file_without_a_token(send, receiver, archive, tmp_path, name):
    (tmp_path / "empty").write_text("\n")
    result = send(receiver(), archive(), "--bearer-token-file", name)
    assert result.code == 2 and name in result.err


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_rotated_token_is_picked_up(send, receiver, archive, tmp_path, protocol):
    token = tmp_path / "token"
    token.write_text("first")

    def expire_after_one_request(request):
        if request.index and request.headers["authorization"] != "Bearer second":
            token.write_text("second")
            return Answer(status=401, code=16)
        return None

    server = receiver(protocol, expire_after_one_request)
    result = send(server, archive(3), "--bearer-token-file", token, "--batch-spans", 3, "--concurrency", 1)
    assert (result.counts, len(server.requests)) == ((9, 0, 0), 4)


@pytest.mark.parametrize("traces", [1, 1500], ids=["small", "over-a-megabyte"])
def test_sigv4_agrees_with_botocore(send, receiver, archive, traces):
    server = receiver()
    assert send(server, archive(traces), "--aws-sigv4", "eu-west-1", "--jobs", 1, env=AWS).code == 0
    got = max(server.requests, key=lambda request: request.size)
    assert (got.size > 1 << 20) == (traces > 1)
    scope, names, signature = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=test-id/\d+/(\S+), SignedHeaders=(\S+), Signature=(\w+)",
        got.headers["authorization"],
    ).groups()
    signed = {name: got.headers[name] for name in names.split(";")}
    assert (scope, signed["x-amz-security-token"]) == (
        "eu-west-1/xray/aws4_request",
        AWS["AWS_SESSION_TOKEN"],
    )
    request = AWSRequest("POST", server.url + got.path, signed, got.body)
    request.context["timestamp"] = signed["x-amz-date"]
    signer = SigV4Auth(Credentials(*AWS.values()), "xray", "eu-west-1")
    assert signature == signer.signature(
        signer.string_to_sign(request, signer.canonical_request(request)), request
    )


def test_sigv4_without_keys(send, receiver, archive):
    result = send(receiver(), archive(), "--aws-sigv4", "eu-west-1", env=dict.fromkeys(AWS))
    assert result.code == 2 and "AWS_ACCESS_KEY_ID" in result.err


@pytest.mark.parametrize(
    ("endpoint", "flags"),
    [
        ("http://{}", ["--header", "authorization=Key sesame-sesame"]),
        ("http://{}", ["--aws-sigv4", "eu-west-1"]),
        ("http://me:sesame-sesame@{}", []),
        ("http://{}?k=sesame-sesame", []),
    ],
    ids=["header", "aws", "password", "query"],
)
def test_a_credential_that_the_backend_quotes_is_not_shown(send, receiver, archive, endpoint, flags):
    login = base64.b64encode(b"me:sesame-sesame").decode()
    quoted = "sesame-sesame " + (login if "@" in endpoint else "")
    server = receiver(respond=in_turn(Answer(status=500, message=f"we do not know {quoted}")))
    url = endpoint.format(server.url.removeprefix("http://"))
    result = send(None, archive(), "--endpoint", url, *flags, env=AWS)
    shown = result.err + str(result.report)
    assert "we do not know" in shown and "sesame" not in shown and login not in shown


def test_a_token_in_the_path_is_not_shown(send, receiver, archive):
    server, token = receiver(respond=in_turn(Answer(status=404))), "Sesame" * 8
    result = send(None, archive(), "--endpoint", f"{server.url}/receiver/{token}")
    assert server.requests[0].path == f"/receiver/{token}/v1/traces"
    assert f"{server.url}/receiver/" in result.err and "Sesame" not in result.err


@pytest.mark.parametrize("status", [301, 307, 308])
def test_a_redirect_within_the_origin_is_followed(send, receiver, archive, status):
    server = receiver(respond=in_turn(Answer(status=status, headers={"location": "/moved"})))
    assert send(server, archive(), "--header", "api-key=sesame").counts == (3, 0, 0)
    moved = server.requests[1]
    assert (moved.path, moved.headers["api-key"], len(moved.spans)) == ("/moved", "sesame", 3)


def test_a_redirect_to_another_origin_is_not(send, receiver, archive):
    other = receiver()
    server = receiver(respond=in_turn(Answer(status=307, headers={"location": f"{other.url}/v1/traces"})))
    result = send(server, archive(), "--header", "api-key=sesame")
    assert (result.counts, other.requests) == ((0, 0, 3), [])
    assert other.url in result.err


def test_a_redirect_loop_ends(send, receiver, archive):
    server = receiver(respond=lambda request: Answer(status=307, headers={"location": "/again"}))
    assert send(server, archive()).counts == (0, 0, 3)
