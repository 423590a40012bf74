"""The exporter's and the resource's variables, and the rules for endpoints."""

import pytest

from support import ROOT
from support.loopback import HOST
from support.program import require_grpc
from support.receiver import Answer

ALL, TRACES = "OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_TRACES_"


@pytest.fixture
def request_under(send, receiver, archive):
    """request_under(env, *flags) returns the only request and the messages. {url} is the receiver."""

    def run(env, *flags, protocol="http/protobuf", **options):
        server = receiver(protocol, **options)
        places = {"url": server.url, "address": f"{HOST}:{server.port}"}
        env = {
            name: str(value).format(**places) for name, value in ({ALL + "ENDPOINT": "{url}"} | env).items()
        }
        result = send(None, archive(), *(str(flag).format(**places) for flag in flags), env=env)
        assert result.code == 0, result.err
        [request] = server.requests
        return request, result.err

    return run


@pytest.mark.parametrize(
    ("env", "flags", "path"),
    [
        ({}, [], "/v1/traces"),
        ({ALL + "ENDPOINT": "{url}/otlp/"}, [], "/otlp/v1/traces"),
        ({ALL + "ENDPOINT": "{url}/v1/traces"}, [], "/v1/traces/v1/traces"),
        ({TRACES + "ENDPOINT": "{url}/in"}, [], "/in"),
        ({TRACES + "ENDPOINT": "{url}"}, [], "/"),
        ({TRACES + "ENDPOINT": ""}, [], "/v1/traces"),
        ({TRACES + "ENDPOINT": "{url}/in"}, ["--endpoint", "{url}/flag?a=1"], "/flag/v1/traces?a=1"),
        ({}, ["--endpoint", "{url}/v1/traces/"], "/v1/traces"),
    ],
)
def test_http_paths(request_under, env, flags, path):
    assert request_under(env, *flags)[0].path == path


@pytest.mark.parametrize(
    ("endpoint", "insecure", "tls"),
    [
        ("{url}", "false", False),
        ("{url}", "true", True),
        ("{address}", "TRUE", False),
        ("{address}", "1", True),
        ("dns:///{address}", "true", False),
    ],
)
def test_when_grpc_uses_tls(request_under, certificates, endpoint, insecure, tls):
    env = {"PROTOCOL": "grpc", "ENDPOINT": endpoint, "INSECURE": insecure, "CERTIFICATE": certificates.ca}
    _, err = request_under({TRACES + name: value for name, value in env.items()}, protocol="grpc", tls=tls)
    assert ("INSECURE is ignored" in err) == (insecure == "1")


def test_the_traces_form_of_the_tls_files_wins(request_under, certificates):
    files = {
        "CERTIFICATE": certificates.ca,
        "CLIENT_CERTIFICATE": certificates.client_cert,
        "CLIENT_KEY": certificates.client_key,
    }
    env = {TRACES + name: path for name, path in files.items()} | {ALL + name: "absent.pem" for name in files}
    assert request_under(env, mtls=True)[0].spans


@pytest.mark.parametrize(
    ("general", "traces", "flags", "expected"),
    [
        (("HTTP/JSON", "GZip"), ("", ""), [], ("http/json", "gzip")),
        (("grpc", "gzip"), ("http/json", "none"), [], ("http/json", None)),
        (("http/json", "gzip"), ("smoke", "zip"), [], ("http/json", "gzip")),
        (
            ("grpc", "gzip"),
            ("grpc", "gzip"),
            ["--protocol", "http/protobuf", "--compression", "none"],
            ("http/protobuf", None),
        ),
    ],
    ids=["general", "traces", "bad", "flags"],
)
def test_protocol_and_compression(request_under, general, traces, flags, expected):
    names = [form + name for form in (ALL, TRACES) for name in ("PROTOCOL", "COMPRESSION")]
    request, err = request_under(
        dict(zip(names, general + traces, strict=True)), *flags, protocol=expected[0]
    )
    assert request.headers.get("content-encoding") == expected[1]
    assert err.count("is ignored") == (2 if "smoke" in traces else 0)


@pytest.mark.parametrize("spelling", ["Basic a+b/c==", "Basic%20a%2Bb%2Fc%3D%3D"])
@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_headers_arrive_intact(request_under, protocol, spelling):
    env = {
        ALL + "HEADERS": "x-general=1",
        TRACES + "HEADERS": f" Authorization = {spelling} , x-team=a,x-list=a%2Cb,",
    }
    request, _ = request_under(env, "--protocol", protocol, "--header", "X-Team=flag", protocol=protocol)
    got = [request.headers.get(name) for name in ("authorization", "x-team", "x-list", "x-general")]
    assert got == ["Basic a+b/c==", "flag", "a,b", None]


@pytest.mark.parametrize("value", ["a=hunter2%0D%0Ab: c", "a=hunter2%00", "hunter2", "Bearer hunter2=="])
def test_a_bad_header_is_refused_unquoted(send, receiver, archive, value):
    server = receiver()
    result = send(server, archive(), env={ALL + "HEADERS": value})
    assert (result.code, server.requests) == (2, []) and "hunter2" not in result.err


@pytest.mark.parametrize("timeout", ["0", "5s", "-1", "2147483648"])
def test_odd_timeouts_cut_no_request_short(request_under, timeout):
    _, err = request_under({ALL + "TIMEOUT": timeout}, respond=lambda request: Answer(delay=0.02))
    assert ("TIMEOUT is ignored" in err) == (not timeout.isdigit())


def test_batch_size(send, receiver, archive):
    server = receiver()
    send(server, archive(4), env={"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": 6})
    assert [len(request.spans) for request in server.requests] == [6, 6]


@pytest.mark.parametrize(
    ("env", "flags", "expected"),
    [
        (
            {"OTEL_RESOURCE_ATTRIBUTES": "service.name=a, team%3D=x%2Cy"},
            [],
            {"service.name": "a", "team=": "x,y"},
        ),
        ({"OTEL_RESOURCE_ATTRIBUTES": "service.name=a", "OTEL_SERVICE_NAME": "b"}, [], {"service.name": "b"}),
        (
            {"OTEL_RESOURCE_ATTRIBUTES": "k=1", "OTEL_SERVICE_NAME": "b"},
            ["--service-name", "c", "--resource", "k=2"],
            {"service.name": "c", "k": "2"},
        ),
        (
            {"OTEL_RESOURCE_ATTRIBUTES": "k=1,service.name=a,broken"},
            [],
            {"service.name": "ferry_desk", "k": None},
        ),
    ],
)
def test_resource(request_under, env, flags, expected):
    request, err = request_under(env, *flags)
    assert {key: request.spans[0].resource.get(key) for key in expected} == expected
    assert ("is ignored" in err) == (None in expected.values())


def test_limits(request_under):
    env = {"OTEL_ATTRIBUTE_COUNT_LIMIT": 1, "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": 7}
    assert max(len(span.attributes) for span in request_under(env)[0].spans) == 7
    env = {"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": 2, "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT": 5}
    assert max(len(span.attributes.get("site.title", "")) for span in request_under(env)[0].spans) == 5


def test_a_configuration_file_is_not_ignored_silently(request_under):
    assert "OTEL_CONFIG_FILE is ignored" in request_under({"OTEL_CONFIG_FILE": "otel.yaml"})[1]


def test_log_records_stay_with_the_server_that_the_headers_are_for(send, receiver):
    server, other = receiver(), receiver()
    arguments = [None, ROOT / "examples" / "booking.json", "--events", "logs"]
    env = {TRACES + "ENDPOINT": f"{server.url}/spans", TRACES + "HEADERS": "api-key=hunter2"}
    assert send(*arguments, env=env | {ALL + "LOGS_ENDPOINT": f"{other.url}/logs"}).code == 2
    assert send(*arguments, env=env | {ALL + "LOGS_ENDPOINT": f"{server.url}/logs"}).code == 0
    assert (sorted(request.path for request in server.requests), other.requests) == (["/logs", "/spans"], [])


@pytest.mark.parametrize(
    "endpoint", ["{host}:{port}", "ftp://{host}:{port}", "http://", "http://me:hunter2/@{host}:{port}"]
)
def test_a_bad_endpoint_is_refused_unquoted(send, receiver, archive, endpoint):
    result = send(None, archive(), "--endpoint", endpoint.format(host=HOST, port=receiver().port))
    assert result.code == 2 and "endpoint" in result.err and "hunter2" not in result.err


def test_a_grpc_endpoint_without_a_scheme_gets_a_hint(send, receiver, archive):
    server = receiver("grpc")
    result = send(
        None, archive(), "--protocol", "grpc", "--endpoint", f"{HOST}:{server.port}", "--retry-for", 0
    )
    assert result.code == 1 and "write http://" in result.err


@pytest.mark.parametrize(
    ("port", "served", "spoken"), [(4317, "grpc", "http/protobuf"), (4318, "http/protobuf", "grpc")]
)
def test_the_other_protocols_port_gets_a_hint(send, receiver, archive, port, served, spoken):
    require_grpc()
    server = receiver(served)
    server.stop()
    server.port = port
    try:
        server.start()
    except OSError:
        server.port = 0
        server.start()
        pytest.skip(f"port {port} belongs to another program")
    result = send(server, archive(), "--protocol", spoken, "--retry-for", 0)
    assert result.code == 1 and f"try --protocol {served}" in result.err
