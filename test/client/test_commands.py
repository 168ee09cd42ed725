"""The client's commands for watching, triage and repair, its JUnit output, help and completion."""

import json
import re
import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support import SPECIAL_COLUMN, DatabaseTest

COMPLETION_DIRECTORY = Path(__file__).parents[2] / "src/cli/completion"

SHOP = """
CREATE SCHEMA shop;
CREATE TABLE shop.sales (id int PRIMARY KEY, net int, tax int, total int);
INSERT INTO shop.sales SELECT i, 100 + i * 37 % 900, i * 11 % 23 FROM generate_series(1, 300) i;
UPDATE shop.sales SET total = net + tax;
CREATE TABLE shop.refunds (LIKE shop.sales INCLUDING ALL);
INSERT INTO shop.refunds SELECT i, 100 + i * 53 % 700, i * 7 % 19 FROM generate_series(1, 300) i;
UPDATE shop.refunds SET total = net + tax;
"""
SHOP_RULES = """
SELECT ree_add_rule('shop.sales: -> total = net + tax');
SELECT ree_add_rule('shop.refunds: -> total = net + tax');
"""


def get_output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


class CommandTest(DatabaseTest):
    def fetch_column(self, column: str, *arguments: str | Path, status: int = 0) -> list[object]:
        return [row[column] for row in json.loads(self.ree(*arguments, "--json", status=status))]

    def test_schema_is_watched_broken_repaired_and_restored(self) -> None:
        self.sql(SHOP)
        summary = self.ree("watch", "--schema", "shop", "--brief")
        self.assertRegex(summary, r"shop\.refunds .* 1 arithmetic.*\nshop\.sales ")
        self.assertEqual(set(self.fetch_column("ruleset", "check")), {"refunds", "sales", "towns"})
        accepted = self.ree("accept", "--schema", "shop", "--kind", "arithmetic")
        self.assertEqual(accepted, "Rules accepted: 2\n")

        self.sql("UPDATE shop.sales SET total = 99999 WHERE id = 7")
        failures = json.loads(self.ree("check", "--schema", "shop", "--json", status=1))
        self.assertEqual((failures[0]["ruleset"], failures[0]["failed"]), ("sales", True))
        rule_id = str(failures[0]["rule_id"])
        self.assertEqual(self.fetch_column("row_key", "violations", rule_id), [{"id": 7}])

        total = "SELECT total FROM shop.sales WHERE id = 7"
        dry_run = self.ree("repair", "--schema", "shop", "--brief", "--exit-code", status=1)
        self.assertRegex(dry_run, r"shop\.sales +id=7 +total +99999 +367 +would repair")
        self.assertEqual(self.sql(total), "99999")
        self.ree("repair", "--schema", "shop", "--apply")
        self.assertEqual(self.sql(total), "367")
        self.assertRegex(self.ree("check", "--brief"), r"^\d+ rules passed")

        self.assertEqual(self.fetch_column("repair_id", "undo"), [1])
        self.sql("UPDATE shop.sales SET total = 5 WHERE id = 7")
        self.assertIn("skipped", self.ree("undo", "1", status=1))
        self.sql("UPDATE shop.sales SET total = 367 WHERE id = 7")
        self.ree("undo", "1")
        self.assertEqual(self.sql(total), "99999")
        self.ree("acknowledge", "--schema", "shop")
        self.ree("check")

    def test_repair_takes_only_the_cells_of_its_table(self) -> None:
        self.sql(SHOP + SHOP_RULES + "UPDATE shop.refunds SET total = 99999 WHERE id IN (7, 8)")
        self.sql("UPDATE shop.sales SET total = 99999 WHERE id IN (7, 8)")
        cells = json.loads(self.ree("errors", "--schema", "shop", "--json"))
        chosen = {("shop.sales", 7), ("shop.refunds", 8)}
        path = self.directory / "cells.json"
        path.write_text(
            json.dumps([c for c in cells if (c["source_table"], c["row_key"]["id"]) in chosen])
        )
        repair = ["repair", "shop.sales", "--cells", str(path), "--apply"]
        self.assertEqual(self.fetch_column("row_key", *repair), [{"id": 7}])
        # In SQL, a JSON null would select the repair by rules.
        path.write_text("null")
        self.ree(*repair, status=2)
        # An unknown table or an unwritable file is refused before any table is changed.
        self.ree("repair", "shop.sales", "absent", "--apply", status=2)
        self.ree("repair", "shop.sales", "--apply", "-o", self.directory / "a/b", status=2)
        self.assertEqual(self.sql("SELECT id FROM shop.sales WHERE total = 99999"), "8")
        # An error in one table does not stop the next.
        self.sql("CREATE TABLE keyless AS TABLE shop.sales")
        self.assertIn(
            "ree: keyless: ", self.ree("repair", "keyless", "shop.sales", "--apply", status=2)
        )
        self.assertEqual(self.sql("SELECT id FROM shop.sales WHERE total = 99999"), "")

    def test_rules_are_listed_and_decided(self) -> None:
        self.sql(SHOP)
        rule_ids = self.fetch_column("rule_id", "discover", "shop.sales", "shop.refunds")
        self.assertCountEqual(self.fetch_column("rule_id", "rules", "--schema", "shop"), rule_ids)
        self.ree("accept", str(rule_ids[0]))
        self.ree("reject", "shop.sales")
        statuses = self.fetch_column("status", "rules", "shop.sales")
        self.assertEqual(statuses, ["accepted"] + ["rejected"] * max(len(statuses) - 1, 1))
        self.assertEqual(set(self.fetch_column("status", "rules", "refunds")), {"discovered"})
        added = self.ree("add", "shop.sales: -> net > 0", "--note", "it's", "--ruleset", "own")
        self.assertRegex(added, r"^Rule added: \d+\n$")
        self.assertEqual(self.fetch_column("note", "rules", "own"), ["it's"])
        for arguments, expected in [
            (["accept"], "RULE_ID|RULESET or --schema is required"),
            (["reject", "99999"], "does not exist"),
            (["undo", "1; SELECT"], "must be a number"),
            (["discover", "towns", "--schema", "shop"], "either TABLE or --schema"),
            (["discover", "towns", "shop.sales", "--ruleset", "x"], "only one TABLE"),
            (["discover", "--schema", "shop", "--columns", "net"], "cannot be given with --schema"),
            (["check", "--csv", "--json"], "cannot be given with --json"),
            (["check", "--schema", "pg_catalog"], "no rule set on schema"),
            (["repair", "shop.refunds"], '"ree accept"'),
            (["chekc"], 'no command "chekc"'),
        ]:
            self.assertIn(expected, self.ree(*arguments, status=2))

    def test_resolve_prints_what_the_functions_return(self) -> None:
        self.sql("""CREATE TABLE firms (id int PRIMARY KEY, phone text);
                    INSERT INTO firms VALUES (1, '555'), (2, '555'), (3, '777');
                    SELECT ree_add_rule('firms a, firms b: a.phone = b.phone -> a.id = b.id')""")
        resolve = ["resolve", "firms", "--ruleset", "firms"]
        pairs = self.fetch_column("right_key", *resolve, "--exit-code", status=1)
        self.assertEqual(pairs, [{"id": 2}])
        self.assertCountEqual(self.fetch_column("row_count", *resolve, "--entities"), [2, 2, 1])
        self.assertCountEqual(self.fetch_column("row_count", *resolve, "--golden"), [2, 1])

    def test_junit_has_a_case_for_each_rule_and_keeps_data_as_text(self) -> None:
        self.sql(SHOP + SHOP_RULES)
        self.sql(r"""SELECT ree_add_rule(format('towns: -> city <> %L', U&']]>\0001\FFFF\202E'),
                                         :'column');
                     UPDATE towns SET city = U&']]>\0001\FFFF\202E' WHERE id = 2;
                     ALTER TABLE shop.sales DROP tax""")
        path = self.directory / "results.xml"
        rows = json.loads(self.ree("check", "--json", "--junit", path, status=1))
        root = ElementTree.parse(path).getroot()
        self.assertEqual(len(root.findall("testsuite/testcase")), len(rows))
        counts = {s.get("name"): (s.get("tests"), s.get("failures"), s.get("errors")) for s in root}
        expected = {
            "refunds": ("1", "0", "0"),
            "sales": ("1", "0", "1"),
            "towns": ("2", "1", "0"),
            SPECIAL_COLUMN: ("1", "1", "0"),
        }
        self.assertEqual(counts, expected)
        self.assertEqual((root.get("tests"), root.get("failures")), ("5", "2"))
        self.assertIn(r"\uffff\u202e", "".join(root.itertext()))
        printed = ElementTree.fromstring(self.ree("check", "refunds", "--junit", "-"))
        self.assertEqual([c.get("name") for c in printed.iter("testcase")], ["total = net + tax"])
        # A message that quotes its input is escaped too.
        self.assertIn(r"\x1b[0m", self.ree("errors", "\x1b[0m", status=2))

    def test_check_fails_when_the_role_has_no_rules_or_has_lost_a_privilege(self) -> None:
        role = self.database.replace(" ", "_")
        self.sql(SHOP + f"CREATE ROLE {role} LOGIN; GRANT USAGE ON SCHEMA shop TO {role}")
        self.addCleanup(self.sql, f"DROP OWNED BY {role}; DROP ROLE {role}")
        self.assertIn("no rule was checked", self.ree("check", "-U", role, status=2))
        self.sql(
            f"GRANT SELECT ON shop.sales, shop.refunds TO {role}; SET ROLE {role};" + SHOP_RULES
        )
        self.sql(f"REVOKE SELECT ON shop.sales FROM {role}")
        for selection in [[], ["--schema", "shop"]]:
            statuses = self.fetch_column("status", "check", "-U", role, *selection, status=1)
            self.assertEqual(statuses, ["error", "ok"])

    def test_options_match_the_functions_and_complete_in_bash(self) -> None:
        client_options = "schema brief full csv json output junit exit_code entities golden help"
        for command in ["discover", "watch", "check", "violations", "errors", "repair", "resolve"]:
            flags = re.findall(
                r"^  (?:-\w, )?--(?:no-)?([\w-]+)", get_output("ree", command, "--help"), re.M
            )
            arguments = self.sql(f"""SELECT unnest(proargnames[:pronargs]) FROM pg_proc
                                     WHERE proname IN ('ree_{command}', 'ree_entities')""")
            options = {flag.replace("-", "_") for flag in flags} - set(client_options.split())
            self.assertLessEqual(options, set(arguments.split()), command)

        self.sql(SHOP + 'CREATE TABLE "to $(x)" ()')
        script = f"""source /usr/share/bash-completion/bash_completion
                     source {COMPLETION_DIRECTORY}/ree.bash
                     COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
                     COMP_POINT=${{#COMP_LINE}}
                     _ree ree; echo "${{COMPREPLY[*]}}" """
        for words, expected in [
            (["ac"], "accept acknowledge"),
            (["repair", "--ap"], "--apply"),
            (["discover", "--sampling", "w"], "walk"),
            (["errors", "to"], "towns"),
            (["check", ""], "towns"),
            (["watch", "-n", "s"], "shop"),
            (["watch", "--related", "towns,shop.s"], "towns,shop.sales"),
            (["check", "-d", "absent", ""], ""),
        ]:
            line = ["ree", "-d", f"'{self.database}'", *words]
            self.assertEqual(get_output("bash", "-c", script, "bash", *line).strip(), expected)


class ManualPageTest(unittest.TestCase):
    def test_manual_page_has_every_command_and_option_that_completes(self) -> None:
        groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"]
        page = subprocess.run(
            groff, input=get_output("ree", "--manual"), capture_output=True, text=True, check=True
        )
        self.assertEqual(page.stderr, "")
        commands = re.findall(r"^\w+", get_output("ree", "--complete", ""), re.M)
        self.assertIn("review", commands)
        sections = dict(re.findall(r"^   ree (\w+) (.*?)(?=^ {0,3}\w)", page.stdout, re.M | re.S))
        self.assertEqual(list(sections), commands)
        general = page.stdout.split("\nCOMMANDS")[0]
        for command in commands:
            for flag in re.findall(r"^--\S+", get_output("ree", "--complete", command, "-"), re.M):
                self.assertIn(flag, sections[command] + general)
