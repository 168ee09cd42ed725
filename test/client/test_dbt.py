"""The exports for dbt, in dbt."""

import json
import os
import subprocess
from collections import Counter
from typing import Any

from support import DatabaseTest

# Each column of `orders` is broken in its own way below. `special` has special characters in its
# name, its schema's name, a column's name and its values.
SHOP = """
CREATE TABLE customers AS SELECT i AS id FROM generate_series(0, 9) i;
CREATE TABLE orders AS
SELECT i AS id, i % 10 AS customer, 1 + i % 2 AS "Size: é", 'x' AS code,
       (ARRAY['O''Neil', 'yes: #1', '007', U&'日本\\2028'])[1 + i % 4] AS seller,
       'ref(''x'')' AS call, i AS net, i + (i % 100 = 0)::int AS total
FROM generate_series(1, 1000) i;
SELECT ree_add_rule('orders: ' || rule) FROM unnest(ARRAY[
    'UNIQUE (id)', 'customer REFERENCES customers (id)', '-> "Size: é" IN (1, 2)',
    '-> code IS NOT NULL', U&'-> seller IN (''O''''Neil'', ''yes: #1'', ''007'', ''日本\\2028'')',
    '-> call = ''ref(''''x'''')''', '-> total = net']) rule;
\\set name '{{ a }}{% "b":\\n''é #'
CREATE SCHEMA :"name";
CREATE TABLE :"name".:"name" AS SELECT 1 AS id, :'text' AS :"column";
SELECT ree_add_rule(format('%1$I.%1$I: %2$s', :'name', rule), 'special') FROM unnest(ARRAY[
    '-> id IS NOT NULL', format('-> %I IN (%L, %L)', :'column', :'text', 'b')]) rule;
"""
BREAK_SHOP = """
UPDATE orders SET id = 2, customer = 77, "Size: é" = 3, code = NULL, seller = 'O', call = 'x'
WHERE id = 1;
UPDATE orders SET total = 0 WHERE id % 10 = 5;
\\set name '{{ a }}{% "b":\\n''é #'
UPDATE :"name".:"name" SET id = NULL, :"column" = 'c';
"""


class DbtTest(DatabaseTest):
    def setUp(self) -> None:
        super().setUp()
        target = {"type": "postgres", "dbname": self.database, "schema": "public", "password": ""}
        server = {key: os.environ["PG" + key.upper()] for key in ("host", "user")}
        outputs = {"here": {**target, **server, "port": int(os.environ["PGPORT"])}}
        flags = {"send_anonymous_usage_stats": False, "version_check": False}
        project = {"name": "shop", "profile": "shop", "flags": flags}
        (self.directory / "dbt_project.yml").write_text(json.dumps(project))
        (self.directory / "profiles.yml").write_text(
            json.dumps({"shop": {"target": "here", "outputs": outputs}})
        )

    def read_artifact(self, name: str) -> Any:
        return json.loads((self.directory / "target" / name).read_text())

    def run_dbt_tests(self, *arguments: str) -> dict[str, str]:
        """Returns the status of each test by its name. A deprecation warning is an error."""
        (self.directory / "target/run_results.json").unlink(missing_ok=True)
        process = subprocess.run(
            ["dbt", "--warn-error", *(arguments or ("test", "--select", "tag:ree"))],
            cwd=self.directory,
            env={**os.environ, "DO_NOT_TRACK": "1"},
            capture_output=True,
            text=True,
        )
        self.assertIn(process.returncode, (0, 1), process.stdout)
        return {
            result["unique_id"].split(".")[2]: result["status"]
            for result in self.read_artifact("run_results.json")["results"]
            if result["unique_id"].startswith("test.")
        }

    def export_project(self, *arguments: str) -> None:
        self.ree("export", *arguments, "-f", "dbt_project", "--split", self.directory)

    def test_project_passes_on_current_data_and_fails_on_broken_data(self) -> None:
        self.sql(SHOP)
        self.export_project("orders", "special", "towns")
        self.assertEqual(Counter(self.run_dbt_tests().values()), {"pass": 11})
        nodes = self.read_artifact("manifest.json")["nodes"].values()
        self.assertEqual(
            Counter(node.get("test_metadata", {}).get("name", "singular") for node in nodes),
            {"unique": 1, "relationships": 1, "accepted_values": 2, "not_null": 2, "singular": 5},
        )

        # The approximate rule on `total` passes a load with its usual 1% of violations.
        self.sql("""
            INSERT INTO orders SELECT id + 1000, customer, "Size: é", code, seller, call, net, total
            FROM orders;
            UPDATE towns SET city = :'text' WHERE id = 3""")
        self.assertEqual(Counter(self.run_dbt_tests().values()), {"pass": 11})

        self.sql(BREAK_SHOP + "UPDATE towns SET city = :'text' WHERE id < 20")
        self.assertEqual(Counter(self.run_dbt_tests().values()), {"fail": 11})

    def test_project_tests_models_after_they_are_built(self) -> None:
        self.sql(SHOP + "CREATE TABLE raw_orders AS TABLE orders")
        self.export_project("orders", "--models", "orders")
        (self.directory / "models/orders.sql").write_text("SELECT * FROM raw_orders")
        self.sql("DROP TABLE orders")
        self.assertEqual(Counter(self.run_dbt_tests("build").values()), {"pass": 7})
        self.sql("UPDATE raw_orders SET code = NULL, call = 'x' WHERE id = 1")
        statuses = self.run_dbt_tests("build")
        self.assertEqual(
            sorted(name[:-7] for name, status in statuses.items() if status != "pass"),
            ["ree_orders_call_is_ref_x", "ree_orders_code_is_not_null"],
        )

    def test_fails_on_new_violations_beyond_the_tolerance(self) -> None:
        self.ree("export", "towns", "-f", "dbt", "--split", self.directory / "tests")
        self.ree("export", "towns", "-f", "dbt", "-o", self.directory / "tests/whole.sql")
        self.assertEqual(self.run_dbt_tests(), {"ree_1": "pass", "ree_2": "pass", "whole": "pass"})

        # The second rule tolerates one row, and matches these only if its constant is intact.
        self.sql("UPDATE towns SET city = :'text' WHERE id = 3")
        self.assertEqual(self.run_dbt_tests(), {"ree_1": "fail", "ree_2": "pass", "whole": "fail"})
        self.sql("UPDATE towns SET city = :'text' WHERE id = 5")
        self.assertEqual(self.run_dbt_tests()["ree_2"], "fail")

        self.sql("TRUNCATE towns")
        self.assertEqual(set(self.run_dbt_tests().values()), {"fail"})
