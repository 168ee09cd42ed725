"""What every suite uses: data sets, and the times of whole SQL calls."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import psycopg
from psycopg import sql

T = TypeVar("T")

THREADS = 2
# A call that takes this many seconds is not repeated.
LONG_CALL = 10
# The rows that each table keeps under --quick.
QUICK_ROWS = 3000

# Arguments of ree_discover: a search that skips nothing, and one that also returns every rule.
FULL_SEARCH: dict[str, Any] = {"sampling": "none", "pruning": "none"}
EXACT: dict[str, Any] = {**FULL_SEARCH, "reduce": False}


@dataclass(frozen=True)
class Run:
    """The fastest of several equal calls of ree_discover."""

    seconds: float
    patterns: dict[str, int]  # the number of patterns, by rule text
    record: dict[str, Any]  # its row of ree_runs; empty with save => false

    def recall(self, reference: "Run") -> float:
        """The share of the reference's rules found, each by the share of its patterns."""
        shares = [
            min(1, self.patterns.get(rule, 0) / count) for rule, count in reference.patterns.items()
        ]
        return sum(shares) / len(shares) if shares else 1

    def phase_seconds(self, phase: str) -> float:
        return float(self.record["phase_seconds"][phase])

    @property
    def peak_bytes(self) -> int:
        return int(self.record["peak_memory"])


def watch(session: psycopg.Connection[Any], query: Any) -> tuple[float, int, list[Any]]:
    """The seconds that a query takes, the backend's peak private memory, and the first column."""
    status = Path(f"/proc/{session.info.backend_pid}/status")
    peak = 0
    start = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(session.execute, query)
        while wait([call], timeout=0.005).not_done:
            peak = max(peak, int(re.findall(r"RssAnon:\s*(\d+)", status.read_text())[0]) * 1024)
    cursor = call.result()
    return (
        time.perf_counter() - start,
        peak,
        [row[0] for row in cursor] if cursor.description else [],
    )


class Bench:
    """A connection, and the data sets and times that suites have asked for so far."""

    def __init__(self, data: Path, plots: Path, quick: bool, repeats: int) -> None:
        self.data = data
        self.plots = plots
        self.quick = quick
        self.repeats = 1 if quick else repeats
        self.connection = psycopg.connect(autocommit=True)
        self.connection.execute("CREATE EXTENSION IF NOT EXISTS ree")
        self.connection.execute(f"SET ree.threads = {THREADS}")
        self._loaded: set[str] = set()
        self._runs: dict[str, Run] = {}

    def describe_machine(self) -> str:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
        return (
            f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores, "
            f"PostgreSQL {self.value('SHOW server_version')}, {THREADS} threads. "
            f"Times are the best of {self.repeats}, or one run if over {LONG_CALL} s."
            + (" Quick mode: the figures mean nothing." if self.quick else "")
        )

    def rows(self, query: Any, *parameters: Any) -> list[tuple[Any, ...]]:
        cursor = self.connection.execute(query, parameters or None)
        return cursor.fetchall() if cursor.description else []

    def value(self, query: Any, *parameters: Any) -> Any:
        return self.rows(query, *parameters)[0][0]

    def load(self, name: str) -> None:
        """Loads the data set in the directory `name` into the schema of that name, once."""
        if name not in self._loaded:
            self._psql(self.data / name / "load.sql")
            self._loaded.add(name)
            self._settle(name)

    def table(self, name: str) -> str:
        """Loads `set.table`, or the table named after its set, and returns its full name."""
        schema, _, table = name.partition(".")
        self.load(schema)
        return f"{schema}.{table or schema}"

    def tax(self, rows: int) -> str:
        """Generates the table of tax.sql, once, and returns its name."""
        rows = rows // 200 if self.quick else rows
        name = f"tax_{rows}"
        if name not in self._loaded:
            self.generate("tax.sql", name=name, rows=rows)
            self._loaded.add(name)
        return name

    def generate(self, script: str, **variables: object) -> None:
        """Runs a script of this directory, with those psql variables."""
        self._psql(Path(__file__).with_name(script), *(f"{k}={v}" for k, v in variables.items()))

    def count(self, table: str) -> int:
        return int(self.value(f"SELECT count(*) FROM {table}"))

    def best(self, action: Callable[[], T], after: Callable[[T], Any] = id) -> tuple[float, Any]:
        """The least time that `action` takes, and after(its result), which is not timed."""
        tries: list[tuple[float, Any]] = []
        while len(tries) < self.repeats and all(seconds < LONG_CALL for seconds, _ in tries):
            start = time.perf_counter()
            result = action()
            tries.append((time.perf_counter() - start, after(result)))
        return min(tries, key=lambda one: one[0])

    def seconds(self, query: Any) -> float:
        return self.best(lambda: self.connection.execute(query))[0]

    def copy_seconds(self, *tables: str) -> float:
        """The floor: what it costs to read the tables at all."""
        return sum(self.seconds(f"COPY {table} TO '/dev/null'") for table in tables)

    def discover(self, source: str, threads: int = THREADS, **arguments: Any) -> Run:
        """Times ree_discover(source, name => value, ...). Arrays are given as SQL writes them.

        Without `predicates`, it times the lattice search alone.
        """
        arguments.setdefault("predicates", "{equal,constant,join}")
        if self.quick:
            arguments["max_predicates"] = 2
        named = [sql.SQL(", {} => {}").format(sql.Identifier(k), v) for k, v in arguments.items()]
        call = sql.SQL("ree_discover({}{})").format(source, sql.Composed(named)).as_string()
        key = f"{call} on {threads} threads"
        if key not in self._runs:
            self.connection.execute(f"SET ree.threads = {threads}")
            seconds, (patterns, record) = self.best(
                lambda: self.connection.execute(f"SELECT rule, patterns FROM {call}"),
                lambda cursor: (
                    {rule: max(1, count or 0) for rule, count in cursor},
                    self._last_run() if arguments.get("save", True) else {},
                ),
            )
            self.connection.execute(f"SET ree.threads = {THREADS}")
            self._runs[key] = Run(seconds, patterns, record)
            print(f"{seconds:8.3f} s  {key}", file=sys.stderr)
        return self._runs[key]

    def _last_run(self) -> Any:
        return self.value("SELECT to_jsonb(r) FROM ree_runs r ORDER BY saved_at DESC LIMIT 1")

    def _psql(self, script: Path, *variables: str) -> None:
        subprocess.run(
            ["psql", "-Xq", "-vON_ERROR_STOP=1", *(f"-v{v}" for v in variables), "-f", script.name],
            cwd=script.parent,
            env={**os.environ, "PGOPTIONS": "-c client_min_messages=warning"},
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def _settle(self, schema: str) -> None:
        """Vacuums, so that the first reader pays for nothing. Quick mode first cuts the tables."""
        tables = (
            "SELECT format('%%I.%%I', schemaname, tablename) FROM pg_tables WHERE schemaname = %s"
        )
        for (table,) in self.rows(tables, schema):
            if self.quick:
                surplus = f"SELECT ctid FROM {table} OFFSET {QUICK_ROWS}"
                self.connection.execute(
                    "SET session_replication_role = replica;"
                    f"DELETE FROM {table} WHERE ctid IN ({surplus});"
                    "RESET session_replication_role"
                )
            self.connection.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
