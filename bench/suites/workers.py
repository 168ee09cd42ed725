"""Workers: the measured speed-up of two, and a projection for more."""

import os
import socket
import subprocess
from pathlib import Path

from harness import FULL_SEARCH, Bench, Run
from report import at_least, duration, print_table

CLUSTER = Path(__file__).resolve().parents[2] / "scripts/cluster"
TABLE = "nycflights13.flights"
WORKER_COUNTS = (1, 2, 4, 20)
DELETED_ROWS = 50


def start_replica(directory: Path) -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    subprocess.run([CLUSTER, "replica", directory, str(port), "ree.threads=1"], check=True)
    return port


def create_server(bench: Bench, name: str, ports: list[int], worker_count: int) -> None:
    """Beyond two, several workers are sessions of one replica."""
    address = f"host={os.environ['PGHOST']} dbname={os.environ['PGDATABASE']}"
    partitions = ", ".join(
        f"p{i} '{address} port={ports[i % 2]} application_name=w{i}'" for i in range(worker_count)
    )
    bench.connection.execute(
        f"CREATE SERVER {name} FOREIGN DATA WRAPPER plproxy "
        f"OPTIONS (modular_mapping '1', {partitions});"
        f"CREATE USER MAPPING FOR PUBLIC SERVER {name}"
    )


def discover(bench: Bench, ruleset: str, **arguments: str) -> Run:
    return bench.discover(
        TABLE, threads=1, max_predicates=4, ruleset=ruleset, **FULL_SEARCH, **arguments
    )


def discover_on_workers(bench: Bench, ports: list[int], worker_count: int, prefix: str) -> Run:
    server = f"{prefix}{worker_count}"
    create_server(bench, server, ports, worker_count)
    return discover(bench, server, workers=server)


def project_seconds(runs: dict[int, Run]) -> dict[int, float]:
    """Returns the time of each run if every worker had a core of its own.

    It is the coordinator's own time in that run, plus the CPU time of the busiest worker in each
    superstep, plus the rest of the waiting in the run with one worker: reading, and the transport.
    """
    overhead = runs[1].phase_seconds("waiting") - runs[1].phase_seconds("busiest_workers")
    return {
        count: (
            float(run.record["seconds"])
            - run.phase_seconds("waiting")
            + overhead
            + run.phase_seconds("busiest_workers")
        )
        for count, run in runs.items()
    }


def run(bench: Bench) -> None:
    bench.table(TABLE)
    bench.connection.execute("CREATE EXTENSION IF NOT EXISTS ree_workers CASCADE")
    directory = Path(os.environ["PGHOST"]).parent
    alone = discover(bench, "alone")
    ports = [start_replica(directory) for _ in range(2)]
    try:
        equal = {n: discover_on_workers(bench, ports, n, "equal") for n in WORKER_COUNTS}
        # The replicas do not see an uncommitted change, so they screen.
        with bench.connection.transaction(force_rollback=True):
            bench.connection.execute(
                f"DELETE FROM {TABLE} WHERE ctid IN (SELECT ctid FROM {TABLE} LIMIT {DELETED_ROWS})"
            )
            changed_alone = discover(bench, "changed_alone")
            changed = {n: discover_on_workers(bench, ports, n, "changed") for n in (1, 4, 20)}
    finally:
        for port in ports:
            subprocess.run([CLUSTER, "stop", directory, str(port)], check=True)
    assert all(one.patterns == alone.patterns for one in equal.values())
    assert all(one.patterns == changed_alone.patterns for one in changed.values())
    print_table(
        f"`{TABLE}`, four predicates, the full search, one thread on each server:",
        ["no workers", "1 worker", "2 workers", "speed-up (target ≥ 1.6)"],
        [
            [
                *(duration(one.seconds) for one in (alone, equal[1], equal[2])),
                at_least(equal[1].seconds / equal[2].seconds, 1.6),
            ]
        ],
    )
    projections = {
        "the same rows": project_seconds(equal),
        f"{DELETED_ROWS} rows more": project_seconds(changed),
    }
    print_table(
        "A projection, from the processor time of the busiest worker in each superstep:",
        ["the replicas have", "1 worker", "4 workers", "20 workers", "4 to 20 (target ≥ 3.1)"],
        (
            [
                case,
                *(duration(seconds[n]) for n in (1, 4, 20)),
                at_least(seconds[4] / seconds[20], 3.1),
            ]
            for case, seconds in projections.items()
        ),
    )
