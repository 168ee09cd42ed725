"""Errors of many kinds in real tables on which the priors of ree_errors were not set."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal

from harness import Bench
from report import print_table
from suites import cleaning

TABLES = ["superstore.orders", "nba.player_totals", "boston_payroll.earnings", "chinook.track"]
CELLS_PER_FAULT = 3
FAULTS_PER_COLUMN = 2
MIN_PROBABILITY = 0.1

# Takes the cell's text and those of the whole column, and returns the wrong text.
Fault = Callable[[str, Sequence[str], random.Random], str | None]

NUMBER_FAULTS: dict[str, Fault] = {
    "NULL": lambda *_: None,
    "another row's value": lambda _, texts, generator: generator.choice(texts),
    "times 1,000": lambda text, *_: str(Decimal(text) * 1000),
    "sign": lambda text, *_: str(-Decimal(text)),
}
TEXT_FAULTS: dict[str, Fault] = {
    "NULL": NUMBER_FAULTS["NULL"],
    "another row's value": NUMBER_FAULTS["another row's value"],
    "typo": lambda text, _, generator: cleaning.mistype(text, generator),
    "case": lambda text, *_: text.upper() if text.islower() else text.lower(),
    "trailing space": lambda text, *_: text + " ",
}


def inject_faults(bench: Bench) -> tuple[cleaning.Truth, dict[cleaning.Cell, str]]:
    """Corrupts the table `injected`. Returns the right value and the fault of each wrong cell."""
    generator = random.Random(1)
    truth: cleaning.Truth = {}
    fault_names: dict[cleaning.Cell, str] = {}
    for column, is_text in bench.rows(
        """SELECT attname, atttypid = 'text'::regtype FROM pg_attribute
           WHERE attrelid = 'injected'::regclass AND attnum > 0 AND attname <> 'id'
             AND atttypid = ANY ('{text,integer,bigint,numeric,float8}'::regtype[])"""
    ):
        value = f'"{column}"::text'
        query = f"SELECT id, {value} FROM injected WHERE {value} <> '' ORDER BY id"
        cells = bench.rows(query)
        texts = [text for _, text in cells]
        faults = TEXT_FAULTS if is_text else NUMBER_FAULTS
        names = generator.sample(sorted(faults), FAULTS_PER_COLUMN) * CELLS_PER_FAULT
        changes: dict[int, str | None] = {}
        chosen = generator.sample(cells, min(len(cells), len(names)))
        for (row, text), name in zip(chosen, names, strict=False):
            wrong = faults[name](text, texts, generator)
            if not is_text and wrong is not None:
                is_valid = Decimal(wrong) != Decimal(text) and abs(Decimal(wrong)) < 2**31
                wrong = wrong if is_valid else text
            if wrong != text:
                changes[row] = wrong
                truth[row, column] = text
                fault_names[row, column] = name
        cleaning.corrupt(bench, "injected", column, changes)
    return truth, fault_names


def run(bench: Bench) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    outcomes: list[tuple[float, bool]] = []
    table_rows = []
    for name in TABLES:
        cleaning.copy_table(bench, bench.table(name), "injected")
        for column, type_name in bench.rows(
            """SELECT attname, CASE atttypid WHEN 'numeric'::regtype THEN 'numeric' ELSE 'text' END
               FROM pg_attribute WHERE attrelid = 'injected'::regclass AND attnum > 0
                 AND atttypid = ANY ('{numeric,varchar}'::regtype[])"""
        ):
            bench.rows(f'ALTER TABLE injected ALTER "{column}" TYPE {type_name}')
        untouched = {finding.cell for finding in cleaning.findings_of(bench, "injected")}
        truth, fault_names = inject_faults(bench)
        findings = {finding.cell: finding for finding in cleaning.findings_of(bench, "injected")}
        for cell, fault in fault_names.items():
            suggestion = findings[cell].suggestion if cell in findings else None
            counts[fault, "cells"] += 1
            counts[fault, "found"] += cell in findings
            counts[fault, "suggested"] += suggestion is not None
            counts[fault, "restored"] += suggestion == truth[cell]
        outcomes += [
            (finding.probability, finding.cell in truth)
            for finding in cleaning.findings_of(bench, "injected", MIN_PROBABILITY)
        ]
        found_count = len(findings.keys() & truth.keys())
        other_count = len(findings.keys() - truth.keys() - untouched)
        table_rows.append([f"`{name}`", len(untouched), len(truth), found_count, other_count])
    print_table(
        f"{FAULTS_PER_COLUMN} kinds of fault in each column, each in {CELLS_PER_FAULT} cells:",
        ["table", "findings before", "wrong cells", "found", "other new findings"],
        table_rows,
    )
    measures = ["cells", "found", "suggested", "restored"]
    print_table(
        "The same by fault:",
        ["fault", *measures],
        ([fault, *(counts[fault, m] for m in measures)] for fault in NUMBER_FAULTS | TEXT_FAULTS),
    )
    cleaning.calibration("if only the injected cells are wrong", outcomes)
