"""What release 0.1.0 stored opens in this one: its catalog, its dumps and its JSON exports."""

import json
import shutil
import subprocess
import tempfile
import unittest
from os import environ
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / "test/releases/0.1.0"
# Digests and object references, whose form is private to each release.
PRIVATE_COLUMNS = {"identity", "meaning", "reads"}
CHECK_ALL = """
SELECT s.ruleset, rule_id, rule, status, support, violations, exceptions, new_rows
FROM (SELECT DISTINCT ruleset FROM ree_rules) s, ree_check(ruleset, save => false) ORDER BY rule_id
"""

Catalog = dict[str, list[dict[str, Any]]]


class UpgradeTest(unittest.TestCase):
    """Has a server of its own, in which the install script of 0.1.0 is staged too."""

    maxDiff = None
    host: str
    released_catalog: Catalog

    @classmethod
    def setUpClass(cls) -> None:
        directory = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="ree.", dir="/tmp"))
        cluster = ROOT / "scripts/cluster"
        cls.addClassCleanup(subprocess.check_call, [cluster, "stop", directory])
        subprocess.check_output([cluster, "start", directory])
        cls.host = f"{directory}/server"
        pg_config = environ.get("PG_CONFIG", "pg_config")
        share = subprocess.check_output([pg_config, "--sharedir"], text=True).strip()
        shutil.copy(RELEASE / "ree--0.1.0.sql", f"{directory}/stage{share}/extension")

        cls.run_sql("postgres", "CREATE DATABASE released")
        cls.run_sql("released", "CREATE EXTENSION ree VERSION '0.1.0'")
        cls.run_sql("released", (RELEASE / "dump.sql").read_text())
        query = "SELECT tablename FROM pg_tables WHERE schemaname = 'ree_store'"
        tables = cls.run_sql("released", query).split()
        cls.released_catalog = {t: cls.read_rows("released", f"ree_store.{t}") for t in tables}

    @classmethod
    def run_sql(cls, database: str, script: str) -> str:
        command = ["psql", "-XqAt", "-vON_ERROR_STOP=1", "-h", cls.host, "-Upostgres", database]
        result = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise AssertionError(result.stderr)
        return result.stdout.strip()

    @classmethod
    def read_rows(cls, database: str, relation: str) -> list[dict[str, Any]]:
        query = f"SET search_path = pg_catalog; SELECT to_jsonb(r.*) FROM {relation} r"
        return [json.loads(line) for line in cls.run_sql(database, query).splitlines()]

    def create_database(self, template: str = "template1") -> str:
        self.run_sql("postgres", f"CREATE DATABASE subject TEMPLATE {template}")
        self.addCleanup(self.run_sql, "postgres", "DROP DATABASE subject (FORCE)")
        return "subject"

    def create_upgraded_database(self) -> str:
        database = self.create_database(template="released")
        self.run_sql(database, "ALTER EXTENSION ree UPDATE")
        return database

    def assert_catalog_is_complete(self, database: str) -> None:
        self.assertEqual(len(self.released_catalog), 12)
        for table, expected in self.released_catalog.items():
            self.assertGreater(len(expected), 0, table)
            columns = sorted(expected[0].keys() - PRIVATE_COLUMNS)
            actual = self.read_rows(database, f"public.ree_{table}")
            self.assertCountEqual(
                [[row[column] for column in columns] for row in actual],
                [[row[column] for column in columns] for row in expected],
                f"{table}: {columns}",
            )

    def assert_catalog_works(self, database: str) -> None:
        expected_checks = (RELEASE / "checks.txt").read_text().strip()
        self.assertEqual(self.run_sql(database, CHECK_ALL), expected_checks)

        query = "SELECT rule_id FROM ree_rules WHERE note = 'by zip'"
        add_rule = (
            """SELECT ree_add_rule('orders x, orders y: x.zip = y.zip -> x."City" = y."City"')"""
        )
        self.assertEqual(self.run_sql(database, add_rule), self.run_sql(database, query))

        last_id = max(row["rule_id"] for row in self.released_catalog["rules"])
        new_id = self.run_sql(database, "SELECT ree_add_rule('orders: -> quantity > 0')")
        self.assertGreater(int(new_id), last_id)

        statuses = self.run_sql(database, "SELECT status FROM ree_undo(1)")
        self.assertEqual(statuses.split(), ["restored", "restored"])
        cities = self.run_sql(
            database, 'SELECT "City" FROM orders WHERE id IN (50, 150) ORDER BY id'
        )
        self.assertEqual(cities.split(), ["Typo50", "Typo150"])

    def test_an_update_gives_the_objects_and_privileges_of_a_fresh_install(self) -> None:
        query = (ROOT / "test/client/extension_objects.sql").read_text()
        self.run_sql("postgres", "CREATE EXTENSION ree")
        fresh = self.run_sql("postgres", query).splitlines()
        self.assertGreater(len(fresh), 100)
        self.assertCountEqual(
            self.run_sql(self.create_upgraded_database(), query).splitlines(), fresh
        )

    def test_an_update_keeps_the_catalog(self) -> None:
        database = self.create_upgraded_database()
        self.assert_catalog_is_complete(database)
        self.assert_catalog_works(database)

    def test_a_dump_restores(self) -> None:
        database = self.create_database()
        self.run_sql(database, (RELEASE / "dump.sql").read_text())
        self.assert_catalog_is_complete(database)
        self.assert_catalog_works(database)

    def test_a_dump_taken_before_the_update_restores(self) -> None:
        command = ["pg_dump", "-h", self.host, "-Upostgres", "released"]
        database = self.create_database()
        self.run_sql(database, subprocess.check_output(command, text=True))
        self.assert_catalog_is_complete(database)

    def test_a_version_1_export_imports(self) -> None:
        database = self.create_upgraded_database()
        document = (RELEASE / "export.json").read_text()
        self.run_sql(database, f"SELECT ree_import($json${document}$json$, ruleset => 'imported')")
        for query in [
            "SELECT rule, origin, status, note, tolerance FROM ree_rules WHERE ruleset = {}",
            "SELECT rule, status, support, violations, new_rows FROM ree_check({}, save => false)",
        ]:
            expected = self.run_sql(database, query.format("'orders'")).splitlines()
            self.assertGreater(len(expected), 5)
            actual = self.run_sql(database, query.format("'imported'")).splitlines()
            self.assertCountEqual(actual, expected)
