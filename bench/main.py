"""Runs benchmark suites on the server that the PG variables name, and prints Markdown.

A suite is a file in suites/ with a one-line docstring and a function run(bench).
"""

import argparse
import importlib
import sys
import traceback
from pathlib import Path

from harness import Bench

HERE = Path(__file__).resolve().parent


def parse_arguments() -> argparse.Namespace:
    known = sorted(path.stem for path in (HERE / "suites").glob("*.py"))
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("data", type=Path, help="a directory of data sets, each with a load.sql")
    parser.add_argument("suites", nargs="*", help=f"by default all of: {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="small inputs, to try a suite out")
    parser.add_argument("--repeats", type=int, default=3, help="take the best of this many times")
    parser.add_argument("--plots", type=Path, help="where plots go (docs/plots; build/ if quick)")
    parser.add_argument("--list", action="store_true", help="only name the suites that would run")
    arguments = parser.parse_intermixed_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a directory")
    if unknown := set(arguments.suites) - set(known):
        parser.error(f"no suite {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    arguments.suites = arguments.suites or known
    arguments.plots = arguments.plots or HERE.parent / (
        "build" if arguments.quick else "docs/plots"
    )
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        print("Suites:", ", ".join(arguments.suites))
        return 0
    bench = Bench(arguments.data, arguments.plots, arguments.quick, arguments.repeats)
    print(bench.describe_machine())
    failed = []
    for name in arguments.suites:
        suite = importlib.import_module(f"suites.{name}")
        print(f"\n## {(suite.__doc__ or name).splitlines()[0].rstrip('.')}", flush=True)
        try:
            suite.run(bench)
        except Exception:  # The other suites' figures are still worth having.
            traceback.print_exc()
            failed.append(name)
    if failed:
        print(f"\nFailed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
