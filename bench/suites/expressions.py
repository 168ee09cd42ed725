"""Checks of expression rules and aggregate rules, beside COPY."""

from collections.abc import Sequence

from harness import Bench
from report import at_most, duration, print_table

ROW_COUNT = 1_000_000
# The targets for the time of ree_check / the time of COPY.
MAX_ROW_RULES_RATIO = 1.5
MAX_AGGREGATE_RATIO = 3

# Each is (precondition, consequence), on the orders table of expressions.sql.
ROW_RULES = (
    # Arithmetic
    ("true", "total = net + tax + shipping"),
    ("true", "net = quantity * unit_price"),
    ("true", "tax = round(net * 0.2, 2)"),
    ("true", "abs(total - net - tax) <= 11"),
    ("true", "total >= greatest(net, shipping)"),
    ("true", "unit_price * (1 - discount) > 0"),
    ("true", "shipping % 2.5 = 0"),
    ("quantity = 1", "net - unit_price = 0"),
    ("quantity BETWEEN 10 AND 20", "net >= 10 * unit_price"),
    ("status IN ('paid', 'shipped')", "total - shipping > 0"),
    # Dates
    ("true", "order_year = extract(year FROM ordered_on)"),
    ("true", "shipped_on <= ordered_on + 7"),
    ("true", "shipped_on - ordered_on >= 0"),
    ("true", "ordered_on <= current_date"),
    ("true", "coalesce(shipped_on, ordered_on) < DATE '2025-01-01'"),
    ("true", "ordered_on >= make_date(order_year, 1, 1)"),
    ("true", "extract(year FROM shipped_on) - order_year IN (0, 1)"),
    ("ship_mode = 'air'", "shipped_on < ordered_on + interval '8 days'"),
    # NULL patterns
    ("true", "(shipped_on IS NULL) = (status IN ('open', 'paid'))"),
    ("true", "email IS NOT NULL OR zip IS NOT NULL"),
    ("true", "num_nulls(net, tax, total) = 0"),
    ("true", "(discount IS NULL) = (unit_price IS NULL)"),
    ("status = 'shipped' OR status = 'returned'", "shipped_on IS NOT NULL"),
    # Domains
    ("true", "status IN ('open', 'paid', 'shipped', 'returned')"),
    ("true", "ship_mode IN ('air', 'rail', 'road', 'sea')"),
    ("true", "country IN ('US', 'DE', 'FR', 'JP', 'BR')"),
    ("true", "discount IN (0, 0.05, 0.1, 0.15, 0.2)"),
    ("true", "zip NOT IN ('00000', '99999')"),
    ("country IN ('DE', 'FR')", "shipping IN (0, 2.5, 5, 7.5, 10)"),
    # Ranges
    ("true", "quantity BETWEEN 1 AND 20"),
    ("true", "unit_price BETWEEN 1 AND 201"),
    ("true", "discount BETWEEN 0 AND 1"),
    ("true", "total BETWEEN 1 AND 5000"),
    ("true", "tax BETWEEN 0 AND net"),
    ("true", "order_year BETWEEN 2020 AND 2024"),
    ("true", "ordered_on BETWEEN '2020-01-01' AND '2024-12-31'"),
    ("true", "shipping <= CASE ship_mode WHEN 'air' THEN 20 ELSE 10 END"),
    ("zip ~ '^[0-9]+$'", "zip::integer BETWEEN 10000 AND 39999"),
    # Formats
    ("true", "code ~ '^[A-Z]{2}-[0-9]{8}$'"),
    ("true", "code LIKE 'OR-%'"),
    ("true", "email ~ '^[^@ ]+@[^@ ]+[.][a-z]+$'"),
    ("true", "email = lower(email)"),
    ("true", "length(email) <= 254"),
    ("true", "country ~ '^[A-Z]{2}$'"),
    ("true", "status = trim(status)"),
    ("country = 'US'", "length(zip) = 5"),
    # Derived values
    ("true", "code = 'OR-' || lpad(id::text, 8, '0')"),
    ("true", "split_part(email, '@', 2) = 'example.com'"),
    ("true", "country = upper(country)"),
    ("true", "left(zip, 1) <> '0'"),
)


def count_row_violations(bench: Bench, orders: str) -> int:
    """Returns the total violations of ROW_RULES, counted by a plain query."""
    counts = " + ".join(
        f"count(*) FILTER (WHERE ({precondition}) AND NOT ({consequence}))"
        for precondition, consequence in ROW_RULES
    )
    return int(bench.value(f"SELECT {counts} FROM {orders}"))


def count_aggregate_violations(bench: Bench, orders: str, lines: str) -> int:
    """Returns the number of orders whose net differs from the sum of their lines."""
    sums = f"SELECT order_id AS id, sum(amount) FROM {lines} GROUP BY order_id"
    return bench.count(f"{orders} JOIN ({sums}) AS sums USING (id) WHERE net <> sum")


def compare_with_copy(
    bench: Bench,
    rules: Sequence[str],
    tables: Sequence[str],
    expected_violations: int,
    max_ratio: float,
) -> list[object]:
    for rule in rules:
        bench.rows("SELECT ree_add_rule(%s, 'expressions')", rule)
    check = "SELECT sum(violations), count(violations) FROM ree_check('expressions')"
    seconds, actual = bench.best(lambda: bench.rows(check)[0], tuple)
    bench.rows("SELECT ree_delete_ruleset('expressions')")
    expected = (expected_violations, len(rules))
    if actual != expected:
        raise RuntimeError(f"ree_check returns (violations, rules) = {actual}, expected {expected}")
    copy_seconds = bench.copy_seconds(*tables)
    return [
        ", ".join(tables),
        len(rules),
        expected_violations,
        duration(copy_seconds),
        duration(seconds),
        max_ratio,
        at_most(seconds / copy_seconds, max_ratio),
    ]


def run(bench: Bench) -> None:
    row_count = ROW_COUNT // 200 if bench.quick else ROW_COUNT
    orders, lines = f"orders_{row_count}", f"lines_{row_count}"
    bench.generate("expressions.sql", orders=orders, lines=lines, rows=row_count)
    row_rules = [f"{orders}: {' -> '.join(rule)}" for rule in ROW_RULES]
    aggregate_rule = f"{orders} o, {lines} l: o.id = l.order_id -> o.net = sum(l.amount)"
    row_violations = count_row_violations(bench, orders)
    sum_violations = count_aggregate_violations(bench, orders, lines)
    print_table(
        f"`ree_check` of {len(row_rules)} single-row expression rules, and of `{aggregate_rule}` "
        "with two lines per order on average:",
        ["tables", "rules", "violations", "COPY", "`ree_check`", "target", "`ree_check` / COPY"],
        [
            compare_with_copy(bench, row_rules, [orders], row_violations, MAX_ROW_RULES_RATIO),
            compare_with_copy(
                bench, [aggregate_rule], [orders, lines], sum_violations, MAX_AGGREGATE_RATIO
            ),
        ],
    )
