"""A month of nightly loads, checked by the pg_cron job that ree_watch creates."""

import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JOB_TIMEOUT_SECONDS = 60
HISTORY_DAYS = 42
NIGHT_COUNT = 30

SETUP = """
CREATE EXTENSION ree;
CREATE EXTENSION pg_cron;
CREATE ROLE engineer LOGIN;
GRANT CREATE ON DATABASE postgres TO engineer;
GRANT USAGE ON SCHEMA cron TO engineer;
"""

# By night: a statement on the night's rows, and the start of the failure's first detail.
FAULTS = {
    6: ("UPDATE batch SET weight_kg = NULL", 'Column "weight_kg" is NULL in all'),
    15: ("DELETE FROM batch", "No row is new"),
    23: ("UPDATE batch SET total = total + 1 WHERE id % 10 = 0", "The rule is broken in"),
}


class WatchScheduleTest(unittest.TestCase):
    """pg_cron must be preloaded, so the test has a server of its own."""

    def setUp(self) -> None:
        query = "SELECT name FROM pg_available_extensions WHERE name = 'pg_cron'"
        if not subprocess.check_output(["psql", "-XqAt", "-c", query, "postgres"]):
            self.skipTest("this PostgreSQL has no pg_cron")
        directory = self.enterContext(tempfile.TemporaryDirectory(prefix="ree.", dir="/tmp"))
        self.host = f"{directory}/server"
        cluster = ROOT / "scripts/cluster"
        settings = ["shared_preload_libraries=pg_cron", f"cron.host={self.host}"]
        self.addCleanup(subprocess.check_call, [cluster, "stop", directory])
        subprocess.check_output([cluster, "start", directory, *settings])
        self.restart_command = [str(cluster), "restart", directory, *settings]
        self.run_sql(SETUP, role="postgres")
        self.run_sql((ROOT / "bench/orders.sql").read_text())

    def run_sql(self, script: str, role: str = "engineer") -> str:
        command = ["psql", "-XqAt", "-vON_ERROR_STOP=1", "-h", self.host, "-U", role, "postgres"]
        result = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.strip()

    def insert_load(self, day: int, fault: str = "SELECT") -> None:
        row_count = 80 if day % 7 >= 5 else 200 + day
        self.run_sql(
            f"SELECT setseed({day / 100}); CREATE TEMP TABLE batch AS "
            f"SELECT * FROM shop.generate_orders(date '2024-01-01' + {day}, {row_count}); "
            f"{fault}; INSERT INTO shop.orders TABLE batch"
        )

    def run_job(self, run_count: int) -> None:
        """A restart runs the job of @reboot, without a wait for the next minute."""
        subprocess.check_call(self.restart_command)
        query = """SELECT CASE status WHEN 'failed' THEN return_message ELSE status END
                   FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')"""
        deadline = time.monotonic() + JOB_TIMEOUT_SECONDS
        while len(runs := self.run_sql(query).splitlines()) < run_count:
            self.assertLess(time.monotonic(), deadline, "the job did not run")
            time.sleep(0.1)
        self.assertEqual(runs, ["succeeded"] * run_count)

    def test_only_the_bad_nights_fail(self) -> None:
        for day in range(HISTORY_DAYS):
            self.insert_load(day)
        for schedule in ("0 3 1 1 *", "@reboot"):
            self.run_sql(f"SELECT count(*) FROM ree_watch('shop.orders', schedule => '{schedule}')")
        jobs = self.run_sql("SELECT jobname, schedule, username FROM cron.job")
        self.assertEqual(jobs, "ree_watch orders|@reboot|engineer")

        for night in range(1, NIGHT_COUNT + 1):
            fault, expected = FAULTS.get(night, ("SELECT", ""))
            self.insert_load(HISTORY_DAYS + night - 1, fault)
            self.run_job(night)
            detail = self.run_sql(
                """SELECT detail FROM ree_checks WHERE failed AND detail NOT LIKE 'Follows from%'
                   AND checked_at = (SELECT max(checked_at) FROM ree_checks)"""
            )
            self.assertEqual(detail[: len(expected) or None], expected, f"night {night}")
            if night == 6:
                self.run_sql(
                    "UPDATE shop.orders SET weight_kg = 1 + id % 900 / 100.0 "
                    "WHERE weight_kg IS NULL"
                )
            if night == 23:
                self.run_sql(
                    "UPDATE shop.orders SET total = quantity * price "
                    "WHERE total <> quantity * price"
                )
