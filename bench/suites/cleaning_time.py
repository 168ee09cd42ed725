"""The time of ree_errors."""

from collections.abc import Iterator

from harness import Bench
from report import at_most, duration, print_table

REAL_TABLES = (
    "nycflights13.flights",
    "hospital",
    "tpch.lineitem",
    "hotel.bookings",
)


def measure_tables(bench: Bench) -> Iterator[list[object]]:
    for table in [bench.tax(1_000_000), *map(bench.table, REAL_TABLES)]:
        copy = bench.copy_seconds(table)
        errors = bench.seconds(f"SELECT count(*) FROM ree_errors('{table}')")
        times = map(duration, (copy, errors))
        yield [f"`{table}`", bench.count(table), *times, at_most(errors / copy, 3, 1)]


def run(bench: Bench) -> None:
    print_table(
        "Whole calls, with default settings:",
        ["table", "rows", "COPY", "`ree_errors`", "ratio (target ≤ 3)"],
        measure_tables(bench),
    )
