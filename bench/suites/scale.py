"""Large and wide tables, with defaults."""

from harness import EXACT, FULL_SEARCH, Bench
from report import at_least, at_most, duration, megabytes, print_table
from tables import ABOVE_200_000_ROWS


def speed(bench: Bench, table: str) -> list[object]:
    found = bench.discover(table)
    full = bench.discover(table, **FULL_SEARCH)
    floor = bench.copy_seconds(table)
    return [
        table,
        bench.count(table),
        *map(duration, (floor, found.seconds, full.seconds)),
        at_most(found.seconds / floor, 5),
        at_least(found.recall(full), 0.98, 3),
    ]


def soundness(bench: Bench, table: str) -> list[object]:
    found = bench.discover(table, reduce=False, expand=True, save=False).patterns
    exact = bench.discover(table, **EXACT, expand=True, save=False).patterns
    return [table, len(exact), len(found), at_most(len(found.keys() - exact.keys()), 0, 0)]


def memory(bench: Bench, table: str) -> list[object]:
    peak = bench.discover(table).peak_bytes
    size = bench.value("SELECT pg_table_size(%s)", table)
    return [table, megabytes(size), megabytes(peak), at_most(peak / size, 1)]


def width(bench: Bench) -> list[object]:
    wide, narrow = (bench.discover(bench.table(t)).seconds for t in ("inspection_wide", "hospital"))
    return [duration(wide), duration(narrow), at_most(wide / narrow, 10)]


def run(bench: Bench) -> None:
    tables = [*map(bench.table, ABOVE_200_000_ROWS), bench.tax(1_000_000), bench.tax(10_000_000)]
    print_table(
        "The full search is `sampling => 'none', pruning => 'none'`, and the reference for recall:",
        [
            *("table", "rows", "COPY", "defaults", "full search"),
            *("defaults / COPY (target ≤ 5)", "recall (target ≥ 0.98)"),
        ],
        (speed(bench, table) for table in tables),
    )
    print_table(
        "Memory:",
        ["table", "on disk", "peak", "ratio (target < 1)"],
        [memory(bench, tables[-1])],
    )
    print_table(
        "75 columns against 16:",
        ["inspection_wide", "hospital", "ratio (target ≤ 10)"],
        [width(bench)],
    )
    print_table(
        "Patterns with `reduce => false`:",
        ["table", "exact mode", "defaults", "not in exact mode (target 0)"],
        (soundness(bench, table) for table in tables),
    )
