"""Tests the README, docs/ and the demo: their examples, the output that they show, and their links.

Each page runs in order on a fresh copy of demo/shop.sql:

- An `sql` block runs in psql. A `text` block directly after it must equal its output.
  REE_UPDATE_MANUAL=1 rewrites such blocks instead.
- In an `sh` block, the commands that start with `ree` run. The others build, install or need other
  programs, and scripts/test-package and its siblings cover them.
- Each line of a `ree` block is rule text, which must be countable.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Its examples need replicas, so test_cluster.py runs them.
EXCLUDED_PAGES = {"cluster.md"}
EXAMPLE = re.compile(
    r"^ *```(?P<language>sql|sh|ree)\n(?P<code>.*?)^ *```\n(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.M | re.S,
)
CODE_BLOCK = re.compile(r"^ *```.*?^ *```$", re.M | re.S)
# Each line has the name of a function, and those of its arguments and result columns.
FUNCTION_QUERY = """COPY (SELECT concat_ws(' ', proname, array_to_string(proargnames, ' '))
                    FROM pg_proc WHERE pronamespace = 'public'::regnamespace) TO STDOUT"""
VIEW_QUERY = "COPY (SELECT viewname FROM pg_views WHERE schemaname = 'public') TO STDOUT"
ERROR_COUNT_QUERY = "COPY (SELECT count(*) FROM invoices WHERE total <> net + shipping) TO STDOUT"

# The rules that demo/shop.sql generates or declares. Any other rule would be an accident.
SHOP_RULES = {
    "customers: zip -> city",
    "customers: city -> state",
    "customers: UNIQUE (id)",
    "customers: UNIQUE (phone)",
    "invoices: total = net + shipping",
    "invoices: due_on - issued_on = 30",
    "invoices: issued_on <= paid_on",
    "invoices: (paid_on IS NOT NULL) = (status = 'paid')",
    "invoices: id < other.id -> issued_on <= other.issued_on",
    "invoices: UNIQUE (id)",
    "invoices: UNIQUE (number)",
    "invoices: customer_id REFERENCES customers.id",
    "orders: unit_price = products.price",
    "orders: products.category = 'furniture' -> carrier = 'freight'",
    "orders: UNIQUE (id)",
    "orders: customer_id REFERENCES customers.id",
    "orders: product_id REFERENCES products.id",
    "products: UNIQUE (id)",
    "products: UNIQUE (name)",
}


def trim_output(output: str) -> str:
    return "".join(line.rstrip() + "\n" for line in output.strip("\n").splitlines())


def list_anchors(page: Path) -> set[str]:
    """Returns the anchors that GitHub gives to the headings of a page."""
    headings = re.findall(r"^#+ (.*)$", CODE_BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def list_local_links(page: Path) -> list[tuple[Path, str]]:
    """Returns the file and the anchor, which may be empty, of each link without a URL scheme."""
    targets = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", CODE_BLOCK.sub("", page.read_text()))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


class LinksTest(unittest.TestCase):
    def test_every_link_has_a_target(self) -> None:
        broken_links = [
            f"{page.name}: {target.name}#{anchor}"
            for page in [*PAGES, ROOT / "CHANGELOG.md"]
            for target, anchor in list_local_links(page)
            if not target.exists() or (anchor and anchor not in list_anchors(target))
        ]
        self.assertEqual(broken_links, [], "\n".join(["", *broken_links]))

    def test_every_page_is_linked_from_another(self) -> None:
        targets = {
            target for page in PAGES for target, _ in list_local_links(page) if target != page
        }
        self.assertEqual(set(PAGES[1:]) - targets, set())


class ManualTest(unittest.TestCase):
    """pg_cron must be preloaded, so the tests have a server of their own, which starts no job."""

    maxDiff = None
    directory: str
    environment: dict[str, str]

    @classmethod
    def setUpClass(cls) -> None:
        query = "SELECT name FROM pg_available_extensions WHERE name = 'pg_cron'"
        if not subprocess.check_output(["psql", "-XAtc", query]):
            raise unittest.SkipTest("this PostgreSQL has no pg_cron")
        cls.directory = cls.enterClassContext(
            tempfile.TemporaryDirectory(prefix="ree.", dir="/tmp")
        )
        host = f"{cls.directory}/server"
        cls.environment = os.environ | {
            "PGHOST": host,
            "PGPORT": "5432",
            "PGUSER": "postgres",
            "PGDATABASE": "manual",
        }
        settings = [
            "shared_preload_libraries=pg_cron",
            "cron.database_name=manual",
            f"cron.host={host}",
            "cron.max_running_jobs=0",
        ]
        cluster = str(ROOT / "scripts/cluster")
        cls.addClassCleanup(subprocess.run, [cluster, "stop", cls.directory], check=True)
        subprocess.check_output([cluster, "start", cls.directory, *settings])
        cls.run_sql("CREATE DATABASE shop; CREATE ROLE engineer", "postgres")
        cls.run_sql((ROOT / "demo/shop.sql").read_text(), "shop")

    @classmethod
    def run_process(cls, command: list[str], script: str, statuses: tuple[int, ...] = (0,)) -> str:
        """Runs `command` with `script` as its input, and returns its standard output."""
        process = subprocess.run(
            command,
            input=script,
            capture_output=True,
            text=True,
            cwd=cls.directory,
            env=cls.environment,
        )
        assert process.returncode in statuses, f"{command}\n{script}\n{process.stderr}"
        return process.stdout

    @classmethod
    def run_sql(cls, script: str, database: str = "manual") -> str:
        return cls.run_process(["psql", "-Xq", "-vON_ERROR_STOP=1", database], script)

    def run_client_commands(self, script: str) -> None:
        for command in script.replace("\\\n", " ").splitlines():
            # `ree review` needs a terminal, and has a test of its own.
            if not command.startswith("ree ") or command.startswith("ree review"):
                continue
            pipe = re.search(r" \| (\w+)", command)
            if pipe and not shutil.which(pipe[1]):
                command = command[: pipe.start()]
            statuses = (0, 1) if re.search("^ree check|--exit-code", command) else (0,)
            self.run_process(["bash", "-o", "pipefail", "-c", command], "", statuses)

    def reset_database(self, script: str) -> None:
        """Recreates the database, with the extension unless `script` creates that."""
        self.run_sql(
            "DROP DATABASE IF EXISTS manual (FORCE); CREATE DATABASE manual TEMPLATE shop",
            "postgres",
        )
        self.run_sql("CREATE EXTENSION pg_cron")
        if not re.search(r"^CREATE EXTENSION ree\b", script, re.M):
            self.run_sql("CREATE EXTENSION ree")

    def run_scheduled_jobs(self) -> None:
        self.run_sql(r"SELECT command FROM cron.job ORDER BY jobid \gexec")

    def run_example(self, example: re.Match[str]) -> str:
        """Returns the example, with the actual output in place of the one that it shows."""
        if example["language"] == "sh":
            self.run_client_commands(example["code"])
        elif example["language"] == "ree":
            for rule in example["code"].splitlines():
                self.run_sql(f"SELECT ree_measure($rule${rule}$rule$)")
        else:
            output = trim_output(self.run_sql(example["code"]))
            if example["output"] is not None:
                return f"{example.string[example.start() : example.start('output')]}{output}```\n"
        return example[0]

    def test_every_example_runs_and_prints_the_output_shown(self) -> None:
        for page in PAGES:
            text = page.read_text()
            if page.name in EXCLUDED_PAGES or not EXAMPLE.search(text):
                continue
            with self.subTest(page.name):
                self.reset_database(text)
                actual_text = EXAMPLE.sub(self.run_example, text)
                self.run_scheduled_jobs()
                if os.environ.get("REE_UPDATE_MANUAL"):
                    page.write_text(actual_text)
                else:
                    self.assertEqual(text, actual_text)

    def test_the_examples_of_released_manuals_run(self) -> None:
        pages = sorted(ROOT.glob("test/releases/*/manual/*.sql"))
        self.assertGreater(len(pages), 0)
        for page in pages:
            with self.subTest(str(page.relative_to(ROOT))):
                self.reset_database(page.read_text())
                self.run_sql(page.read_text())
                self.run_scheduled_jobs()

    def test_demo_shows_rules_checks_repair_and_duplicates_on_one_screen(self) -> None:
        tour = (ROOT / "demo/tour.sql").read_text()
        self.reset_database(tour)
        old_error_count = int(self.run_sql(ERROR_COUNT_QUERY))
        output = self.run_sql(tour)

        self.assertLessEqual(len(output.splitlines()), 50)
        self.assertLessEqual(max(map(len, output.splitlines())), 100)
        _, rules, ordinary_load, bad_load, repair, duplicates = re.split(r"(?m)^\d\. .*\n", output)

        rule_rows = re.findall(r"^(\w+) +\w+ +(.*?) +(\d+)$", rules, re.M)
        exceptions = {f"{table}: {rule}": int(count) for table, rule, count in rule_rows}
        self.assertEqual(set(exceptions), SHOP_RULES)
        self.assertEqual(exceptions["invoices: total = net + shipping"], old_error_count)

        self.assertEqual(ordinary_load.strip(), "0 checks fail")

        cause, *effects = bad_load.strip().splitlines()
        self.assertRegex(cause, r'Column "total" .* 30 new rows, \d\d+\S* times the usual')
        self.assertGreater(len(effects), 0)
        for effect in effects:
            self.assertIn(f"Follows from {cause.split(':')[0]}.", effect)

        self.assertIn(f"{old_error_count + 30} cells are repaired, and 0 checks fail", repair)
        self.assertEqual(int(self.run_sql(ERROR_COUNT_QUERY)), 0)

        self.assertIn("merges the 2000 rows of customers into 1960 people", output)
        self.assertRegex(duplicates, r"Karim Quinn \(49\) \+ K\. Quinn \(1961\) +-> Karim Quinn,")

    def test_reference_lists_every_function_and_view(self) -> None:
        reference = (ROOT / "docs/reference.md").read_text()
        function_tables, details = reference.split("## ree_discover\n")
        rows = dict(re.findall(r"^\| \[?`(ree_\w+)(.*\)`.*)$", function_tables, re.M))
        rows["ree_discover"] += details.split("\n#")[0]
        self.reset_database("")
        functions = self.run_sql(FUNCTION_QUERY).splitlines()
        self.assertEqual({line.split()[0] for line in functions}, set(rows))
        for name, *parameters in map(str.split, functions):
            shared = re.search(r"the columns of `(\w+)`", rows[name])
            listed = rows[name] + (rows[shared[1]] if shared else "")
            self.assertEqual(set(parameters) - set(re.findall(r"\w+", listed)), set(), name)
        catalog = (ROOT / "docs/catalog.md").read_text()
        for view in self.run_sql(VIEW_QUERY).split():
            self.assertIn(f"`{view}`", catalog)
