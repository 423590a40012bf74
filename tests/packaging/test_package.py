"""The .deb and the ways to build against the library, all from outside the checkout."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from support import ROOT, records
from support.program import PROGRAM, clean_environment

pytestmark = pytest.mark.packaging


def run(*command, cwd=None, env=None):
    environment = clean_environment() | {name: str(value) for name, value in (env or {}).items()}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", PROGRAM.parent / "CPackConfig.cmake", cwd=folder)
    (package,) = folder.glob("spanbridge_*.deb")
    return package


@pytest.fixture(scope="module")
def usr(deb):
    run("dpkg-deb", "--extract", deb, deb.parent / "root")
    return deb.parent / "root" / "usr"


@pytest.fixture(scope="module")
def library(usr):
    (path,) = usr.rglob("libspanbridge.so.0")
    return path


@pytest.fixture
def project(tmp_path):
    shutil.copy(ROOT / "examples" / "first_trace.c", tmp_path)
    shutil.copy(Path(__file__).with_name("consumer.cmake"), tmp_path / "CMakeLists.txt")
    return tmp_path


def assert_sends_a_trace(program, backend, **env):
    run(program, env=env | {"OTEL_EXPORTER_OTLP_ENDPOINT": backend.url})
    assert [span.name for span in backend.spans] == ["chat gpt-4.1", "invoke_workflow support"]


def test_the_package_names_its_dependencies_and_nothing_of_the_build(deb, usr, library):
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("libc6", "libcurl", "libsimdjson", "libsqlite3"))
    assert "soname: [libspanbridge.so.0]" in run("readelf", "-d", library)
    for path in (usr / "bin" / "spanbridge", library):
        assert "PATH" not in run("readelf", "-d", path)
    assert [
        path for path in usr.rglob("*") if path.is_file() and bytes(ROOT) + b"/" in path.read_bytes()
    ] == []


def test_the_packaged_program_sends_an_archive(usr, receiver, tmp_path):
    backend, traces = receiver(), records.step_lists(20) + records.span_trees(5)
    with tarfile.open(tmp_path / "runs.tar.gz", "w:gz") as archive:
        archive.add(records.write(tmp_path / "runs.jsonl", traces), "runs.jsonl")
    run(
        usr / "bin/spanbridge",
        "send",
        "runs.tar.gz",
        *backend.flags,
        cwd=tmp_path,
        env={"XDG_STATE_HOME": tmp_path},
    )
    assert len(backend.spans) == records.span_count(traces)


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-x", "c++"]], ids=["c", "c++"])
def test_pkg_config(project, library, receiver, compiler):
    flags = run(
        "pkg-config",
        "--cflags",
        "--libs",
        "spanbridge",
        env={"PKG_CONFIG_PATH": library.parent / "pkgconfig"},
    )
    run(
        *compiler,
        "-Wall",
        "-Wpedantic",
        "-Werror",
        "first_trace.c",
        *flags.split(),
        "-o",
        "consumer",
        cwd=project,
    )
    assert_sends_a_trace(project / "consumer", receiver(), LD_LIBRARY_PATH=library.parent)


def test_find_package(project, usr, receiver):
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={usr}", cwd=project)
    run("cmake", "--build", "build", cwd=project)
    assert str(usr) in run("ldd", project / "build" / "consumer")
    assert_sends_a_trace(project / "build" / "consumer", receiver())


def test_fetch_content(project, receiver, tmp_path_factory):
    repository = tmp_path_factory.mktemp("repository")
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    for folder in ("cmake", "include", "proto", "src"):
        shutil.copytree(ROOT / folder, repository / folder)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-verify", "--no-gpg-sign", "-m", "Add the sources")
    run("cmake", "-B", "build", "-G", "Ninja", f"-DREPOSITORY={repository.as_uri()}", cwd=project)
    run("cmake", "--build", "build", cwd=project)
    assert_sends_a_trace(project / "build" / "consumer", receiver())
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (project / "build" / "CMakeCache.txt").read_text()


@pytest.fixture(scope="module")
def options(usr):
    """Each command's options, as its --help lists them."""
    program = usr / "bin" / "spanbridge"
    commands = re.findall(r"^  ([a-z]+)  ", run(program, "--help"), re.MULTILINE)
    assert {"send", "exec"} <= set(commands)
    pattern = re.compile(r"^  (?:-\w, )?(--[\w-]+)", re.MULTILINE)
    return {command: set(pattern.findall(run(program, command, "--help"))) for command in commands}


def test_the_manual_page_has_every_option(usr, options, tmp_path):
    (tmp_path / "page").write_text(run("zcat", usr / "share/man/man1/spanbridge.1.gz"))
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", tmp_path / "page")
    assert not re.search("^g?t?roff:", page, re.MULTILINE), page
    assert all(f"spanbridge {command} " in page for command in options)
    assert set(re.findall(r"--[\w-]+", page)) >= set().union(*options.values())


def test_bash_completes(usr, options, tmp_path):
    def complete(*words):
        script = (
            'source "$0"; COMP_WORDS=(spanbridge "$@"); COMP_CWORD=$#; _spanbridge; echo "${COMPREPLY[@]}"'
        )
        completion = usr / "share/bash-completion/completions/spanbridge"
        return set(run("bash", "--norc", "-c", script, completion, *words, cwd=tmp_path).split())

    (tmp_path / "runs.jsonl").touch()
    assert complete("") == set(options) | {"--help", "--version"}
    assert {command: complete(command, "--") for command in options} == options
    assert complete("send", "--protocol", "http") == {"http/protobuf", "http/json"}
    assert complete("send", "--protocol", "=", "g") == {"grpc"}
    assert complete("send", "--format", "jae") == {"jaeger"}
    assert complete("send", "r") == complete("send", "--map", "") == {"runs.jsonl"}
    assert complete("send", "--endpoint", "") == set()


ZSH_TERMINAL = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'spanbridge() { print -r -- "<$*>" }'
shift
for line; do zpty -w shell "spanbridge $line"$'\t'; done
zpty -w shell exit
zpty -r shell
"""


def test_zsh_completes(usr, options, tmp_path):
    (tmp_path / "runs.jsonl").touch()
    (completion,) = usr.rglob("_spanbridge")
    lines = {"conv": "convert", "send --protocol g": "send --protocol grpc", "send ru": "send runs.jsonl"}
    lines |= {f"{command} --hel": f"{command} --help" for command in options}
    screen = run(
        "zsh", "-f", "-c", ZSH_TERMINAL, "zsh", completion.parent, *lines, cwd=tmp_path, env={"TERM": "dumb"}
    )
    assert [line for line in lines.values() if f"<{line}>" not in screen] == [], screen
