"""A database for each test, in the cluster that the PG variables name, with `ree` on the PATH."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

# Text with the metacharacters of HTML, Jinja, Graphviz, a terminal or SQL.
SPECIAL_TEXT = "</script><b id=x>{{ 1 }}{% endraw %}{# \\\"' &lt; \x1b[2J é\r\n-- $&"
SPECIAL_COLUMN = '<i id=y>"{{ 2 }}\\'

SETUP = """
CREATE EXTENSION ree;
CREATE TABLE towns (id int8 PRIMARY KEY, zip text, city text, :"column" text);
INSERT INTO towns
SELECT i, 'Z' || i % 20, CASE WHEN i % 10 = 0 THEN :'text' ELSE 'City ' || i % 10 END, 'R' || i % 2
FROM generate_series(1, 1000) i;
INSERT INTO towns VALUES (9007199254740993, 'Z1', :'text', 'R1');
SELECT ree_add_rule('towns a, towns b: a.zip = b.zip -> a.city = b.city', note => :'text');
SELECT ree_add_rule(format('towns: city = %L -> %I = %L', :'text', :'column', 'R0'),
                    tolerance => 1);
"""


class DatabaseTest(unittest.TestCase):
    """Table towns has a rule set of two rules, and one row that breaks both."""

    database = f"ree client {os.getpid()}"
    createdb_options: tuple[str, ...] = ()

    def setUp(self) -> None:
        subprocess.run(["createdb", *self.createdb_options, self.database], check=True)
        self.addCleanup(subprocess.run, ["dropdb", "--force", self.database], check=True)
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.sql(SETUP)

    def sql(self, script: str) -> str:
        variables = ["-vON_ERROR_STOP=1", f"-vtext={SPECIAL_TEXT}", f"-vcolumn={SPECIAL_COLUMN}"]
        command = ["psql", "-XqAt", *variables, self.database]
        return subprocess.check_output(command, input=script.encode()).decode().strip()

    def ree(self, *arguments: str | Path, status: int = 0) -> str:
        """Returns the standard output, or the standard error if the status is 2."""
        process = subprocess.run(["ree", "-d", self.database, *arguments], capture_output=True)
        self.assertEqual(process.returncode, status, process.stderr.decode())
        return (process.stderr if status == 2 else process.stdout).decode()
