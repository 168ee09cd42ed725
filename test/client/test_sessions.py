"""Session state and encodings: new connections, transaction pooling, and SQL_ASCII databases."""

import json
import os
import shutil
import subprocess
import time
import unittest

from support import DatabaseTest


class SettingsTest(DatabaseTest):
    def test_role_sets_its_defaults_before_library_is_loaded(self) -> None:
        role = f"ree_settings_{os.getpid()}"
        self.sql(f"CREATE ROLE {role} LOGIN")
        self.addCleanup(self.sql, f"DROP ROLE {role}")
        self.sql(f"\\c - {role}\nALTER ROLE {role} SET ree.max_memory = '96MB'")
        settings = self.sql(f"\\c - {role}\nSELECT * FROM ree_settings()")
        self.assertIn("ree.max_memory|96MB", settings)

    def test_ree_settings_defines_parameters_for_show(self) -> None:
        shown = self.sql("SELECT count(*) FROM ree_settings(); SHOW ree.check_history")
        self.assertEqual(shown.split(), ["3", "400"])


@unittest.skipUnless(shutil.which("pgbouncer"), "needs pgbouncer")
class TransactionPoolTest(DatabaseTest):
    """Runs PgBouncer on a Unix socket, with one server connection that all clients share."""

    def setUp(self) -> None:
        super().setUp()
        server = f"host={os.environ['PGHOST']} port={os.environ.get('PGPORT', 5432)}"
        user = self.sql("SELECT current_user")
        self.directory.chmod(0o777)
        configuration = self.directory / "pgbouncer.ini"
        configuration.write_text(
            f"[databases]\npooled = {server} user={user} dbname='{self.database}'\n"
            f"[pgbouncer]\nunix_socket_dir = {self.directory}\nlisten_port = 6432\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        # PgBouncer refuses to run as root. scripts/cluster then runs the server as nobody too.
        account = "nobody" if os.geteuid() == 0 else None
        pooler = subprocess.Popen(["pgbouncer", "-q", configuration], user=account)
        self.enterContext(pooler)
        self.addCleanup(pooler.terminate)
        deadline = time.monotonic() + 60
        while not (self.directory / ".s.PGSQL.6432").exists():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        self.pool = f"host={self.directory} port=6432 dbname=pooled"

    def get_session_settings(self) -> str:
        query = "SELECT pg_backend_pid(), array_agg(name) FROM pg_settings WHERE source = 'session'"
        return subprocess.check_output(["psql", "-XAtc", query, self.pool], text=True)

    def test_quiet_client_leaves_no_setting(self) -> None:
        expected = self.get_session_settings()
        self.assertIn("known", self.ree("check", "towns", "-q", "-d", self.pool))
        self.assertEqual(self.get_session_settings(), expected)

    def test_worker_leaves_no_setting(self) -> None:
        if not self.sql("SELECT name FROM pg_available_extensions WHERE name = 'plproxy'"):
            self.skipTest("needs PL/Proxy")
        expected = self.get_session_settings()
        # The partition's name has a leading zero, which PL/Proxy accepts.
        self.sql(f"""SET client_min_messages = warning;
                     CREATE EXTENSION ree_workers CASCADE;
                     CREATE SERVER pool FOREIGN DATA WRAPPER plproxy OPTIONS (p00 '{self.pool}');
                     CREATE USER MAPPING FOR CURRENT_USER SERVER pool""")
        call = "SELECT rule FROM ree_discover('towns', save => false, workers => {})"
        self.assertEqual(self.sql(call.format("'pool'")), self.sql(call.format("NULL")))
        # The backend's last statement shows that it served as the worker.
        pid = expected.split("|")[0]
        self.assertIn("ree_work", self.sql(f"SELECT query FROM pg_stat_activity WHERE pid = {pid}"))
        self.assertEqual(self.get_session_settings(), expected)


class SqlAsciiTest(DatabaseTest):
    """The database holds both Latin-1 and UTF-8 bytes."""

    createdb_options = ("--template=template0", "--encoding=SQL_ASCII", "--locale=C")

    def setUp(self) -> None:
        super().setUp()
        self.sql(r"UPDATE towns SET city = E'M\xfcnchen' WHERE city = 'City 1'")

    def test_client_prints_utf8(self) -> None:
        [cell] = json.loads(self.ree("errors", "towns", "--ruleset", "towns", "--json"))
        self.assertEqual(cell["suggestion"], "München")
        self.assertIn("é", cell["value"])
        self.assertIn("München", self.ree("errors", "towns"))
        self.assertIn("München", self.ree("errors", "towns", "--csv"))
        self.assertIn("München", self.ree("report", "towns"))

    def test_export_and_import_preserve_bytes(self) -> None:
        self.sql(r"SELECT ree_add_rule(E'towns: city = \'M\xfcnchen\' -> id > 0', 'latin')")
        path = self.directory / "latin.json"
        self.ree("export", "latin", "-o", path)
        self.ree("import", path, "--ruleset", "copy", "--recount")
        self.assertEqual(self.sql("SELECT support FROM ree_rules WHERE ruleset = 'copy'"), "100")

    def test_models_distinguish_latin1_letters(self) -> None:
        for first, second in [(r"\xfc", r"\xf6"), (r"\xc3\xbc", r"\xc3\xb6")]:
            score = self.sql(f"SELECT ree_match_score('edit', E'M{first}ller', E'M{second}ller')")
            self.assertAlmostEqual(float(score), 5 / 6, places=5)
