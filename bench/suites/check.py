"""A nightly check."""

from harness import FULL_SEARCH, Bench
from report import at_most, duration, print_table

RULES = 50
TYPED = (
    "UNIQUE (id)",
    "UNIQUE (phone, area_code)",
    "-> salary > 0",
    "-> rate <= 9.5",
    "-> zip IS NOT NULL",
)


def accept_rules(bench: Bench, table: str) -> None:
    """The typed rules, all that a default discovery finds, and the best of a wider one."""
    bench.rows("SELECT ree_discover(%s, ruleset => 'nightly')", table)
    bench.rows(
        "SELECT ree_accept(VARIADIC array_agg(rule_id)) FROM ree_rules WHERE ruleset = 'nightly'"
    )
    for rule in TYPED:
        bench.rows("SELECT ree_add_rule(%s, 'nightly')", f"{table}: {rule}")
    bench.discover(table, ruleset="nightly", reduce=False, max_predicates=2, **FULL_SEARCH)
    bench.rows(
        """SELECT ree_accept(VARIADIC array_agg(rule_id))
           FROM (SELECT rule_id FROM ree_rules WHERE ruleset = 'nightly'
                 ORDER BY status, score DESC, rule LIMIT %s) AS best""",
        RULES,
    )
    bench.rows(
        """SELECT ree_delete_rule(VARIADIC array_agg(rule_id)) FROM ree_rules
           WHERE ruleset = 'nightly' AND status <> 'accepted'"""
    )


def run(bench: Bench) -> None:
    table = bench.tax(1_000_000)
    accept_rules(bench, table)
    rules, on_pairs, patterns = bench.rows(
        """SELECT count(*), count(*) FILTER (WHERE cardinality(tables) > 1), sum(patterns)
           FROM ree_rules WHERE ruleset = 'nightly'"""
    )[0]
    copy = bench.copy_seconds(table)
    check = bench.seconds("SELECT * FROM ree_check('nightly')")
    bench.rows("SELECT ree_delete_ruleset('nightly')")
    print_table(
        f"`ree_check` of {rules} accepted rules, {on_pairs} of them on pairs, with {patterns} "
        "patterns in all. It saves its history, and tells new violations from known ones:",
        ["table", "COPY", "`ree_check`", "`ree_check` / COPY (target ≤ 3)"],
        [[table, duration(copy), duration(check), at_most(check / copy, 3)]],
    )
