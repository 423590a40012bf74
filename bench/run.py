#!/usr/bin/env python3
"""Measures spanbridge beside its peer and prints Markdown tables. Exits with 1 if a target is missed."""

import argparse
import inspect
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.bench import Bench
from harness.cache import ROOT, build_tools
from harness.report import describe_machine, section
from scenarios import Scenario, all_scenarios


def parse_arguments(scenarios: dict[str, Scenario]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:14}{inspect.getdoc(function)}" for name, function in scenarios.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"scenarios:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help="by default all")
    parser.add_argument("--seed", type=int, default=1, help="of the corpora")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the corpora's sizes")
    parser.add_argument("--runs", type=int, default=3, help="times are the best of this many")
    default_program = os.environ.get("SPANBRIDGE") or ROOT / "build" / "spanbridge"
    parser.add_argument("--program", type=Path, default=default_program, help="the spanbridge to measure")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in scenarios]:
        parser.error(f"no scenario named {unknown[0]}; choose from {', '.join(scenarios)}")
    if args.runs < 1 or args.scale <= 0:
        parser.error("--runs and --scale must be positive")
    if not args.program.is_file():
        parser.error(f"{args.program} is missing: build it first")
    return args


def main() -> int:
    scenarios = all_scenarios()
    args = parse_arguments(scenarios)
    tools = build_tools()
    print(f"{describe_machine()}. Seed {args.seed}, scale {args.scale:g}, best of {args.runs}.\n", flush=True)
    missed = False
    for name in args.names or scenarios:
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(
                Bench(args.program.resolve(), tools, Path(scratch), args.seed, args.scale, args.runs)
            ) as bench,
        ):
            figures = scenarios[name](bench)
        print(section(name, inspect.getdoc(scenarios[name]) or "", bench.measurements, figures), flush=True)
        missed |= any(figure.missed for figure in figures)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
