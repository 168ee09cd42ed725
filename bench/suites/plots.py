"""Recall and time against each parameter."""

import os
from typing import Any

from harness import FULL_SEARCH, Bench
from plot import Panel, save_plot
from tables import SAMPLERS

MODES: dict[str, dict[str, Any]] = {"defaults": {}, "full search": FULL_SEARCH}


def samplers(
    bench: Bench, name: str, table: str, argument: str, values: list[float], **fixed: Any
) -> None:
    full = bench.discover(table, **FULL_SEARCH)
    lines: dict[str, dict[str, Any]] = {sampler: {"sampling": sampler} for sampler in SAMPLERS}
    lines["walk, no recovery"] = {"sampling": "walk", "recover": False}
    lines["groups, no recovery"] = {"sampling": "groups", "recover": False}
    runs = {
        label: [
            bench.discover(table, pruning="none", **{argument: value, **fixed, **line})
            for value in values
        ]
        for label, line in lines.items()
    }
    recall = {sampler: [one.recall(full) for one in line] for sampler, line in runs.items()}
    seconds = {sampler: [one.seconds for one in line] for sampler, line in runs.items()}
    seconds["none"] = [full.seconds] * len(values)
    save_plot(
        bench.plots / f"{name}-{argument}.svg",
        [
            Panel(argument, f"recall on {name}", values, recall, log_x=True),
            Panel(argument, f"seconds on {name}", values, seconds, log_x=True),
        ],
    )


def scaling(bench: Bench) -> None:
    sizes = [bench.tax(rows) for rows in (125_000, 250_000, 500_000, 1_000_000)]
    table = sizes[1]
    supports = [1e-7, 1e-6, 1e-5, 1e-4]
    threads = [n for n in (1, 2, 4, 8, 16) if n <= len(os.sched_getaffinity(0))]

    def seconds(calls: list[dict[str, Any]]) -> dict[str, list[float]]:
        return {
            mode: [bench.discover(**call, **arguments).seconds for call in calls]
            for mode, arguments in MODES.items()
        }

    by_rows = seconds([{"source": size} for size in sizes])
    by_support = seconds([{"source": table, "min_support": support} for support in supports])
    by_threads = seconds([{"source": table, "threads": n} for n in threads])
    save_plot(
        bench.plots / "tax-scaling.svg",
        [
            Panel("million rows", "seconds", [bench.count(size) / 1e6 for size in sizes], by_rows),
            Panel("min_support", "seconds", supports, by_support, log_x=True),
            Panel("threads", "seconds", [*threads], by_threads),
        ],
    )


def run(bench: Bench) -> None:
    print("\nRounds are 1 where the ratio varies, and the ratio is 0.02 where the rounds vary.")
    print("The generated table has 250,000 rows unless its size varies.")
    for name, table in (("airport", bench.table("airport")), ("tax", bench.tax(250_000))):
        samplers(bench, name, table, "sample_ratio", [0.005, 0.02, 0.05, 0.2], rounds=1)
        samplers(bench, name, table, "rounds", [1, 2, 4, 8], sample_ratio=0.02)
    scaling(bench)
