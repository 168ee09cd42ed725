"""Constant rules from noisy data."""

import random
from collections.abc import Iterator

from harness import Bench
from report import print_table
from suites.cleaning import Cell, copy_table, corrupt, f1

NOISE = [0.001, 0.01, 0.03, 0.05, 0.07, 0.10, 0.15, 0.20]
# The categorical columns of `adult`.
COLUMNS = [
    "workclass",
    "education",
    "education_num",
    "marital_status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "native_country",
    "income",
]
CHOSEN = f"'noisy', columns => '{{{','.join(COLUMNS)}}}'"


def add_noise(bench: Bench, rate: float) -> set[Cell]:
    """Makes the table `noisy`, in which random cells hold another value of their column."""
    copy_table(bench, bench.table("adult"), "noisy")
    dice = random.Random(1)
    wrong: set[Cell] = set()
    for column in COLUMNS:
        cells = bench.rows(f"SELECT id, {column}::text FROM noisy ORDER BY id")
        domain = sorted({value for _, value in cells})
        changes: dict[int, str | None] = {
            row: dice.choice([other for other in domain if other != value])
            for row, value in dice.sample(cells, round(rate * len(cells)))
        }
        corrupt(bench, "noisy", column, changes)
        wrong |= {(row, column) for row in changes}
    return wrong


def broken_cells(
    bench: Bench, rows: dict[tuple[str, str], set[int]], arguments: str
) -> tuple[int, set[Cell]]:
    """The number of rules that ree_infer gives, and the consequences' cells that break them."""
    bench.rows(f"SELECT count(*) FROM ree_infer({CHOSEN}, ruleset => 'noisy'{arguments})")
    rules = bench.rows(
        """SELECT array_agg(left_column ORDER BY is_consequence),
                  array_agg(constants[slot] ORDER BY is_consequence)
           FROM ree_rules JOIN ree_predicates USING (rule_id) JOIN ree_tableaux USING (rule_id)
           WHERE ruleset = 'noisy' GROUP BY rule_id, pattern"""
    )
    broken: dict[str, set[int]] = {column: set() for column in COLUMNS}
    for columns, values in rules:
        *precondition, consequence = (rows[item] for item in zip(columns, values, strict=True))
        broken[columns[-1]] |= set.intersection(*sorted(precondition, key=len)) - consequence
    return len(rules), {(row, column) for column, some in broken.items() for row in some}


def measure(bench: Bench) -> Iterator[list[object]]:
    for rate in NOISE:
        wrong = add_noise(bench, rate)
        rows = {
            (column, value): set(ids)
            for column in COLUMNS
            for value, ids in bench.rows(
                f"SELECT {column}::text, array_agg(id) FROM noisy GROUP BY 1"
            )
        }
        sets = [
            broken_cells(bench, rows, arguments)
            for arguments in ("", ", reduce => false", ", reduce => false, min_confidence => 1")
        ]
        latent, errors = (
            set(
                bench.rows(f"SELECT (row_key ->> 'id')::int, column_name FROM {function}({CHOSEN})")
            )
            for function in ("ree_infer_cells", "ree_errors")
        )
        flagged = [latent, *(cells for _, cells in sets), errors]
        yield [
            f"{rate:.1%}",
            *(count for count, _ in sets),
            *(f"{f1(len(cells & wrong), len(cells), len(wrong)):.3f}" for cells in flagged),
        ]
    bench.rows("SELECT ree_delete_ruleset('noisy')")


def run(bench: Bench) -> None:
    print_table(
        "The ten categorical columns of `adult`, with a share of their cells set to another value "
        "at random. A set of rules flags the consequence's cell in each row that breaks one. "
        "A rule is one pattern.",
        [
            "noise",
            "rules: model",
            "candidates",
            "confidence 1",
            "F1: model's z",
            "model's rules",
            "candidates",
            "confidence 1",
            "`ree_errors`",
        ],
        measure(bench),
    )
