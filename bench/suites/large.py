"""Beyond memory: time, recall against the in-memory result, and the backend's private memory."""

from typing import Any

import psycopg

from harness import THREADS, Bench, watch
from report import at_least, at_most, duration, megabytes, print_table

ROWS = 1_000_000
BUDGET = 32 * 2**20
TABLEAU_BUDGET = 100 * 2**20
PATTERN_COUNT = 60_000


def get_allowed_bytes(bench: Bench, budget: int) -> float:
    return float(1.2 * budget + bench.value("SELECT pg_size_bytes(current_setting('work_mem'))"))


def run_in_budget(budget: int, query: str) -> tuple[float, int, list[Any]]:
    """In a new backend, which has no memory left from earlier calls."""
    with psycopg.connect(autocommit=True) as session:
        session.execute(f"SET ree.threads = {THREADS}; SET ree.max_memory = {budget // 1024}")
        return watch(session, query)


def measure_calls(bench: Bench) -> None:
    table = bench.tax(ROWS)
    copy = bench.copy_seconds(table)
    discovery = f"SELECT rule FROM ree_discover('{table}', save => false)"
    expected = {row[0] for row in bench.rows(f"SELECT rule FROM ree_discover('{table}')")}
    best = bench.value("SELECT max(rule_id) FROM ree_rules WHERE rule ~ 'zip -> t0.city'")
    calls = [
        ("`ree_discover`", discovery, 6),
        ("`ree_check` of the in-memory rules", f"SELECT rule FROM ree_check('{table}')", 3),
        ("`ree_violations`, the first 100", f"SELECT ree_violations({best}, 100)", None),
        ("`ree_watch`", f"SELECT rule FROM ree_watch('{table}', ruleset => 'large')", None),
    ]
    allowed = get_allowed_bytes(bench, BUDGET)
    rows = []
    results = {}
    for name, query, target in calls:
        seconds, peak, results[query] = run_in_budget(BUDGET, query)
        ratio = seconds / copy
        rows.append(
            [
                name,
                duration(seconds),
                f"{at_most(ratio, target)} (target ≤ {target})" if target else f"{ratio:.1f}",
                megabytes(peak),
                at_most(peak / allowed, 1),
            ]
        )
    bench.rows("SELECT ree_delete_ruleset(name) FROM unnest(%s::text[]) name", [table, "large"])
    print_table(
        f"{bench.count(table):,} rows in a budget of {megabytes(BUDGET)}; `COPY` takes "
        f"{duration(copy)}. The backend may use 1.2 times the budget, plus `work_mem`:",
        ["call", "time", "/ COPY", "private memory", "/ allowed (target ≤ 1)"],
        rows,
    )
    recall = len(expected.intersection(results[discovery])) / len(expected)
    print(f"\nRecall of the {len(expected)} in-memory rules: {at_least(recall, 0.95)}")


def measure_tableaux(bench: Bench) -> None:
    pattern_count = PATTERN_COUNT // 100 if bench.quick else PATTERN_COUNT
    bench.rows(
        f"""CREATE TABLE skus AS
            SELECT i AS id, mod(i, {pattern_count}) AS sku, 'P' || mod(i, {pattern_count}) AS name
            FROM generate_series(1, {6 * pattern_count}) i;
            ANALYZE skus"""
    )
    allowed = get_allowed_bytes(bench, TABLEAU_BUDGET)
    seconds, peak, counts = run_in_budget(
        TABLEAU_BUDGET,
        """SELECT patterns
           FROM ree_discover('skus', predicates => '{constant}', min_rows => 5, reduce => false)""",
    )
    bench.rows("SELECT ree_delete_ruleset('skus'); DROP TABLE skus")
    print_table(
        f"Two tableaux of {pattern_count:,} patterns in a budget of {megabytes(TABLEAU_BUDGET)}:",
        ["patterns found", "time", "private memory", "/ allowed (target ≤ 1)"],
        [
            [
                at_least(sum(counts), 2 * pattern_count, 0),
                duration(seconds),
                megabytes(peak),
                at_most(peak / allowed, 1),
            ]
        ],
    )


def run(bench: Bench) -> None:
    measure_calls(bench)
    measure_tableaux(bench)
