"""What the tests share: the program runner, an independent OTLP decoder and receiver, and record builders."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
