"""The cost of constants."""

from harness import EXACT, Bench
from report import at_most, duration, print_table
from tables import FOUR_TABLES


def compare(bench: Bench, table: str) -> list[object]:
    plain = bench.discover(table, predicates="{equal}", save=False, **EXACT)
    both = bench.discover(table, predicates="{equal,constant}", save=False, **EXACT)
    return [
        table,
        duration(plain.seconds),
        duration(both.seconds),
        sum(both.patterns.values()),
        at_most(both.seconds / plain.seconds, 3),
    ]


def run(bench: Bench) -> None:
    print_table(
        "Exact mode with `save => false`, so that no pattern is written out:",
        ["table", "`{equal}`", "`{equal,constant}`", "patterns", "ratio (target ≤ 3)"],
        (compare(bench, bench.table(name)) for name in FOUR_TABLES),
    )
