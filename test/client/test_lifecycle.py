"""The catalog through a database's life: renames, swaps, tenants, dumps and replication."""

import random
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from os import environ
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / "test/releases/0.1.0"

ROLES = """
CREATE ROLE engineer; CREATE ROLE analyst; CREATE ROLE other_role;
CREATE ROLE dumper LOGIN IN ROLE pg_read_all_data;
"""
TEMPLATE = """
CREATE EXTENSION ree;
CREATE SCHEMA shop AUTHORIZATION engineer;
GRANT ALL ON SCHEMA shop TO PUBLIC;
SET ROLE engineer;
CREATE TABLE shop.homes AS
SELECT 0 AS unused, i AS id, i % 20 AS zip,
       CASE WHEN i IN (30, 70) THEN 'Wrong' || i ELSE 'City' || i % 20 / 2 END AS city
FROM generate_series(1, 600) i;
ALTER TABLE shop.homes ADD PRIMARY KEY (id), DROP unused;
GRANT SELECT ON shop.homes TO analyst;
SELECT ree_add_rule('shop.homes a, shop.homes b: a.zip = b.zip -> a.city = b.city');
SELECT ree_add_exception(1, '{"zip": 19}');
SELECT FROM ree_repair('shop.homes', apply => true, cells => jsonb_build_object(
    'row_key', '{"id": 30}'::jsonb, 'column_name', 'city', 'value', 'Wrong30',
    'suggestion', 'City5'));
"""
# The row counts of the catalog in TEMPLATE.
COUNTS = """
SELECT (SELECT count(*) FROM ree_rules), (SELECT count(*) FROM ree_predicates),
       (SELECT count(*) FROM ree_exceptions), (SELECT count(*) FROM ree_repairs)
"""
ALL_ROWS = "1|2|1|1"
NO_ROWS = "0|0|0|0"
CHECK = "SELECT status, exceptions FROM ree_check('homes');"
DISCOVER = (
    "SELECT rule_id FROM ree_discover({}, sampling => 'none', pruning => 'none') ORDER BY rule_id"
)


def build_swap(schema: str, table: str, style: str) -> list[str]:
    """Returns the statements that replace a table with a copy of itself."""
    name = f"{schema}.{table}"
    copy = [
        f"CREATE TABLE {schema}.staged (LIKE {name} INCLUDING ALL)",
        f"INSERT INTO {schema}.staged TABLE {name}",
        f"GRANT SELECT ON {schema}.staged TO analyst",
    ]
    rename_in = f"ALTER TABLE {schema}.staged RENAME TO {table}"
    rename_away = f"ALTER TABLE {name} RENAME TO retired"
    drop = f"DROP TABLE {schema}.retired"
    create = [
        f"CREATE TABLE {name} (LIKE {schema}.staged INCLUDING ALL)",
        f"INSERT INTO {name} TABLE {schema}.staged",
        f"GRANT SELECT ON {name} TO analyst",
        f"DROP TABLE {schema}.staged",
    ]
    return (
        copy
        + {
            "dbt": [rename_away, rename_in, drop],
            "drop first": [rename_away, drop, rename_in],
            "drop and create": [f"DROP TABLE {name}", *create],
        }[style]
    )


SWAP_STYLES = ["dbt", "drop first", "drop and create"]


def setUpModule() -> None:
    directory = unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="ree.", dir="/tmp"))
    cluster = ROOT / "scripts/cluster"
    unittest.addModuleCleanup(lambda: subprocess.run([cluster, "stop", directory], check=True))
    subprocess.check_output([cluster, "start", directory, "wal_level=logical", "jit=off"])
    pg_config = environ.get("PG_CONFIG", "pg_config")
    share = subprocess.check_output([pg_config, "--sharedir"], text=True).strip()
    shutil.copy(RELEASE / "ree--0.1.0.sql", f"{directory}/stage{share}/extension")
    LifecycleTest.host = f"{directory}/server"
    LifecycleTest.run_sql(ROLES + "CREATE DATABASE prepared", "postgres")
    LifecycleTest.run_sql(TEMPLATE, "prepared")


class LifecycleTest(unittest.TestCase):
    """Gives each test the database `subject`, a copy of TEMPLATE in a server of this module."""

    maxDiff = None
    host: str

    def setUp(self) -> None:
        self.create_database("subject", "prepared")
        self.archive = f"{self.enterContext(tempfile.TemporaryDirectory())}/archive"

    @classmethod
    def run_program(cls, program: str, *arguments: str, script: str = "") -> str:
        command = [program, "-h", cls.host, "-Upostgres", *arguments]
        result = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise AssertionError(result.stderr)
        return result.stdout.strip()

    @classmethod
    def run_sql(cls, script: str, database: str = "subject", role: str = "postgres") -> str:
        script = f"SET ROLE {role}; {script}"
        return cls.run_program("psql", "-XqAt", "-vON_ERROR_STOP=1", database, script=script)

    def run_as_engineer(self, script: str, database: str = "subject") -> str:
        return self.run_sql(script, database, "engineer")

    def create_database(self, name: str, template: str = "template1") -> None:
        drop = f"DROP DATABASE IF EXISTS {name} (FORCE);"
        self.run_sql(f"{drop} CREATE DATABASE {name} TEMPLATE {template}", "postgres")

    def dump(self, *options: str, database: str = "subject") -> None:
        self.run_program("pg_dump", "-Fc", "-Z0", "-f", self.archive, *options, database)

    def restore(self, *options: str, database: str = "copy") -> None:
        self.run_program("pg_restore", "--exit-on-error", "-d", database, *options, self.archive)

    def copy_database(self, *dump_options: str) -> None:
        self.dump(*dump_options)
        self.create_database("copy")
        self.restore("-j2")

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "timeout")
            time.sleep(0.1)

    def assert_undo_restores(self, query: str, database: str = "subject") -> None:
        script = f"SELECT status FROM ree_undo(1); {query}"
        self.assertEqual(self.run_as_engineer(script, database), "restored\nWrong30")


class RenameTest(LifecycleTest):
    def test_the_catalog_follows_a_column_a_table_and_a_schema(self) -> None:
        self.run_sql("""
            ALTER TABLE shop.homes RENAME city TO "Town's";
            ALTER TABLE shop.homes RENAME zip TO city;
            ALTER TABLE shop.homes RENAME id TO key; ALTER TABLE shop.homes RENAME TO houses;
            ALTER SCHEMA shop RENAME TO store""")
        query = """
            SELECT rule FROM ree_rules; SELECT matching FROM ree_exceptions;
            SELECT left_table, left_column FROM ree_predicates ORDER BY ordinal;
            SELECT source, row_key, column_name FROM ree_repairs;
            SELECT status, exceptions FROM ree_check('store.houses')"""
        expected = [
            """store.houses t0, store.houses t1: t0.city = t1.city -> t0."Town's" = t1."Town's\"""",
            '{"city": 19}',
            "store.houses|city",
            "store.houses|Town's",
            """store.houses|{"key": 30}|Town's""",
            "known|1",
        ]
        self.assertEqual(self.run_sql(query, role="analyst").splitlines(), expected)
        self.copy_database()
        self.assertEqual(self.run_sql(query, "copy", "analyst").splitlines(), expected)
        add_rule = """SELECT ree_add_rule(rule) FROM ree_rules; SELECT count(*) FROM ree_rules;
                      SELECT ree_import(ree_export('homes'), 'imported');"""
        for database in ["subject", "copy"]:
            self.assertEqual(self.run_as_engineer(add_rule + CHECK, database), "1\n1\n1\nknown|1")
            self.assert_undo_restores(
                """SELECT "Town's" FROM store.houses WHERE key = 30""", database
            )

    def test_a_rediscovered_rule_keeps_its_id(self) -> None:
        source = "'shop.homes', exclude_columns => '{id}', consequences => '{homes.city}'"
        ids = self.run_as_engineer(DISCOVER.format(source))
        self.assertNotEqual(ids, "")
        self.run_sql("""ALTER TABLE shop.homes RENAME id TO key;
        ALTER TABLE shop.homes RENAME city TO town;
                        ALTER TABLE shop.homes RENAME TO houses""")
        self.assertEqual(self.run_as_engineer("SELECT * FROM ree_rediscover('homes')"), "")
        source = "'shop.houses', exclude_columns => '{key}', consequences => '{town}'"
        self.assertEqual(self.run_as_engineer(DISCOVER.format(source)), ids)

    def test_a_renamed_role_keeps_its_sets_and_its_old_name_gets_none(self) -> None:
        output = self.run_sql(f"""
            BEGIN; ALTER ROLE engineer RENAME TO developer; CREATE ROLE engineer;
            SET ROLE developer; SELECT owner FROM ree_rules; SELECT ree_reject(1);
            SET ROLE engineer; {COUNTS};
            CREATE TABLE shop.other AS SELECT 1 AS a;
            SELECT ree_add_rule('shop.other: -> a > 0', 'homes');
            SELECT owner FROM ree_rules; SELECT ree_delete_ruleset('homes');
            SET ROLE developer; {COUNTS}; RESET ROLE; SELECT ree_delete_ruleset('homes');
            ROLLBACK""")
        expected = ["developer", "1", NO_ROWS, "2", "engineer", "1", ALL_ROWS, "1"]
        self.assertEqual(output.splitlines(), expected)

    def test_rules_stay_with_a_renamed_table_that_has_been_checked(self) -> None:
        self.run_as_engineer(f"""ALTER TABLE shop.homes RENAME TO houses; {CHECK}
                                 CREATE TABLE shop.homes (LIKE shop.houses)""")
        self.assertEqual(self.run_sql("SELECT tables[1] FROM ree_rules"), "shop.houses")

    def test_the_extension_works_after_its_schema_is_renamed(self) -> None:
        self.run_sql("ALTER SCHEMA public RENAME TO tools")
        self.copy_database()
        self.assertEqual(self.run_sql(f"SET search_path = tools; {COUNTS}", "copy"), ALL_ROWS)
        calls = "SELECT ree_report('homes') IS NULL, ree_export('homes', 'graphviz') IS NULL"
        self.assertEqual(self.run_sql(f"SET search_path = tools; {calls}"), "f|f")


class SwapTest(LifecycleTest):
    def test_a_replacement_takes_over_rules_but_not_undo(self) -> None:
        for style in SWAP_STYLES:
            with self.subTest(style):
                self.create_database("subject", "prepared")
                for statement in build_swap("shop", "homes", style):
                    self.run_as_engineer(statement)
                    self.assertEqual(self.run_sql(COUNTS, role="dumper"), ALL_ROWS, statement)
                self.assertEqual(
                    self.run_sql(f"{COUNTS}; {CHECK}", role="analyst"), f"{ALL_ROWS}\nknown|1"
                )
                with self.assertRaisesRegex(AssertionError, "cannot undo repair 1"):
                    self.run_as_engineer("SELECT ree_undo(1)")

    def test_a_check_between_the_steps_of_a_swap_loses_nothing(self) -> None:
        self.run_as_engineer(f"; {CHECK}".join([*build_swap("shop", "homes", "dbt"), ""]))
        self.assertEqual(
            self.run_sql("SELECT tables[1] FROM ree_rules", role="analyst"), "shop.homes"
        )

    def test_repeated_swaps_do_not_accumulate_identities(self) -> None:
        add_rule = "SELECT ree_add_rule('shop.homes: -> id > 0');"
        self.run_as_engineer(";".join([*build_swap("shop", "homes", "dbt"), add_rule] * 25))
        self.assertLess(int(self.run_sql("SELECT count(*) FROM ree_store.table_identities")), 24)
        self.assertEqual(self.run_sql(COUNTS, role="analyst"), "2|3|1|1")

    def test_undo_follows_an_archived_table(self) -> None:
        self.run_as_engineer("""ALTER TABLE shop.homes RENAME TO archive;
                                CREATE TABLE shop.homes AS TABLE shop.archive""")
        self.copy_database()
        for database in ["subject", "copy"]:
            self.assert_undo_restores("SELECT city FROM shop.archive WHERE id = 30", database)
            query = "SELECT city FROM shop.homes WHERE id = 30; SELECT tables[1] FROM ree_rules"
            self.assertEqual(self.run_sql(query, database), "City5\nshop.homes")

    def test_undo_skips_a_replaced_column(self) -> None:
        output = self.run_as_engineer(f"""
            ALTER TABLE shop.homes ADD town text; UPDATE shop.homes SET town = city;
            ALTER TABLE shop.homes DROP city; ALTER TABLE shop.homes RENAME town TO city;
            SELECT status FROM ree_undo(1); {CHECK}""")
        self.assertEqual(output, "skipped: the column has been dropped\nknown|1")

    def test_another_role_gains_nothing_by_creating_the_name(self) -> None:
        create = "CREATE TABLE shop.homes (id int PRIMARY KEY, zip int, city text);"
        for removal in ["DROP TABLE shop.homes", "ALTER TABLE shop.homes RENAME TO houses"]:
            self.create_database("subject", "prepared")
            self.run_as_engineer(removal)
            self.assertEqual(self.run_sql(create + COUNTS, role="other_role"), NO_ROWS)
            self.copy_database()
            self.assertEqual(self.run_sql(COUNTS, "copy", "other_role"), NO_ROWS)
            self.assertEqual(self.run_as_engineer(COUNTS, "copy"), ALL_ROWS)

    def test_a_call_that_waits_for_a_swap_uses_the_new_table(self) -> None:
        psql = ["psql", "-XqAt", "-h", self.host, "-Upostgres", "subject"]
        with subprocess.Popen(
            psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as swap:
            assert swap.stdin and swap.stdout
            statements = ["BEGIN", *build_swap("shop", "homes", "dbt"), "SELECT 1;\n"]
            swap.stdin.write(";".join(statements))
            swap.stdin.flush()
            swap.stdout.readline()
            query = "SELECT value FROM ree_errors('shop.homes')"
            call = subprocess.Popen([*psql, "-c", query], stdout=subprocess.PIPE, text=True)
            self.wait_until(
                lambda: (
                    self.run_sql("SELECT FROM pg_locks WHERE NOT granted; \\echo :ROW_COUNT") == "1"
                )
            )
            swap.communicate("COMMIT;")
        self.assertEqual(call.communicate()[0], "Wrong70\n")


class RediscoveryTest(LifecycleTest):
    def setUp(self) -> None:
        super().setUp()
        self.run_as_engineer("SELECT ree_delete_rule(1);" + DISCOVER.format("'shop.homes'"))
        self.rules = self.list_rules()
        self.assertGreater(len(self.rules), 0)

    def list_rules(self) -> set[str]:
        return set(self.run_sql("SELECT rule_id, meaning FROM ree_rules").splitlines())

    def test_a_failing_rule_keeps_failing(self) -> None:
        query = "SELECT rule_id FROM ree_check('homes') WHERE failed ORDER BY 1"
        for condition in ["id % 97 = 0", "id % 7 < 2"]:
            self.run_as_engineer(f"UPDATE shop.homes SET city = 'Bad' || id % 3 WHERE {condition}")
            failed_ids = self.run_as_engineer(query).split()
            self.assertGreater(len(failed_ids), 0)
            self.run_as_engineer("SELECT ree_rediscover('homes')")
            self.assertLessEqual(set(failed_ids), set(self.run_as_engineer(query).split()))
            self.assertLessEqual(self.rules, self.list_rules())

    def test_an_empty_table_removes_no_rule(self) -> None:
        self.run_as_engineer("TRUNCATE shop.homes; SELECT ree_rediscover('homes')")
        self.assertEqual(self.list_rules(), self.rules)

    def test_inference_removes_no_discovered_rule(self) -> None:
        self.run_as_engineer("SELECT ree_infer('shop.homes')")
        self.assertLessEqual(self.rules, self.list_rules())


class TenantTest(LifecycleTest):
    def test_tenants_of_one_role_are_separate(self) -> None:
        for expression in [
            "current_setting('app.tenant')::int",
            "shop.get_tenant()",
            "shop.get_setting('tenant')",
        ]:
            with self.subTest(expression):
                self.create_database("subject", "prepared")
                self.assert_tenants_are_separate(expression)

    def test_rows_saved_before_a_policy_belong_to_no_tenant(self) -> None:
        self.run_as_engineer("""
            ALTER TABLE shop.homes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE POLICY by_tenant ON shop.homes USING (zip / 10 = 0)""")
        self.assertEqual(self.run_as_engineer(COUNTS), ALL_ROWS)
        self.run_as_engineer("""ALTER POLICY by_tenant ON shop.homes
                                USING (zip / 10 = current_setting('app.tenant')::int)""")
        self.assertEqual(self.run_as_engineer(f"SET app.tenant = 0; {COUNTS}"), NO_ROWS)
        self.assertEqual(self.run_sql(COUNTS), ALL_ROWS)

    def assert_tenants_are_separate(self, expression: str) -> None:
        self.run_as_engineer(f"""
            CREATE FUNCTION shop.read_tenant() RETURNS int
            RETURN current_setting('app.tenant')::int;
            CREATE FUNCTION shop.get_tenant() RETURNS int
            LANGUAGE plpgsql AS 'BEGIN RETURN shop.Read_Tenant(); END';
            CREATE FUNCTION shop.get_setting(name text) RETURNS int
            RETURN current_setting('app.' || name)::int;
            ALTER TABLE shop.homes ENABLE ROW LEVEL SECURITY; GRANT UPDATE ON shop.homes TO analyst;
            CREATE POLICY by_tenant ON shop.homes USING (zip / 10 = {expression})""")

        def run_as_tenant(tenant: int, script: str) -> str:
            return self.run_sql(f"SET app.tenant = {tenant}; {script}", role="analyst")

        add_rule = "SELECT ree_add_rule('shop.homes: zip = {0} -> city = ''City{1}''');"
        rule_id = run_as_tenant(1, add_rule.format(10, 5))
        run_as_tenant(1, "SELECT ree_repair('shop.homes', apply => true, min_probability => 0.5)")
        self.assertEqual(run_as_tenant(1, COUNTS), "1|2|0|1")
        self.assertEqual(run_as_tenant(0, COUNTS), NO_ROWS)
        with self.assertRaisesRegex(AssertionError, "does not exist"):
            run_as_tenant(0, f"SELECT ree_delete_rule({rule_id})")
        run_as_tenant(0, add_rule.format(0, 0) + DISCOVER.format("'shop.homes'"))
        summary = "SELECT bool_or(failed), bool_or(rule ~ 'City5') FROM ree_check('homes')"
        self.assertEqual(run_as_tenant(0, summary), "f|f")
        run_as_tenant(0, "SELECT ree_delete_ruleset('homes')")
        self.assertEqual(run_as_tenant(1, summary), "f|t")


class BackupTest(LifecycleTest):
    def test_data_only_with_disabled_triggers(self) -> None:
        self.dump()
        self.create_database("copy")
        self.restore("--schema-only")
        self.restore("-1", "--data-only", "--disable-triggers")
        self.assertEqual(self.run_sql(COUNTS, "copy", "analyst"), ALL_ROWS)

    def test_restoring_over_the_same_catalog_duplicates_nothing(self) -> None:
        self.dump()
        self.restore("--clean", "-nshop", "-npublic", "-nree_dump", database="subject")
        self.assertEqual(self.run_sql(COUNTS, role="analyst"), ALL_ROWS)
        self.assertEqual(self.run_sql("SELECT count(*) FROM ree_store.predicates"), "2")
        self.assert_undo_restores("SELECT city FROM shop.homes WHERE id = 30")

    def test_restoring_into_another_catalog_keeps_both(self) -> None:
        self.dump("-nshop", "--extension=ree")
        self.create_database("copy")
        self.run_sql(
            """CREATE EXTENSION ree; CREATE TABLE other AS SELECT 1 AS a;
                        SELECT ree_add_rule('other: -> a > 0')""",
            "copy",
        )
        self.restore()
        checks = f"{CHECK} SELECT status FROM ree_check('other'); {COUNTS}"
        self.assertEqual(self.run_sql(checks, "copy"), "known|1\nok\n2|3|1|1")

    def test_a_dump_of_other_schemas_restores_without_the_extension(self) -> None:
        self.dump("-nshop", "-npublic")
        self.create_database("copy")
        self.restore("--clean", "--if-exists")
        self.assertEqual(self.run_sql("SELECT count(*) FROM shop.homes", "copy"), "600")

    def test_a_restore_without_superuser_restores_the_data(self) -> None:
        self.dump("--data-only")
        self.run_sql("TRUNCATE shop.homes")
        self.restore("--role=engineer", database="subject")
        self.assertEqual(self.run_sql("SELECT count(*) FROM shop.homes"), "600")

    def test_the_repair_log_can_be_excluded(self) -> None:
        options = ["--exclude-table-data=shop.homes", "subject"]
        self.assertIn("Wrong30", self.run_program("pg_dump", *options))
        self.assertNotIn(
            "Wrong30",
            self.run_program("pg_dump", "--exclude-table-data=ree_dump.repairs", *options),
        )

    def test_a_reader_of_all_data_dumps_rules_on_views_and_functions(self) -> None:
        self.run_as_engineer("""CREATE VIEW shop.zips AS SELECT zip FROM shop.homes;
                                CREATE FUNCTION shop.is_valid(zip int) RETURNS boolean
                                RETURN zip >= 0;
                                SELECT ree_create_model('is_valid', 'function',
                                function => 'shop.is_valid');
                                SELECT ree_add_rule(
                                    'shop.zips: -> ree_match(''is_valid'', zip)')""")
        self.copy_database("-Udumper", "--inserts", "--quote-all-identifiers")
        query = f"{COUNTS}; SELECT count(*) FROM ree_baselines"
        self.assertEqual(self.run_as_engineer(query, "copy"), "2|3|1|1\n2")

    def test_restricted_default_privileges(self) -> None:
        self.create_database("subject")
        self.run_sql(
            "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; CREATE EXTENSION ree"
        )
        self.dump("-Udumper")
        self.assertEqual(self.run_sql(COUNTS, role="dumper"), NO_ROWS)

    def test_large_cells_are_split_over_rows_of_the_dump(self) -> None:
        self.run_as_engineer("""
            UPDATE shop.homes SET city = repeat('a', 600000) WHERE id <= 4;
            SELECT FROM shop.homes, ree_repair('shop.homes', apply => true,
            cells => jsonb_build_object(
                'row_key', jsonb_build_object('id', id), 'column_name', 'city', 'value', city,
                'suggestion', upper(city))) WHERE id <= 4""")
        largest = "SELECT max(length(entries::text)) FROM ree_dump.read_entries(true)"
        self.assertLess(int(self.run_sql(largest)), 1_300_000)
        self.copy_database()
        self.assertEqual(
            self.run_sql("SELECT sum(length(old_value)) FROM ree_repairs", "copy"), "2400007"
        )

    def test_a_subscriber_replicates_the_catalog(self) -> None:
        self.dump("--schema-only")
        self.create_database("copy")
        self.restore()
        self.run_sql("""CREATE PUBLICATION everything FOR ALL TABLES;
                        SELECT pg_create_logical_replication_slot('everything', 'pgoutput')""")
        self.run_sql(
            f"""CREATE SUBSCRIPTION everything
            CONNECTION 'host={self.host} dbname=subject user=postgres'
                         PUBLICATION everything WITH (create_slot = false)""",
            "copy",
        )
        self.addCleanup(self.run_sql, "DROP SUBSCRIPTION everything", "copy")
        self.run_as_engineer("""SELECT ree_add_exception(1, '{"zip": 19}', 'note');
                                SELECT ree_add_exception(1, '{"zip": 18}');
                                SELECT ree_delete_exception(1, '{"zip": 19}')""")
        pending = "SELECT count(*) FROM pg_subscription_rel WHERE srsubstate NOT IN ('r', 's')"
        query = f"{pending}; SELECT matching FROM ree_exceptions"
        self.wait_until(lambda: self.run_sql(query, "copy") == '0\n{"zip": 18}')
        self.assertEqual(
            self.run_sql(f"{COUNTS}; {CHECK}", "copy", "analyst"), f"{ALL_ROWS}\nknown|1"
        )
        self.assertEqual(
            self.run_as_engineer("SELECT ree_add_rule('shop.homes: -> id > 0')", "copy"), "2"
        )
        self.assert_undo_restores("SELECT city FROM shop.homes WHERE id = 30", "copy")


class PendingUpdateTest(LifecycleTest):
    """The library is new, and the database has the catalog of release 0.1.0."""

    counts = "20|40|1|2"
    shared_counts = "19|39|1|2"  # one rule calls a volatile function, so only its owner sees it

    def setUp(self) -> None:
        super().setUp()
        self.create_database("subject")
        self.run_sql("CREATE EXTENSION ree VERSION '0.1.0';" + (RELEASE / "dump.sql").read_text())

    def test_a_call_names_the_update(self) -> None:
        for call in ["ree_discover('orders')", "ree_check('orders')", "ree_undo(1)"]:
            with self.assertRaisesRegex(AssertionError, "ALTER EXTENSION ree UPDATE"):
                self.run_sql(f"SELECT {call}")

    def test_a_reader_of_all_data_dumps_the_catalog(self) -> None:
        self.copy_database("-Udumper")
        self.assertEqual(self.run_sql(COUNTS, "copy"), self.shared_counts)

    def test_the_update_recovers_renamed_and_swapped_tables(self) -> None:
        self.run_sql("""
            ALTER TABLE orders RENAME TO sales; ALTER TABLE sales RENAME "City" TO town;
            CREATE TABLE staged AS TABLE wide; DROP TABLE wide; ALTER TABLE staged RENAME TO wide;
            GRANT SELECT ON ALL TABLES IN SCHEMA public TO analyst; ALTER EXTENSION ree UPDATE""")
        self.assertEqual(self.run_sql(COUNTS, role="analyst"), self.shared_counts)
        query = """SELECT count(*) FROM ree_check('sales') WHERE status IN ('missing', 'error');
                   SELECT DISTINCT status FROM ree_undo(1); SELECT town FROM sales WHERE id = 50"""
        self.assertEqual(self.run_sql(query), "0\nrestored\nTypo50")

    def test_an_old_dump_restores_over_the_updated_catalog(self) -> None:
        self.dump()
        self.run_sql("ALTER EXTENSION ree UPDATE")
        self.restore("--data-only", "--disable-triggers", "-tree_backup", database="subject")
        self.assertEqual(self.run_sql(COUNTS), self.counts)


class RandomHistory:
    """Applies random operations to database `subject`, and tracks what the catalog must hold."""

    def __init__(self, test: LifecycleTest, seed: int) -> None:
        self.test = test
        self.random = random.Random(seed)
        self.names = {kind: kind for kind in ["id", "zip", "city"]} | {
            "schema": "shop",
            "table": "homes",
        }
        self.step = 0
        self.rule_ids = {"1"}
        self.old_values = {1: "Wrong30"}  # by repair id
        self.undoable_rows = {1: 30}  # by repair id, for the current physical table
        self.undone_ids: set[int] = set()

    def run_sql(self, script: str) -> str:
        return self.test.run_as_engineer(script.format(**self.names))

    def rename_object(self) -> None:
        kind = self.random.choice(list(self.names))
        name = self.random.choice([f"{self.random.choice('az')}{self.step}", f'"Name {self.step}"'])
        statement = {
            "schema": "ALTER SCHEMA {schema} RENAME",
            "table": "ALTER TABLE {schema}.{table} RENAME",
        }.get(kind, f"ALTER TABLE {{schema}}.{{table}} RENAME {{{kind}}}")
        self.test.run_sql(f"{statement} TO {name}".format(**self.names))
        self.names[kind] = name

    def change_other_columns(self) -> None:
        column = f"extra{self.step}"
        self.run_sql(f"ALTER TABLE {{schema}}.{{table}} ADD {column} int")
        if self.random.random() < 0.5:
            self.run_sql(f"ALTER TABLE {{schema}}.{{table}} DROP {column}")

    def swap_table(self) -> None:
        statements = build_swap("{schema}", "{table}", self.random.choice(SWAP_STYLES))
        is_one_transaction = self.random.random() < 0.5
        self.run_sql(
            ";".join(["BEGIN", *statements, "COMMIT"] if is_one_transaction else statements)
        )
        self.undoable_rows.clear()

    def load_rows(self) -> None:
        self.run_sql(f"""
            INSERT INTO {{schema}}.{{table}} ({{id}}, {{zip}}, {{city}})
            SELECT {self.step} * 1000 + i, i % 20, 'City' || i % 20 / 2
            FROM generate_series(1, 40) i""")

    def check_rules(self) -> None:
        self.rule_ids |= set(self.run_sql("SELECT rule_id FROM ree_check('homes')").split())

    def discover_rules(self) -> None:
        self.run_sql(
            f"SELECT ree_{self.random.choice(['discover', 'infer'])}('{{schema}}.{{table}}')"
        )

    def repair_cell(self) -> None:
        row_id, value = 100 + self.step, f"Typo{self.step}"
        repair_id = self.run_sql(f"""
            UPDATE {{schema}}.{{table}} SET {{city}} = '{value}' WHERE {{id}} = {row_id};
            SELECT repair_id FROM ree_repair('{{schema}}.{{table}}', apply => true,
            cells => jsonb_build_object(
                'row_key', jsonb_build_object(btrim('{{id}}', '"'), {row_id}), 'value', '{value}',
                'column_name', btrim('{{city}}', '"'), 'suggestion', 'City{row_id % 20 // 2}'))""")
        self.test.assertNotIn(int(repair_id), self.old_values)
        self.old_values[int(repair_id)] = value
        self.undoable_rows[int(repair_id)] = row_id

    def undo_repair(self) -> None:
        repair_id = self.random.choice(list(self.old_values))
        undo = f"SELECT status FROM ree_undo({repair_id});"
        if repair_id in self.undone_ids:
            self.test.assertEqual(self.run_sql(undo), "")
        elif repair_id in self.undoable_rows:
            row_id = self.undoable_rows[repair_id]
            query = f"SELECT {{city}} FROM {{schema}}.{{table}} WHERE {{id}} = {row_id}"
            self.test.assertEqual(
                self.run_sql(undo + query), f"restored\n{self.old_values[repair_id]}"
            )
            self.undone_ids.add(repair_id)
        else:
            with self.test.assertRaisesRegex(AssertionError, "cannot undo"):
                self.run_sql(undo)

    def dump_and_restore(self) -> None:
        self.test.copy_database(self.random.choice(["-Upostgres", "-Udumper"]))
        self.test.create_database("subject", "copy")

    def assert_nothing_is_lost(self) -> None:
        output = self.test.run_sql(
            """SELECT string_agg(rule_id::text, ' ') FROM ree_rules;
               SELECT string_agg(old_value, ' ' ORDER BY repair_id) FROM ree_repairs;
               SELECT rule FROM ree_rules WHERE rule_id = 1;
               SELECT count(*) FROM ree_check('homes', save => false)
               WHERE status IN ('missing', 'error');
               SELECT count(*) FROM ree_rules
               WHERE rule LIKE '% t1: t0.{zip} = t1.{zip} -> t0.{city} = t1.{city}';
               SET ROLE other_role;""".format(**self.names)
            + COUNTS,
            role="analyst",
        )
        rule_ids, old_values, rule, *counts = output.splitlines()
        self.test.assertLessEqual(self.rule_ids, set(rule_ids.split()))
        self.test.assertEqual(old_values.split(), list(self.old_values.values()))
        expected = (
            "{schema}.{table} t0, {schema}.{table} t1: t0.{zip} = t1.{zip} -> t0.{city} = t1.{city}"
        )
        self.test.assertEqual(rule, expected.format(**self.names))
        self.test.assertEqual(counts, ["0", "1", NO_ROWS])

    def run_steps(self, step_count: int) -> None:
        weights = {
            self.rename_object: 4,
            self.change_other_columns: 1,
            self.swap_table: 2,
            self.load_rows: 1,
            self.check_rules: 2,
            self.discover_rules: 2,
            self.repair_cell: 2,
            self.undo_repair: 2,
            self.dump_and_restore: 1,
        }
        history = []
        for operation in self.random.choices(list(weights), list(weights.values()), k=step_count):
            self.step += 1
            history.append(operation.__name__)
            try:
                operation()
                self.assert_nothing_is_lost()
            except AssertionError as error:
                error.add_note(f"after {', '.join(history)}")
                raise


class PropertyTest(LifecycleTest):
    def test_random_histories_lose_no_rule_and_no_logged_value(self) -> None:
        for seed in range(4):
            with self.subTest(seed=seed):
                self.create_database("subject", "prepared")
                RandomHistory(self, seed).run_steps(30)
