"""The programs and corpora that are kept between runs, outside the repository."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from corpus import write_corpus

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spanbridge" / "bench"


@dataclass(frozen=True)
class Corpus:
    paths: tuple[Path, ...]
    spans: int
    size: int

    def repeated(self, times: int) -> "Corpus":
        return Corpus(self.paths * times, self.spans * times, self.size * times)


def short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def run_quietly(*command: str | Path) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        raise SystemExit(f"{result.stdout}\n{command[0]} failed")


def build_tools() -> Path:
    """Returns the folder that holds `measure`, `sink` and `peer`, up to date."""
    prefix = Path(subprocess.check_output([ROOT / "scripts" / "conda-env", "peer"], text=True).strip())
    packages = (ROOT / "scripts" / "conda" / "peer.txt").read_bytes()
    # CMake ties a build folder to one checkout and one compiler.
    folder = CACHE / f"build-{short_hash(bytes(BENCH) + packages)}"
    with locked(folder):
        if not (folder / "Makefile").exists():
            print("building the peer and the sink", file=sys.stderr)
            settings = [
                f"-DCMAKE_PREFIX_PATH={prefix}",
                f"-DCMAKE_C_COMPILER={next(prefix.glob('bin/*-conda-linux-gnu-gcc'))}",
                f"-DCMAKE_CXX_COMPILER={next(prefix.glob('bin/*-conda-linux-gnu-g++'))}",
            ]
            run_quietly("cmake", "-G", "Unix Makefiles", "-S", BENCH, "-B", folder, *settings)
        run_quietly("cmake", "--build", folder, "--parallel", str(len(os.sched_getaffinity(0))))
    return folder


def cached_corpus(shape: str, traces: int, layout: str, seed: int) -> Corpus:
    generator_version = short_hash((BENCH / "corpus.py").read_bytes())
    folder = CACHE / f"{shape}-{traces}-{layout}-seed{seed}-{generator_version}"
    path = folder / {"jsonl": "traces.jsonl", "array": "traces.json", "files": "traces"}[layout]
    # Written last, so an interrupted corpus is made again.
    totals = folder / "totals"
    with locked(folder):
        if not totals.exists():
            print(f"writing {path}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            spans = write_corpus(path, shape, traces, layout, seed)
            size = sum(file.stat().st_size for file in folder.rglob("*.json*"))
            totals.write_text(json.dumps({"spans": spans, "size": size}))
    return Corpus((path,), **json.loads(totals.read_text()))
