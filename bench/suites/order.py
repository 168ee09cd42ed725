"""Order comparisons between rows, beside COPY and Desbordante's DC verifier."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import desbordante

from harness import Bench
from peers import CsvTable, export_tables, run_peer
from report import at_most, duration, print_table

ROW_COUNT = 1_000_000
VERIFIER_TIMEOUT_SECONDS = 15
NEGATORS = {"<": ">=", "<=": ">"}
# The target for time / COPY, by the number of order comparisons in the rule.
MAX_COPY_RATIOS = {2: 3, 3: 10}

Comparison = tuple[str, str]  # column and operator


@dataclass(frozen=True)
class OrderRule:
    precondition: list[Comparison]
    consequence: Comparison

    def format_predicates(self) -> str:
        *precondition, consequence = (
            f"a.{column} {operator} b.{column}"
            for column, operator in (*self.precondition, self.consequence)
        )
        return f"{' AND '.join(precondition)} -> {consequence}"

    def format_denial_constraint(self) -> str:
        negated = (self.consequence[0], NEGATORS[self.consequence[1]])
        predicates = (
            f"t.{column} {'==' if operator == '=' else operator} s.{column}"
            for column, operator in (*self.precondition, negated)
        )
        return f"!({' and '.join(predicates)})"

    def count_order_comparisons(self) -> int:
        return 1 + sum(operator in NEGATORS for _, operator in self.precondition)


VALID_RULES = (
    OrderRule([("started", "<")], ("odometer", "<")),
    OrderRule([("vehicle", "="), ("odometer", "<")], ("fuel", "<=")),
    OrderRule([("started", "<"), ("speed", "<")], ("odometer", "<=")),
)
VIOLATED_RULES = (
    OrderRule([("started", "<")], ("ended", "<=")),
    OrderRule([("speed", "<")], ("price", "<=")),
    OrderRule([("started", "<"), ("speed", "<")], ("price", "<=")),
)
TAXI_RULE = OrderRule([("pickup_datetime", "<")], ("dropoff_datetime", "<="))


def time_rule(bench: Bench, table: str, rule: OrderRule) -> tuple[float, int]:
    """Returns the seconds that ree_measure takes, and the number of violations."""
    text = f"{table} a, {table} b: {rule.format_predicates()}"
    return bench.best(lambda: bench.value("SELECT violations FROM ree_measure(%s)", text), int)


def compare_with_copy(bench: Bench, table: str, rule: OrderRule) -> list[object]:
    seconds, violations = time_rule(bench, table, rule)
    copy_seconds = bench.copy_seconds(table)
    max_ratio = MAX_COPY_RATIOS[rule.count_order_comparisons()]
    return [
        table,
        f"`{rule.format_predicates()}`",
        violations,
        duration(copy_seconds),
        duration(seconds),
        max_ratio,
        at_most(seconds / copy_seconds, max_ratio),
    ]


def run_verifier(table: CsvTable, rule: OrderRule) -> int:
    verifier = desbordante.dc_verification.algorithms.Default()
    verifier.load_data(table=table)
    verifier.execute(denial_constraint=rule.format_denial_constraint())
    return int(verifier.dc_holds())


def compare_with_verifier(bench: Bench, table: str) -> Iterator[list[object]]:
    for rule in VALID_RULES:
        # The verifier gets only the rule's columns, with timestamps as integers.
        columns = ", ".join(
            f"extract(epoch FROM {column})::bigint AS {column}" if column == "started" else column
            for column, _ in (*rule.precondition, rule.consequence)
        )
        with export_tables(bench, [f"(SELECT {columns} FROM {table})"]) as files:
            verifier = run_peer(partial(run_verifier, files[0], rule), VERIFIER_TIMEOUT_SECONDS)
        seconds, violations = time_rule(bench, table, rule)
        if violations != 0 or verifier.result == 0:
            raise RuntimeError(f"the valid rule {rule.format_predicates()} is refuted")
        yield [
            f"`{rule.format_predicates()}`",
            duration(seconds),
            verifier.format_duration(),
            verifier.format_ratio(seconds),
        ]


def run(bench: Bench) -> None:
    row_count = ROW_COUNT // 200 if bench.quick else ROW_COUNT
    table = f"order_{row_count}"
    bench.generate("order.sql", name=table, rows=row_count)
    cases = [(table, rule) for rule in (*VALID_RULES, *VIOLATED_RULES)]
    cases.append((bench.table("taxi.trips"), TAXI_RULE))
    print_table(
        "`ree_measure`, including the read, with exact support, violations and exceptions:",
        ["table", "rule", "violations", "COPY", "ree", "target", "ree / COPY"],
        (compare_with_copy(bench, name, rule) for name, rule in cases),
    )
    print_table(
        f"Rules that hold on `{table}`. Desbordante reads a CSV file of the rule's columns, and "
        "only decides whether the rule holds:",
        ["rule", "ree", "Desbordante", "Desbordante / ree (target ≥ 2)"],
        compare_with_verifier(bench, table),
    )
