"""Dependencies, keys, references and order rules, beside Desbordante."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import desbordante

from harness import EXACT, THREADS, Bench
from peers import CsvTable, export_tables, run_peer
from report import duration, print_table
from tables import FOUR_TABLES

TIMEOUT_SECONDS = 15
ORDERED_TABLES = ["covid_italy.province", "nycflights13.weather", "taxi.trips"]
SCHEMAS = ["sakila", "tpch", "nycflights13"]


def run_pyro(error: float, tables: list[CsvTable]) -> int:
    pyro = desbordante.afd.algorithms.Pyro()
    pyro.load_data(table=tables[0])
    pyro.execute(error=error, max_lhs=3, threads=THREADS)
    return len(pyro.get_fds())


def run_hpivalid(tables: list[CsvTable]) -> int:
    hpivalid = desbordante.ucc.algorithms.HPIValid()
    hpivalid.load_data(table=tables[0])
    hpivalid.execute()
    return len(hpivalid.get_uccs())


def run_fastod(tables: list[CsvTable]) -> int:
    fastod = desbordante.od.algorithms.Fastod()
    fastod.load_data(table=tables[0])
    fastod.execute()
    return len(fastod.get_asc_ods()) + len(fastod.get_desc_ods())


def run_spider(tables: list[CsvTable]) -> int:
    spider = desbordante.ind.algorithms.Spider()
    spider.load_data(tables=tables, threads=THREADS)
    spider.execute()
    return len(spider.get_inds())


def compare_tables(
    bench: Bench, names: list[str], peer: Callable[[list[CsvTable]], int], **arguments: Any
) -> Iterator[list[object]]:
    ratios = []
    for table in map(bench.table, names):
        seconds = bench.discover(table, **arguments).seconds
        with export_tables(bench, [table]) as files:
            peer_run = run_peer(partial(peer, files), TIMEOUT_SECONDS)
        ratios.append(peer_run.seconds / seconds)
        yield [table, duration(seconds), peer_run.format_duration(), peer_run.format_ratio(seconds)]
    yield ["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}"]


def compare_schema(bench: Bench, schema: str) -> list[object]:
    """Drops the foreign keys for the time of the call, so that both tools must infer them."""
    bench.load(schema)
    query = "SELECT format('%%I.%%I', schemaname, tablename) FROM pg_tables WHERE schemaname = %s"
    with export_tables(bench, [name for (name,) in bench.rows(query, schema)]) as files:
        peer_run = run_peer(partial(run_spider, files), TIMEOUT_SECONDS)
    with bench.connection.transaction(force_rollback=True):
        for (statement,) in bench.rows(
            """SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname)
               FROM pg_constraint WHERE contype = 'f' AND connamespace = %s::regnamespace""",
            schema,
        ):
            bench.rows(statement)
        seconds = bench.seconds(
            f"SELECT FROM ree_discover_schema('{schema}', '{{references}}', save => false)"
        )
    return [schema, duration(seconds), peer_run.format_duration(), peer_run.format_ratio(seconds)]


def run(bench: Bench) -> None:
    def print_comparison(caption: str, peer_name: str, rows: Iterator[list[object]]) -> None:
        print_table(caption, ["table", "ree", peer_name, f"{peer_name} / ree"], rows)

    for confidence, error in ((0.9, 0.01), (1, 0)):
        print_comparison(
            f"Dependencies of up to three columns, exact mode: confidence {confidence} against "
            f"error {error}. Pyro bounds the violating pairs as a share of all pairs, takes NULL "
            "to equal NULL, and has no minimum support:",
            "Pyro",
            compare_tables(
                bench,
                FOUR_TABLES,
                partial(run_pyro, error),
                predicates="{equal}",
                min_confidence=confidence,
                **EXACT,
            ),
        )
    print_comparison(
        "Minimal keys: ree's have up to three columns, and HPIValid's any number:",
        "HPIValid",
        compare_tables(
            bench, FOUR_TABLES, run_hpivalid, predicates="{unique}", min_confidence=1, **EXACT
        ),
    )
    print_comparison(
        "References: ree returns the likely foreign keys, and Spider every inclusion of a column:",
        "Spider",
        (compare_schema(bench, schema) for schema in SCHEMAS),
    )
    print_comparison(
        "Order rules: ree returns the credible ones, with one grouping column and exceptions, and "
        "FASTOD every exact one:",
        "FASTOD",
        compare_tables(bench, ORDERED_TABLES, run_fastod, predicates="{monotone,order}"),
    )
