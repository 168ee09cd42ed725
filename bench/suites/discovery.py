"""Default discovery on real and generated tables."""

from harness import Bench
from report import duration, print_table

MIN_ROW_COUNT = 1000
# Joined by row number, these make a table of 320 real columns.
WIDE_PARTS = [
    "ames.sales",
    "colleges.institutions",
    "covid_italy.regioni",
    "hotel.bookings",
    "inspection_wide",
    "nba.player_totals",
]
RANDOM_COLUMNS = ["(random() * 5)::int", "(random() * 1000)::real", "(random() * 200)::int2"]


def list_tables(bench: Bench) -> list[str]:
    """The tables of all data sets, by descending row count."""
    schemas = sorted(path.parent.name for path in bench.data.glob("*/load.sql"))
    for schema in schemas:
        bench.load(schema)
    query = """SELECT oid::regclass::text FROM pg_class
               WHERE relkind = 'r' AND relnamespace::regnamespace::text = ANY (%s)
                 AND reltuples >= %s ORDER BY reltuples DESC, 1"""
    return [name for (name,) in bench.rows(query, schemas, MIN_ROW_COUNT)]


def list_columns(bench: Bench, table: str) -> list[str]:
    query = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0"
    return [name for (name,) in bench.rows(query + " ORDER BY attnum", table)]


def create_table(bench: Bench, name: str, columns: list[str], source: str) -> str:
    bench.rows(f"DROP TABLE IF EXISTS {name}; SELECT setseed(0)")
    bench.rows(f"CREATE TABLE {name} AS SELECT {', '.join(columns)} FROM {source}")
    bench.rows(f"VACUUM ANALYZE {name}")
    return name


def create_wide_tables(bench: Bench) -> list[str]:
    parts = list(enumerate(map(bench.table, WIDE_PARTS)))
    real = [f'p{i}."{c}" AS "p{i}_{c}"' for i, table in parts for c in list_columns(bench, table)]
    numbered = [f"(SELECT row_number() OVER () AS n, * FROM {table}) p{i}" for i, table in parts]
    joined = numbered[0] + "".join(f" JOIN {part} USING (n)" for part in numbered[1:])
    random = [f"{RANDOM_COLUMNS[i % len(RANDOM_COLUMNS)]} AS c{i}" for i in range(1600)]
    return [
        create_table(bench, "wide_real", real, joined),
        create_table(bench, "wide_random", random, "generate_series(1, 3000)"),
    ]


def measure_discovery(bench: Bench, table: str) -> list[object]:
    run = bench.discover(table, predicates="{default}")
    copy_seconds = bench.copy_seconds(table)
    return [
        table,
        bench.count(table),
        len(list_columns(bench, table)),
        len(run.patterns),
        duration(run.seconds),
        f"{run.seconds / copy_seconds:.1f}",
    ]


def run(bench: Bench) -> None:
    tables = [*list_tables(bench), *create_wide_tables(bench), bench.tax(10_000_000)]
    print_table(
        "With all default kinds, and the rules saved:",
        ["table", "rows", "columns", "rules", "time", "/ COPY"],
        (measure_discovery(bench, table) for table in tables),
    )
