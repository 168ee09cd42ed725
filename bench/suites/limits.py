"""Ten times the usual predicates, patterns and rules."""

from collections.abc import Callable, Iterator

import psycopg

from harness import THREADS, Bench, watch
from report import duration, megabytes, print_table

ROWS = 200_000
CODES = 30
TIME_LIMIT = 60
# `k` decides `v` in 99% of the rows, and the codes have 50 values each.
TABLE = """
    DROP TABLE IF EXISTS grid;
    CREATE UNLOGGED TABLE grid AS
    SELECT id, id % {keys} AS k, (id % {keys} + (hashint4(id) % 100 = 0)::int) / 2 AS v, {codes}
    FROM generate_series(1, {rows}) id;
    ALTER TABLE grid ADD PRIMARY KEY (id)"""
FIND_PATTERNS = (
    "ree_discover('grid', preconditions => '{k}', consequences => '{v}', "
    "predicates => '{constant}', min_rows => 5, reduce => false)"
)
ON_RULE_SET = {
    "ree_check": "ree_check('grid')",
    "ree_errors": "ree_errors('grid', ruleset => 'grid')",
    "ree_export": "ree_export('grid')",
    "ree_import": "ree_import(ree_export('grid'), 'copy', replace => true)",
    "ree_report": "ree_report('grid')",
}

Calls = Iterator[tuple[str, str]]


def make_table(bench: Bench, keys: int) -> None:
    codes = ", ".join(f"abs(hashint8(id * 64 + {c})) % 50 AS c{c}" for c in range(CODES))
    bench.rows(TABLE.format(keys=keys, codes=codes, rows=ROWS // (20 if bench.quick else 1)))
    bench.rows("VACUUM (FREEZE, ANALYZE) grid")


def predicates(bench: Bench, count: int) -> Calls:
    make_table(bench, 1000)
    for kind, form in {"=": "a.c{0} = b.c{0}", "<>": "a.c{0} <> b.c{0}"}.items():
        more = " AND ".join(form.format(c) for c in range(count - 1))
        rule = f"'grid a, grid b: a.k = b.k AND {more} -> a.v = b.v'"
        yield f"ree_measure, {kind}", f"ree_measure({rule})"
    constants = " AND ".join(f"a.c{c} <> {c}" for c in range(count))
    yield "ree_add_rule, constants", f"ree_add_rule('grid a: {constants} -> a.v >= 0', 'own')"
    yield "ree_discover", f"ree_discover('grid', max_predicates => {min(count, 8)})"


def patterns(bench: Bench, count: int) -> Calls:
    make_table(bench, count)
    yield "ree_discover", FIND_PATTERNS
    yield "ree_violations", "ree_violations(rule_id) FROM ree_rules WHERE ruleset = 'grid'"
    yield from ON_RULE_SET.items()


def rules(bench: Bench, count: int) -> Calls:
    make_table(bench, 1000)
    rule = "grid a, grid b: a.k = b.k AND a.c%1$s = %2$s AND b.c%1$s = %2$s -> a.v = b.v"
    yield (
        "ree_add_rule",
        f"ree_add_rule(format('{rule}', i % {CODES}, i / {CODES}), 'grid') "
        f"FROM generate_series(0, {count - 1}) i",
    )
    yield from ON_RULE_SET.items()


def measure(bench: Bench, calls: Calls) -> dict[str, list[str]]:
    """Each call has a session of its own, so that its memory is its own."""
    figures = {}
    for label, call in calls:
        with psycopg.connect(autocommit=True) as session:
            session.execute(f"SET ree.threads = {THREADS}; SET statement_timeout = '{TIME_LIMIT}s'")
            try:
                seconds, peak, _ = watch(session, f"COPY (SELECT {call}) TO '/dev/null'")
                figures[label] = [duration(seconds), megabytes(peak)]
            except psycopg.errors.QueryCanceled:
                figures[label] = [f"over {TIME_LIMIT} s", ""]
    bench.rows(
        "SELECT ree_delete_ruleset(name) FROM (SELECT DISTINCT ruleset FROM ree_rules) r (name)"
    )
    return figures


def compare(bench: Bench, calls: Callable[[Bench, int], Calls], usual: int) -> Iterator[list[str]]:
    few, many = (measure(bench, calls(bench, count)) for count in (usual, 10 * usual))
    for label in few:
        yield [f"{usual:,} {calls.__name__}", f"`{label}`", *few[label], *many[label]]


def run(bench: Bench) -> None:
    sizes = ((predicates, 3), (patterns, 2000), (rules, 50))
    print_table(
        f"Time and peak private memory on {ROWS:,} rows of {CODES + 3} columns. "
        "Discovery goes up to its limit of 8 predicates:",
        ["usual size", "call", "time", "memory", "time at ten times that", "memory then"],
        (row for calls, usual in sizes for row in compare(bench, calls, usual)),
    )
