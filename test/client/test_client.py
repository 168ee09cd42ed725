"""The client's commands, and the export for Graphviz in Graphviz."""

import csv
import io
import json
import os
import pty
import select
import signal
import subprocess
from urllib.parse import quote
from xml.etree import ElementTree

from support import SPECIAL_COLUMN, SPECIAL_TEXT, DatabaseTest


class ClientTest(DatabaseTest):
    def test_discover_prints_what_the_function_returns(self) -> None:
        options = ["--columns", "zip, city", "--min-confidence", "0.95", "--no-save", "--json"]
        printed = json.loads(self.ree("discover", "towns", *options))
        returned = self.sql("""SELECT json_agg(r) FROM ree_discover('towns', save => false,
                               columns => '{zip,city}', min_confidence => 0.95) r""")
        self.assertEqual(printed, json.loads(returned))

    def test_check_fails_only_on_new_violations(self) -> None:
        self.assertIn("known", self.ree("check", "towns"))
        self.sql("UPDATE towns SET city = 'Nowhere' WHERE id = 2")
        self.assertIn(
            "1 row newly breaks the rule, where none is expected",
            self.ree("check", "towns", status=1),
        )
        self.ree("check", "towns", "--json", status=1)
        self.ree("check", "towns", "--recent", "id > 500")

    def test_function_in_public_does_not_shadow_built_in_function(self) -> None:
        self.sql("""CREATE FUNCTION concat_ws(text, text, text) RETURNS text RETURN 'foreign code';
                    CREATE FUNCTION concat(text, text) RETURNS text RETURN 'foreign code'""")
        self.assertIn("t0.zip", self.ree("discover", "towns"))
        self.assertNotIn("foreign code", self.ree("check", "towns"))

    def test_csv_preserves_and_table_escapes_control_characters(self) -> None:
        rows = csv.DictReader(
            io.StringIO(self.ree("errors", "towns", "--ruleset", "towns", "--csv"), newline="")
        )
        self.assertEqual([(r["value"], r["suggestion"]) for r in rows], [(SPECIAL_TEXT, "City 1")])
        self.assertIn("\\x1b[2J é\\x0d\\x0a", self.ree("errors", "towns"))

    def test_csv_keeps_formulas_as_text_and_numbers_unchanged(self) -> None:
        formulas = ["=1+1", "+A1", "-1+1", "@SUM(A1)", " \t=1+1", '=HYPERLINK("a","b")']
        for value in [*formulas, "-1.5e3", "+49", "a=1"]:
            self.sql(f"UPDATE towns SET city = '{value}' WHERE id > 1000")
            [row] = csv.DictReader(
                io.StringIO(self.ree("errors", "towns", "--ruleset", "towns", "--csv"))
            )
            self.assertEqual(row["value"], "'" + value if value in formulas else value)

    def test_export_and_import_round_trip(self) -> None:
        file = self.directory / "towns.json"
        self.ree("export", "towns", "-o", file)
        self.assertIn("already have", self.ree("import", file, status=2))
        self.assertEqual(self.ree("import", file, "--replace"), "Rules imported: 2\n")
        self.assertEqual(self.ree("export", "towns"), file.read_text())

    def test_graphviz_draws_the_columns_by_their_names(self) -> None:
        graph = self.ree("export", "towns", "--format", "graphviz")
        picture = ElementTree.fromstring(
            subprocess.check_output(["dot", "-Tsvg"], input=graph.encode())
        )
        labels = {text.text for text in picture.findall(".//{*}text")}
        self.assertEqual(labels, {"public.towns", "zip", "city", SPECIAL_COLUMN})
        self.assertEqual(len(picture.findall(".//{*}g[@class='edge']")), 2)

    def test_connects_as_psql_does(self) -> None:
        uri = "postgresql:///" + quote(self.database)
        self.ree("check", "towns", "-d", uri, "-h", os.environ["PGHOST"])
        self.ree("check", "towns", "-d", f"dbname='{self.database}' user=postgres", "-U", "none")
        self.assertIn('role "none" does not', self.ree("check", "towns", "-U", "none", status=2))

    def test_errors_name_their_cause(self) -> None:
        self.assertIn("does not exist", self.ree("check", "x'); --", status=2))
        self.assertIn("CREATE EXTENSION", self.ree("check", "towns", "-d", "template1", status=2))
        self.assertIn("--frob", self.ree("check", "towns", "--frob", status=2))
        self.assertIn("cannot read", self.ree("import", self.directory / "none", status=2))
        (self.directory / "latin.json").write_text('{"note": "Köln"}', encoding="cp1252")
        self.assertIn("not UTF-8", self.ree("import", self.directory / "latin.json", status=2))
        self.assertIn("cannot write", self.ree("export", "towns", "-o", self.directory, status=2))

    def test_long_call_sends_progress_notices(self) -> None:
        self.sql("""CREATE VIEW late AS SELECT i % 7 AS a FROM generate_series(1, 100000) i
                    WHERE i <> 1 OR pg_sleep(10) IS NOT NULL""")
        command = ["ree", "discover", "late", "-d", self.database]
        notices = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        self.assertRegex(notices, r"NOTICE:  ree: read \d+%")

    def test_terminal_shows_progress_and_sigint_cancels_statement(self) -> None:
        self.sql("""CREATE VIEW slow AS SELECT i % 7 AS a, i % 9 AS b
                    FROM generate_series(1, 100000) i, generate_series(1, 100000) j""")
        screen, terminal = pty.openpty()
        command = ["ree", "discover", "slow", "-d", self.database]
        with subprocess.Popen(command, stderr=terminal) as client:
            os.close(terminal)
            shown = b""
            while b"%" not in shown and select.select([screen], [], [], 60)[0]:
                shown += os.read(screen, 1000)
            client.send_signal(signal.SIGINT)
            self.assertEqual(client.wait(60), 130)
        os.close(screen)
        self.assertRegex(shown, rb"\[[#.]{30}\] \w+ \d+%")
        active = """SELECT count(*) FROM pg_stat_activity
                    WHERE state = 'active' AND query ~ 'ree_discover' AND pid <> pg_backend_pid()"""
        self.assertEqual(self.sql(active), "0")
