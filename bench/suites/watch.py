"""Watched tables.

Faults in one night's load, ordinary changes, false alarms on stationary data, and costs.
"""

import random
from collections import Counter

from harness import Bench, watch
from report import at_least, at_most, duration, print_table

FIRST_DAY = "date '2024-01-01'"
HISTORY_DAYS = 60
FALSE_ALARM_BUDGET = 0.02
WEEKEND_VOLUME = 0.4

# Each statement changes the table `batch`, which holds the night's rows.
FAULTS = {
    "empty load": ["DELETE FROM batch"],
    "partial load": [
        "DELETE FROM batch WHERE id % 2 = 0",
        "DELETE FROM batch WHERE ordered_at::time > '11:30'",
    ],
    "repeated load": [
        "INSERT INTO batch SELECT (jsonb_populate_record(b, jsonb_build_object('id', -id))).* "
        "FROM batch b",
        "DELETE FROM batch; INSERT INTO batch "
        "SELECT (jsonb_populate_record(o, jsonb_build_object('id', -id))).* FROM shop.orders o "
        "WHERE ordered_at::date = (SELECT max(ordered_at)::date FROM shop.orders)",
    ],
    "stale data": [
        "UPDATE batch SET ordered_at = ordered_at - interval '7 days', ship_on = ship_on - 7, "
        "invoice_date = to_char(invoice_date::date - 7, 'YYYY-MM-DD')"
    ],
    "new default value": [
        "UPDATE batch SET customer = 'Guest Account' WHERE id % 3 > 0",
        "UPDATE batch SET customer = 'unknown' WHERE id % 5 = 0",
        "UPDATE batch SET weight_kg = 0 WHERE id % 4 = 0",
        "UPDATE batch SET weight_kg = 1 WHERE id % 3 = 0",
        "UPDATE batch SET ship_on = '1970-01-01' WHERE id % 10 = 0",
        "UPDATE batch SET coupon = coalesce(coupon, '')",
    ],
    "truncated text": [
        "UPDATE batch SET customer = left(customer, 14)",
        "UPDATE batch SET city = left(city, 8)",
        "UPDATE batch SET zip = left(zip, 4)",
    ],
    "changed case": [
        "UPDATE batch SET customer = upper(customer)",
        "UPDATE batch SET region = lower(region)",
        "UPDATE batch SET payment = initcap(payment) WHERE id % 10 = 0",
    ],
    "changed date format": [
        "UPDATE batch SET invoice_date = to_char(invoice_date::date, 'DD/MM/YYYY')",
        "UPDATE batch SET invoice_date = to_char(invoice_date::date, 'DD-MM-YYYY')",
    ],
    "shifted time zone": [
        "UPDATE batch SET ordered_at = ordered_at + interval '5 hours'",
        "UPDATE batch SET ordered_at = ordered_at - interval '2 hours'",
    ],
    "changed unit": ["UPDATE batch SET weight_kg = weight_kg * 2.2046"],
    "lost decimals": ["UPDATE batch SET weight_kg = round(weight_kg)"],
    "more NULLs": ["UPDATE batch SET weight_kg = NULL WHERE id % 8 = 0"],
    "lost rows": ["DELETE FROM shop.orders WHERE id % 10 = 0"],
    "rescaled by an update": ["UPDATE shop.orders SET weight_kg = weight_kg * 1000"],
}

ORDINARY_CHANGES = {
    "the usual load": "SELECT",
    "a new product in 20% of the rows": "UPDATE batch SET product = 'P-900', price = 19.9, "
    "total = 19.9 * quantity WHERE id % 5 = 0",
    "a new region in 20% of the rows": "UPDATE batch SET region = 'Central', zip = '30001', "
    "city = 'Newtown' WHERE id % 5 = 0",
    "90% paid by card, up from 60%": "UPDATE batch SET payment = 'card', due_days = NULL "
    "WHERE id % 4 > 0",
    "all paid by invoice": "UPDATE batch SET payment = 'invoice', due_days = 30",
    "a tenth fewer rows": "DELETE FROM batch WHERE id % 10 = 0",
    "corrections to old rows": "UPDATE shop.orders SET ship_on = ship_on + 1 WHERE id % 500 = 0",
    "a reload of the same rows": "CREATE TEMP TABLE old ON COMMIT DROP AS TABLE shop.orders; "
    "TRUNCATE shop.orders; INSERT INTO shop.orders TABLE old",
}


class Shop:
    """The table shop.orders, which gets a load each night."""

    def __init__(
        self, bench: Bench, daily_rows: int, seed: int, is_stationary: bool = False
    ) -> None:
        self.bench = bench
        self.daily_rows = daily_rows
        self.is_stationary = is_stationary
        self.random = random.Random(seed)
        self.day = 0
        bench.rows("SELECT ree_delete_ruleset(ruleset) FROM ree_watches WHERE ruleset = 'shop'")
        bench.generate("orders.sql")
        bench.rows("SELECT setseed(%s)", 1 / (2 + seed))
        for _ in range(HISTORY_DAYS):
            self.insert_load()
        bench.rows("VACUUM ANALYZE shop.orders")

    def format_load_query(self) -> str:
        """Unless the table is stationary, it grows by 0.5% a day and has quiet weekends."""
        row_count = self.daily_rows * self.random.lognormvariate(0, 0.05)
        if not self.is_stationary:
            row_count *= 1.005**self.day * (WEEKEND_VOLUME if self.day % 7 >= 5 else 1)
        return f"SELECT * FROM shop.generate_orders({FIRST_DAY} + {self.day}, {round(row_count)})"

    def insert_load(self) -> None:
        self.bench.rows(f"INSERT INTO shop.orders {self.format_load_query()}")
        self.day += 1

    def start_watch(self) -> None:
        self.bench.rows("SELECT count(*) FROM ree_watch('shop.orders', ruleset => 'shop')")

    def has_failure(self) -> bool:
        return bool(self.bench.value("SELECT bool_or(failed) FROM ree_check('shop')"))

    def run_nights(self, night_count: int) -> int:
        """Returns the number of nights on which the check failed, and acknowledges those."""
        alarm_count = 0
        for _ in range(night_count):
            self.insert_load()
            if self.has_failure():
                alarm_count += 1
                self.bench.rows("SELECT ree_acknowledge('shop')")
        return alarm_count

    def is_rejected(self, change: str) -> bool:
        with self.bench.connection.transaction(force_rollback=True):
            # A watch reads the clock in its own time zone, so this makes a night pass.
            self.bench.rows(
                "UPDATE ree_store.watches SET time_zone = '<+24>-24' WHERE ruleset = 'shop'"
            )
            self.bench.rows(f"CREATE TEMP TABLE batch AS {self.format_load_query()}")
            self.bench.rows(f"{change}; INSERT INTO shop.orders TABLE batch")
            return self.has_failure()


def measure_faults(bench: Bench) -> None:
    trials: Counter[str] = Counter()
    failures: Counter[str] = Counter()
    changes = {**FAULTS, **{name: [change] for name, change in ORDINARY_CHANGES.items()}}
    # The rows of a weekday, and the nights between ree_watch and the fault.
    settings = [(200, 5)] if bench.quick else [(200, 3), (200, 8), (1000, 5), (1000, 9)]
    for seed, (daily_rows, night_count) in enumerate(settings):
        shop = Shop(bench, daily_rows, seed)
        shop.start_watch()
        shop.run_nights(night_count)
        for name, statements in changes.items():
            trials[name] += len(statements)
            failures[name] += sum(map(shop.is_rejected, statements))
    recall = sum(failures[name] for name in FAULTS) / sum(trials[name] for name in FAULTS)
    print_table(
        f"Faults in a generated table with a trend and a weekly pattern. In all, "
        f"{at_least(recall, 0.95)} are detected (target ≥ 0.95):",
        ["fault", "loads", "failed checks"],
        [[name, str(trials[name]), str(failures[name])] for name in FAULTS],
    )
    print_table(
        "Ordinary changes in the same table, which should pass:",
        ["change", "loads", "failed checks"],
        [[name, str(trials[name]), str(failures[name])] for name in ORDINARY_CHANGES],
    )


def measure_false_alarms(bench: Bench) -> None:
    rows = []
    night_count = 5 if bench.quick else 100
    for is_stationary, sizes in [(True, [20, 50, 100, 200, 400] * 2), (False, [50, 400])]:
        alarm_count = 0
        for seed, daily_rows in enumerate(sizes):
            shop = Shop(bench, daily_rows, seed, is_stationary)
            shop.start_watch()
            alarm_count += shop.run_nights(night_count)
        check_count = night_count * len(sizes)
        rows.append(
            [
                "stationary" if is_stationary else "trend and weekly pattern",
                str(check_count),
                str(alarm_count),
                at_most(alarm_count / check_count, FALSE_ALARM_BUDGET, digits=3),
            ]
        )
    print_table(
        "Checks of ordinary loads of 20 to 400 rows:",
        ["data", "checks", "false alarms", f"rate (target ≤ {FALSE_ALARM_BUDGET})"],
        rows,
    )


def measure_costs(bench: Bench, row_count: int) -> None:
    """The last of 100 equal days is recent."""
    bench.rows("SELECT ree_delete_ruleset(ruleset) FROM ree_watches WHERE ruleset = 'shop'")
    bench.generate("orders.sql")
    insert = (
        f"INSERT INTO shop.orders SELECT o.* FROM generate_series(%s::int, %s::int) AS day, "
        f"shop.generate_orders({FIRST_DAY} + day, {row_count // 100}) AS o"
    )
    bench.rows(insert, 0, 98)
    bench.rows("VACUUM (FREEZE, ANALYZE) shop.orders")
    discovery = bench.seconds("SELECT * FROM ree_discover('shop.orders', save => false)")
    start = bench.seconds("SELECT * FROM ree_watch('shop.orders', ruleset => 'shop')")
    row_rules = ["-> total = quantity * price", "-> quantity > 0", "-> zip ~ '^[0-9]{5}$'"]
    for rule in row_rules:
        for ruleset in ("rows", "pairs"):
            bench.rows("SELECT ree_add_rule(%s, %s)", f"shop.orders: {rule}", ruleset)
    for left, right in [("zip", "city"), ("product", "price")]:
        rule = f"shop.orders a, shop.orders b: a.{left} = b.{left} -> a.{right} = b.{right}"
        bench.rows("SELECT ree_add_rule(%s, 'pairs')", rule)
    bench.rows(insert, 99, 99)
    bench.rows("VACUUM (FREEZE, ANALYZE) shop.orders")
    copy = bench.copy_seconds("shop.orders")
    rows = [["`ree_watch`", duration(start), f"{at_most(start / discovery, 3)} of a discovery", ""]]

    def add_check(title: str, ruleset: str, is_recent: bool, target: float | None) -> None:
        recent = f", recent => $$ordered_at >= {FIRST_DAY} + 99$$" if is_recent else ""
        query = f"SELECT * FROM ree_check('{ruleset}'{recent}, save => false)"
        seconds = bench.seconds(query)
        ratio = f"{seconds / copy:.2f}" if target is None else at_most(seconds / copy, target)
        peak_bytes = watch(bench.connection, query)[1]
        rows.append([title, duration(seconds), f"{ratio} of a COPY", f"{peak_bytes >> 20} MB"])

    add_check("the watch, all rows", "shop", False, None)
    add_check("the watch, `recent`", "shop", True, 0.4)
    add_check("three row rules and two dependencies, `recent`", "pairs", True, 0.4)
    bench.rows("CREATE INDEX ON shop.orders (ordered_at)")
    add_check("the watch, `recent` with an index", "shop", True, 0.4)
    add_check("three row rules, `recent` with an index", "rows", True, 0.05)
    bench.rows("SELECT ree_delete_ruleset(name) FROM unnest('{shop,rows,pairs}'::text[]) name")
    print_table(
        f"Costs on {row_count:,} rows, of which 1% are new. A COPY takes {duration(copy)}:",
        ["call", "time", "ratio", "the backend's private memory"],
        rows,
    )


def run(bench: Bench) -> None:
    measure_faults(bench)
    measure_false_alarms(bench)
    for row_count in [10_000] if bench.quick else [1_000_000, 10_000_000]:
        measure_costs(bench, row_count)
    bench.rows("DROP SCHEMA shop CASCADE")
