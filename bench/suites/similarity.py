"""Rules with similarity predicates, beside Desbordante's HyMD."""

import time
from collections.abc import Iterator
from typing import Any

import desbordante
import pandas

from harness import THREADS, Bench
from matching_data import people
from report import at_least, at_most, duration, print_table
from suites.matching import load_case

COLUMNS = ("title", "authors", "venue", "year")


def hymd_seconds(bench: Bench, *tables: str) -> float:
    """From data frames to the dependencies, run once."""
    texts = ", ".join(f"coalesce({column}::text, '')" for column in COLUMNS)
    frames = [
        pandas.DataFrame(bench.rows(f"SELECT {texts} FROM {table}"), columns=COLUMNS)
        for table in tables
    ]
    start = time.perf_counter()
    hymd = desbordante.md.algorithms.HyMD()
    hymd.load_data(left_table=frames[0], right_table=frames[1])
    matches = [desbordante.md.column_matches.Levenshtein(c, c, 0.7) for c in COLUMNS]
    hymd.execute(column_matches=matches, threads=THREADS)
    return time.perf_counter() - start


def measure_large_tables(bench: Bench) -> Iterator[list[object]]:
    tables = {
        "generated people": load_case(bench, people(2000 if bench.quick else 400_000))[0],
        "`hospital`": bench.table("hospital"),
    }
    for label, table in tables.items():
        copy = bench.copy_seconds(table)
        ours = bench.discover(table, predicates="{equal,similar}")
        times = map(duration, (copy, ours.seconds))
        ratio = at_most(ours.seconds / copy, 30, 1)
        yield [label, bench.count(table), len(ours.patterns), *times, ratio]


def run(bench: Bench) -> None:
    dblp, acm = bench.table("dblp_acm.dblp"), bench.table("dblp_acm.acm")
    bench.rows("SELECT ree_create_model('same_paper', 'pairs', pairs => 'dblp_acm.gold')")
    calls: dict[str, dict[str, Any]] = {
        "every consequence": {},
        "the known matches as consequence": {
            "consequences": "{\"ree_match('same_paper', t0.id, t1.id)\"}"
        },
    }
    hymd = hymd_seconds(bench, dblp, acm)
    rows = []
    for label, arguments in calls.items():
        ours = bench.discover(dblp, related=f"{{{acm}}}", predicates="{equal,similar}", **arguments)
        speedup = at_least(hymd / ours.seconds, 10, 1)
        rows.append([label, len(ours.patterns), duration(ours.seconds), duration(hymd), speedup])
    print_table(
        "`dblp` with `acm`, `predicates => '{equal,similar}'`:",
        ["ree_discover", "rules", "ree", "HyMD", "HyMD / ree (target ≥ 10)"],
        rows,
    )
    print("\nThe rules that conclude a known match:\n\n```text", *ours.patterns, "```", sep="\n")
    print_table(
        "Large tables, with the same `predicates`:",
        ["table", "rows", "rules", "COPY", "ree", "ratio (target ≤ 30)"],
        measure_large_tables(bench),
    )
