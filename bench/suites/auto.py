"""`auto` against the fixed choices."""

from itertools import product

from harness import FULL_SEARCH, Bench
from report import at_most, duration, print_table
from tables import FOUR_TABLES


def compare(bench: Bench, table: str) -> list[object]:
    full = bench.discover(table, **FULL_SEARCH)
    auto = bench.discover(table)
    fixed = {
        f"{sampling}, {pruning}": bench.discover(table, sampling=sampling, pruning=pruning)
        for sampling, pruning in product(["none", "groups"], ["none", "dqn"])
    }
    seconds, choice = min(
        (run.seconds, name) for name, run in fixed.items() if run.recall(full) >= auto.recall(full)
    )
    return [
        table,
        duration(auto.seconds),
        f"{auto.recall(full):.3f}",
        choice,
        duration(seconds),
        at_most(auto.seconds / seconds, 1.1),
    ]


def run(bench: Bench) -> None:
    tables = [*map(bench.table, [*FOUR_TABLES, "inspection_wide"]), bench.tax(1_000_000)]
    print_table(
        "The fastest fixed `sampling` (`none` or `groups`) and `pruning` (`none` or `dqn`) whose\n"
        "recall is no lower than that of `auto`:",
        ["table", "auto", "recall", "best fixed choice", "its time", "ratio (target ≤ 1.1)"],
        (compare(bench, table) for table in tables),
    )
