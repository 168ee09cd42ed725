"""Two threads against one."""

from harness import EXACT, Bench
from report import at_least, duration, print_table
from tables import FOUR_TABLES


def compare(bench: Bench, table: str, kinds: str) -> list[object]:
    one, two = (
        bench.discover(table, threads=threads, predicates=kinds, **EXACT).phase_seconds("search")
        for threads in (1, 2)
    )
    return [table, f"`{kinds}`", duration(one), duration(two), at_least(one / two, 1.7)]


def run(bench: Bench) -> None:
    print_table(
        "The search phase in exact mode, as `ree_runs` reports it:",
        ["table", "predicates", "1 thread", "2 threads", "speed-up (target ≥ 1.7)"],
        (
            compare(bench, bench.table(name), kinds)
            for kinds in ("{equal}", "{equal,constant}")
            for name in FOUR_TABLES
        ),
    )
