"""Several tables and four variables."""

from collections.abc import Iterator
from typing import Any

from harness import EXACT, FULL_SEARCH, Bench
from report import at_most, duration, print_table
from tables import FLIGHTS_RELATED, sql_array

# Time counts as linear if a row costs at most this much more than in a quarter of the table.
LINEAR = 1.25


def all_tables(bench: Bench) -> list[object]:
    flights = bench.table("nycflights13.flights")
    found = bench.discover(flights, related=sql_array(FLIGHTS_RELATED))
    floor = bench.copy_seconds(flights, *FLIGHTS_RELATED)
    times = map(duration, (floor, found.seconds))
    return ["nycflights13", len(found.patterns), *times, at_most(found.seconds / floor, 20)]


def variables(bench: Bench, mode: str, most: int, arguments: dict[str, Any]) -> list[object]:
    airport = bench.table("airport")
    two, more = (bench.discover(airport, max_variables=n, **arguments).seconds for n in (2, most))
    return [mode, duration(two), most, duration(more), at_most(more / two, 10)]


def growth(bench: Bench) -> Iterator[list[object]]:
    flights = bench.table("nycflights13.flights")
    parts = []
    for percent in (25, 50, 100):
        parts.append(f"nycflights13.flights_{percent}")
        bench.rows(f"CREATE TABLE {parts[-1]} (LIKE {flights} INCLUDING ALL)")
        bench.rows(
            f"INSERT INTO {parts[-1]} "
            f"SELECT * FROM {flights} TABLESAMPLE BERNOULLI ({percent}) REPEATABLE (1)"
        )
        bench.rows(
            f"ALTER TABLE {parts[-1]} ADD FOREIGN KEY (carrier) REFERENCES nycflights13.airlines"
        )
        bench.rows(
            f"ALTER TABLE {parts[-1]} ADD FOREIGN KEY (origin) REFERENCES nycflights13.airports"
        )
        bench.rows(f"VACUUM (FREEZE, ANALYZE) {parts[-1]}")
    searches = {"two variables": {}, "joins along keys": {"related": sql_array(FLIGHTS_RELATED)}}
    for name, arguments in searches.items():
        times = [bench.discover(part, **{**arguments, **FULL_SEARCH}).seconds for part in parts]
        first, _, last = (s / bench.count(part) for s, part in zip(times, parts, strict=True))
        yield [name, *map(duration, times), at_most(last / first, LINEAR)]


def run(bench: Bench) -> None:
    print_table(
        "`flights` with its four related tables, with defaults:",
        ["data set", "rules", "COPY of all five", "ree", "ratio (target < 20)"],
        [all_tables(bench)],
    )
    print_table(
        "`airport` with `max_variables` at 2 and higher:",
        ["mode", "2 variables", "variables", "with those", "ratio (target < 10)"],
        (variables(bench, *mode) for mode in (("defaults", 4, {}), ("exact", 3, EXACT))),
    )
    print_table(
        "Random parts of `flights`, with no sampling or pruning:",
        ["search", "25%", "50%", "100%", f"time per row, 100% / 25% (linear if ≤ {LINEAR})"],
        growth(bench),
    )
