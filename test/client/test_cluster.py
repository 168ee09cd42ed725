"""Discovery with a primary and two replicas on loopback, and on shards behind postgres_fdw."""

import re
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "tiger'lily 7"

SETUP = """
SELECT string_agg(format('hashint8(i * 40 + %s) & 3 AS c%1$s', c), ', ') AS columns
FROM generate_series(1, 30) c \\gset
CREATE TABLE wide AS SELECT :columns FROM generate_series(1, 20000) i;

-- On a replica, reading `gated` waits while it holds a lock on `gate`.
CREATE TABLE gate ();
CREATE FUNCTION passes() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pg_is_in_recovery() THEN PERFORM FROM gate; PERFORM pg_sleep(600); END IF;
    RETURN true;
END $$;
CREATE VIEW gated AS SELECT * FROM customers WHERE passes();
GRANT SELECT ON ALL TABLES IN SCHEMA public TO engineer;
"""
LONG_RUNNING_ARGUMENTS = (
    "'wide', max_predicates => 8, min_rows => 2, reduce => false, pruning => 'none'"
)
CATALOG_DIGEST = """SELECT count(*), md5(string_agg(b::text, '' ORDER BY b::text))
                    FROM ree_dump.read_entries(false) b"""
ACTIVE_WORKERS = "FROM pg_stat_activity WHERE usename = 'engineer' AND state = 'active'"


def find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def require_extension(extension: str) -> None:
    query = f"SELECT name FROM pg_available_extensions WHERE name = '{extension}'"
    if not subprocess.check_output(["psql", "-XAtc", query]):
        raise unittest.SkipTest(f"this PostgreSQL has no {extension}")


class ClusterTest(unittest.TestCase):
    """Has a primary of its own with the database shop."""

    directory: str

    @classmethod
    def start_primary(cls) -> None:
        cls.directory = cls.enterClassContext(
            tempfile.TemporaryDirectory(prefix="ree.", dir="/tmp")
        )
        cls.addClassCleanup(cls.cluster, "stop")
        cls.cluster("start")
        cls.sql("CREATE DATABASE shop", database="postgres")

    @classmethod
    def cluster(cls, action: str, *arguments: object) -> None:
        subprocess.check_output(
            [ROOT / "scripts/cluster", action, cls.directory, *map(str, arguments)]
        )

    @classmethod
    def start(
        cls, script: str, role: str = "postgres", port: int = 5432, database: str = "shop"
    ) -> subprocess.Popen[str]:
        where = ["-h", f"{cls.directory}/server", "-p", str(port), "-U", role, database]
        with tempfile.TemporaryFile("w+") as source:
            source.write(script)
            source.seek(0)
            return subprocess.Popen(
                ["psql", "-XqAt", "-vON_ERROR_STOP=1", *where],
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )

    @classmethod
    def sql(cls, script: str, **where: Any) -> str:
        # The replicas allow no delay, so replay can cancel any statement there.
        for _ in range(5):
            session = cls.start(script, **where)
            output, messages = session.communicate()
            if "port" not in where or "conflict with recovery" not in messages:
                break
        assert session.returncode == 0, f"{script}\n{messages}"
        return output.strip()


class WorkersTest(ClusterTest):
    ports: list[int]
    first_rules: str

    @classmethod
    def setUpClass(cls) -> None:
        require_extension("plproxy")
        cls.start_primary()
        cls.sql((ROOT / "demo/shop.sql").read_text())
        cls.sql(f"CREATE ROLE engineer LOGIN PASSWORD $${PASSWORD}$$; {SETUP}")
        cls.ports = []
        for _ in range(2):
            cls.ports.append(find_free_port())
            cls.cluster("replica", cls.ports[-1], "max_standby_streaming_delay=0")
        manual = (ROOT / "docs/cluster.md").read_text().replace("'secret'", f"$${PASSWORD}$$")
        for number, port in enumerate(cls.ports):
            manual = manual.replace(f"host=replica{number}", f"host=127.0.0.1 port={port}")
        for_superuser, for_engineer = re.findall(r"```sql\n(.*?)```", manual, re.S)
        cls.sql(for_superuser)
        cls.first_rules = cls.sql(for_engineer, role="engineer")

    def wait_until(self, query: str, port: int) -> None:
        deadline = time.monotonic() + 60
        while self.sql(query, port=port) != "t":
            self.assertLess(time.monotonic(), deadline, query)
            time.sleep(0.02)

    def discover(self, arguments: str, workers: str = "'replicas'") -> subprocess.Popen[str]:
        call = f"SELECT * FROM ree_discover({arguments}, workers => {workers})"
        return self.start(f"SET client_min_messages = warning; {call}", role="engineer")

    def assert_matches_local_result(self, arguments: str, workers: str = "'replicas'") -> str:
        """Returns the warnings."""
        shared, warnings = self.discover(f"{arguments}, save => false", workers).communicate()
        local_rules, _ = self.discover(f"{arguments}, save => false", "NULL").communicate()
        self.assertIn("->", local_rules)
        self.assertEqual(shared, local_rules, warnings)
        return warnings

    def assert_fails(
        self, arguments: str, inject_fault: Callable[[], object], message: str
    ) -> None:
        """Calls `inject_fault` once both workers are at work."""
        before = self.sql(CATALOG_DIGEST)
        session = self.discover(arguments)
        for port in self.ports:
            self.wait_until(f"SELECT count(*) = 1 {ACTIVE_WORKERS}", port)
        inject_fault()
        self.assertRegex(session.communicate()[1], message)
        self.assertEqual(self.sql(CATALOG_DIGEST), before)

    def add_server(self, name: str, mapping: str, port: int = 5432) -> None:
        """A server with one worker. On its socket, a server asks for no password."""
        host = "127.0.0.1" if port != 5432 else f"{self.directory}/server"
        self.sql(f"""
            CREATE SERVER {name} FOREIGN DATA WRAPPER plproxy
                OPTIONS (p0 'host={host} port={port} dbname=shop');
            CREATE USER MAPPING FOR engineer SERVER {name} OPTIONS ({mapping});
            GRANT USAGE ON FOREIGN SERVER {name} TO engineer""")

    def test_documented_setup_uses_workers(self) -> None:
        self.assertIn("t0.zip = t1.zip -> t0.city = t1.city", self.first_rules)
        worked = "SELECT (phase_seconds -> 'all_workers')::float8 > 0 FROM ree_runs"
        self.assertEqual(self.sql(worked), "t")

    def test_rules_equal_single_server_result(self) -> None:
        for arguments in (
            "'customers', expand => true",
            "'orders', related => '{customers,products}'",
            "'orders', sampling => 'groups', pruning => 'dqn'",
            "'customers', reduce => false, sampling => 'none', pruning => 'none'",
            "'customers', predicates => '{equal,constant,unequal,null}', max_predicates => 2",
        ):
            with self.subTest(arguments):
                self.assertEqual(self.assert_matches_local_result(arguments), "")

    def test_three_workers_may_be_named_in_any_order(self) -> None:
        first, second = (f"'host=127.0.0.1 port={port} dbname=shop'" for port in self.ports)
        self.sql(f"""
            CREATE SERVER three FOREIGN DATA WRAPPER plproxy
                OPTIONS (modular_mapping '1', p2 {first}, p1 {second}, p0 {first});
            CREATE USER MAPPING FOR engineer SERVER three OPTIONS (password $${PASSWORD}$$);
            GRANT USAGE ON FOREIGN SERVER three TO engineer;
            CREATE UNLOGGED TABLE unlogged AS TABLE customers;
            GRANT SELECT ON unlogged TO engineer""")
        self.assertEqual(self.assert_matches_local_result("'customers'", "'three'"), "")
        warnings = self.assert_matches_local_result("'unlogged'", "'three'")
        self.assertEqual(sorted(re.findall(r"worker (p\d)", warnings)), ["p0", "p1", "p2"])

    def test_workers_wait_for_a_commit_that_is_not_yet_flushed(self) -> None:
        session = self.start("""
            SET synchronous_commit = off;
            CREATE TABLE hasty AS TABLE customers;
            GRANT SELECT ON hasty TO engineer;
            SET ROLE engineer;
            SELECT rule FROM ree_discover('hasty', workers => 'replicas', save => false)""")
        rules, warnings = session.communicate()
        self.assertIn("->", rules)
        self.assertEqual(warnings, "")

    def test_a_standby_discovers_only_without_saving(self) -> None:
        call = "SELECT rule FROM ree_discover('customers', save => {})"
        self.assertEqual(
            self.sql(call.format("false"), port=self.ports[0]), self.sql(call.format("false"))
        )
        refusal = self.start(call.format("true"), port=self.ports[0]).communicate()[1]
        self.assertIn("save => false", refusal)

    def pause_replay(self, port: int) -> None:
        """Stops a replica's replay once it has all that was written, until the test ends."""
        self.resume_replay(port)
        self.sql("SELECT pg_wal_replay_pause()", port=port)
        self.addCleanup(self.resume_replay, port)
        self.addCleanup(self.sql, "SELECT pg_wal_replay_resume()", port=port)
        self.wait_until("SELECT pg_get_wal_replay_pause_state() = 'paused'", port)

    def resume_replay(self, port: int) -> None:
        written = self.sql("SELECT pg_current_wal_flush_lsn()")
        self.wait_until(f"SELECT pg_last_wal_replay_lsn() >= '{written}'", port)

    def test_replica_without_extension_is_excluded(self) -> None:
        self.sql("CREATE DATABASE young")
        self.sql(
            "CREATE TABLE t AS SELECT i % 50 a, i % 5 b FROM generate_series(1, 500) i",
            database="young",
        )
        self.pause_replay(self.ports[1])
        first, second = (
            f"host={self.directory}/server port={port} dbname=young" for port in self.ports
        )
        setup = f"""
            CREATE EXTENSION ree_workers CASCADE;
            CREATE SERVER pair FOREIGN DATA WRAPPER plproxy OPTIONS (p0 '{first}', p1 '{second}');
            CREATE SERVER paused FOREIGN DATA WRAPPER plproxy OPTIONS (p0 '{second}');
            CREATE USER MAPPING FOR postgres SERVER pair;
            CREATE USER MAPPING FOR postgres SERVER paused"""
        self.sql(setup, database="young")
        for server, worker in (("pair", "p1"), ("paused", "p0")):
            call = f"SELECT rule FROM ree_discover('t', workers => '{server}')"
            rules, warnings = self.start(call, database="young").communicate()
            self.assertIn("t0.a = t1.a -> t0.b = t1.b", rules)
            self.assertRegex(
                warnings, f"leaving out worker {worker} of .*\nDETAIL:  It lacks the ext"
            )

    def test_replica_is_excluded_only_if_many_rows_differ(self) -> None:
        port = find_free_port()
        self.cluster("replica", port)
        self.addCleanup(self.cluster, "stop", port)
        self.add_server("promoted", f"password $${PASSWORD}$$", port)
        self.sql("SELECT pg_promote()", port=port)
        self.sql("UPDATE customers SET city = 'Elsewhere' WHERE id = 5", port=port)
        self.assertEqual(self.assert_matches_local_result("'customers'", "'promoted'"), "")
        self.sql("UPDATE customers SET city = 'Elsewhere' WHERE id % 2 = 0", port=port)
        self.assertIn(
            "Over a quarter of its rows differ",
            self.assert_matches_local_result("'customers'", "'promoted'"),
        )

    def test_lagging_replica_screens_beside_one_that_counts(self) -> None:
        self.sql("CREATE TABLE late AS TABLE customers; GRANT SELECT ON late TO engineer")
        self.pause_replay(self.ports[1])
        self.sql("UPDATE late SET city = 'Elsewhere' WHERE id = 5")
        self.assertEqual(self.assert_matches_local_result("'late'"), "")

    def start_writer(self, table: str) -> None:
        """Commits an insert, an update and a delete every 20 ms, until the test ends."""
        writer = self.start(f"""
            SET application_name = writer;
            DO $$ BEGIN
                FOR step IN 1..3000 LOOP
                    INSERT INTO {table} SELECT (jsonb_populate_record(t, jsonb_build_object(
                        'id', 1000000 + step))).* FROM {table} t WHERE id = 3 * step;
                    UPDATE {table} SET id = -id WHERE id = 3 * step + 1;
                    DELETE FROM {table} WHERE id = 3 * step + 2;
                    COMMIT;
                    PERFORM pg_sleep(0.02);
                END LOOP;
            END $$""")
        self.addCleanup(writer.communicate)
        self.addCleanup(
            self.sql,
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'writer'",
        )

    def query_one_snapshot(self, table: str, *queries: str) -> list[str]:
        """Runs `queries` on a snapshot that is older than what the replicas have of `table`."""
        session = self.start(
            f"""
            SET client_min_messages = warning;
            BEGIN ISOLATION LEVEL REPEATABLE READ;
            SELECT min(id) AS snapshot FROM {table} \\gset
            SELECT pg_sleep(0.1) AS pause \\gset
            {"; SELECT '==='; ".join(queries)};
            ROLLBACK""",
            role="engineer",
        )
        output, warnings = session.communicate()
        self.assertEqual(warnings, "")
        return [part.strip() for part in output.split("===")]

    def test_replicas_screen_a_table_that_is_being_written(self) -> None:
        self.sql("""
            CREATE TABLE busy WITH (autovacuum_enabled = off) AS TABLE orders;
            GRANT SELECT ON busy TO engineer""")
        self.start_writer("busy")
        for arguments in ("related => '{customers,products}'", "reduce => false"):
            call = (
                "SELECT rule, support, violations, exceptions, score, patterns "
                f"FROM ree_discover('busy', {arguments}, sampling => 'none', workers => %s)"
            )
            shared, screened, local_rules = self.query_one_snapshot(
                "busy",
                call % "'replicas'",
                "SELECT NOT exhaustive AND (phase_seconds -> 'all_workers')::float8 > 0 "
                "FROM ree_runs WHERE ruleset = 'busy'",
                call % "NULL",
            )
            self.assertIn("->", local_rules)
            self.assertEqual(shared, local_rules)
            self.assertEqual(screened, "t")

    def test_replicas_share_the_tables_of_a_schema(self) -> None:
        self.sql("""
            CREATE SCHEMA store AUTHORIZATION engineer;
            SET ROLE engineer;
            CREATE TABLE store.customers AS TABLE customers;
            CREATE TABLE store.products AS TABLE products;
            CREATE TABLE store.orders WITH (autovacuum_enabled = off) AS TABLE orders;
            CREATE UNLOGGED TABLE store.drafts AS SELECT zip, city FROM customers""")
        call = (
            "SELECT source_table, rule, support, violations, exceptions, score, patterns "
            "FROM ree_discover_schema('store', workers => %s)"
        )
        on_workers = """SELECT string_agg(source::text, ',' ORDER BY source::text) FROM ree_runs
                        WHERE phase_seconds ? 'all_workers' AND source::text LIKE 'store.%'"""
        shared, tables, local_rules = self.query_one_snapshot(
            "store.orders", call % "'replicas'", on_workers, call % "NULL"
        )
        self.assertIn("store.drafts t0", local_rules)
        self.assertEqual(shared, local_rules)
        self.assertEqual(tables, "store.customers,store.orders,store.products")

        self.start_writer("store.orders")
        miscounted, tables = self.query_one_snapshot(
            "store.orders",
            """SELECT count(*) > 0, count(*) FILTER (
                   WHERE (d.support, d.violations) <> (m.support, m.violations))
               FROM ree_discover_schema('store', workers => 'replicas') d,
                    ree_measure(rule_id) m""",
            on_workers,
        )
        self.assertEqual(miscounted, "t|0")
        self.assertEqual(tables, "store.customers,store.orders,store.products")

    def test_a_killed_worker_fails_the_call(self) -> None:
        def kill() -> None:
            kills = f"SELECT pg_terminate_backend(pid) {ACTIVE_WORKERS}"
            self.wait_until(kills, self.ports[0])

        self.assert_fails(LONG_RUNNING_ARGUMENTS, kill, "ERROR:  a worker failed")
        self.wait_until(f"SELECT count(*) = 0 {ACTIVE_WORKERS}", self.ports[1])

    def test_a_recovery_conflict_fails_the_call(self) -> None:
        def conflict() -> None:
            for port in self.ports:
                self.wait_until(f"SELECT wait_event = 'PgSleep' {ACTIVE_WORKERS}", port)
            self.sql("BEGIN; LOCK gate; COMMIT; SELECT pg_switch_wal()")

        self.assert_fails("'gated'", conflict, "a worker failed.*conflict with recovery")

    def test_cancellation_propagates_to_workers(self) -> None:
        def cancel() -> None:
            self.sql(f"SELECT pg_cancel_backend(pid) {ACTIVE_WORKERS}")

        for arguments in ("'gated'", LONG_RUNNING_ARGUMENTS):
            self.assert_fails(arguments, cancel, "canceling statement due to user request")
            for port in self.ports:
                self.wait_until(f"SELECT count(*) = 0 {ACTIVE_WORKERS}", port)

    def test_time_limit_propagates_to_workers(self) -> None:
        session = self.discover(f"{LONG_RUNNING_ARGUMENTS}, time_limit => '500 ms', save => false")
        self.assertIn("time_limit reached", session.communicate()[1])
        self.assertEqual(session.returncode, 0)

    def test_no_password_is_shown_or_saved(self) -> None:
        self.add_server("wrong", "password 'tiger rose'", self.ports[0])
        _, message = self.discover("'customers'", "'wrong'").communicate()
        self.assertIn("password authentication failed", message)
        self.assertNotIn("tiger", message + self.sql("SELECT ree_dump.read_entries(false)"))

    def test_user_mapping_grants_no_privileges(self) -> None:
        self.add_server("strong", "user 'postgres'")
        self.assertIn("another role", self.assert_matches_local_result("'customers'", "'strong'"))
        self.sql("REVOKE USAGE ON FOREIGN SERVER strong FROM engineer")
        self.assertIn(
            "permission denied", self.discover("'customers'", "'strong'").communicate()[1]
        )
        direct = "SELECT ree_store.on_workers('replicas', '{0}', '{x}')"
        self.assertIn("permission denied", self.start(direct, role="engineer").communicate()[1])

    def test_workers_apply_callers_row_security(self) -> None:
        self.sql("""
            CREATE TABLE guarded AS TABLE customers;
            ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
            CREATE POLICY even ON guarded USING (id % 2 = 0);
            GRANT SELECT (id, zip, city) ON guarded TO engineer""")
        self.assertEqual(self.assert_matches_local_result("'guarded'"), "")


class ShardsTest(ClusterTest):
    def test_two_shards_give_the_rules_of_a_local_copy(self) -> None:
        require_extension("postgres_fdw")
        self.start_primary()
        columns = "(id int, region int, zip int, city text, kind text, fee int, note text)"
        self.sql(f"""
            CREATE EXTENSION ree; CREATE EXTENSION postgres_fdw;
            CREATE TABLE sharded {columns} PARTITION BY LIST (region);
            CREATE TABLE copied AS
            SELECT id, zip % 2 AS region, zip, 'city' || (zip + (id % 97 = 0)::int) % 300 AS city,
                   kind, CASE kind WHEN 'a' THEN 1 ELSE hashint8(-id) & 7 END AS fee,
                   repeat(md5(id::text), 8) AS note
            FROM generate_series(1, 40000) id, abs(hashint4(id) % 5000) zip,
                 chr(97 + id % 5) kind""")
        for region in (0, 1):
            self.sql(f"CREATE DATABASE shard{region}")
            self.sql(f"CREATE TABLE part {columns}", database=f"shard{region}")
            self.sql(f"""
                CREATE SERVER shard{region} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                    host '{self.directory}/server', port '5432', dbname 'shard{region}',
                    async_capable 'true', batch_size '1000', fetch_size '1000');
                CREATE USER MAPPING FOR postgres SERVER shard{region};
                CREATE FOREIGN TABLE part{region} PARTITION OF sharded FOR VALUES IN ({region})
                    SERVER shard{region} OPTIONS (table_name 'part')""")
        self.sql("INSERT INTO sharded TABLE copied; ANALYZE sharded, copied")

        for memory, exhaustive in (("1GB", "t"), ("10MB", "f")):
            sharded, copied = (
                self.sql(f"""
                    SET ree.max_memory = '{memory}';
                    SELECT replace(rule, '{table}', 't'), support, violations, exceptions, score
                    FROM ree_discover('{table}', pruning => 'none');
                    SELECT exhaustive FROM ree_runs WHERE ruleset = '{table}'""")
                for table in ("sharded", "copied")
            )
            self.assertIn("t0.zip = t1.zip -> t0.city = t1.city", copied)
            self.assertEqual(copied[-1], exhaustive)
            self.assertEqual(sharded, copied)
