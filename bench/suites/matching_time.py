"""The time of ree_resolve on large tables."""

from collections.abc import Callable, Iterator

from harness import Bench
from matching_data import Case, People, Products, links, people
from report import at_most, duration, print_table
from suites.matching import f1_curve, ree_resolve


def measure_cases(bench: Bench) -> Iterator[list[object]]:
    divisor = 200 if bench.quick else 1
    cases: dict[str, Callable[[], Case]] = {
        "people": lambda: people(400_000 // divisor),
        "people, two tables": lambda: links(People, 150_000 // divisor, 0.3),
        "products, two tables": lambda: links(Products, 150_000 // divisor, 0.6),
    }
    for label, make_case in cases.items():
        case = make_case()
        seconds, pairs = ree_resolve(bench, case)
        copy = bench.copy_seconds(*(f"matching_{side}" for side in range(len(case.tables))))
        yield [
            label,
            sum(map(len, case.tables)),
            f"{f1_curve(case, pairs)[-1]:.3f}",
            *map(duration, (copy, seconds)),
            at_most(seconds / copy, 15, 1),
        ]


def run(bench: Bench) -> None:
    print_table(
        "Generated tables, with no labels and no arguments:",
        ["case", "rows", "F1", "COPY", "`ree_resolve`", "ratio (target ≤ 15)"],
        measure_cases(bench),
    )
