"""Entity resolution, beside Splink."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

import splink_peer
from catalog_data import generate_catalogs, make_catalogs, split_columns, withhold_matches
from harness import Bench
from matching_data import CASES, Case, Row, people
from report import at_least, duration, print_table

LABELLED = (
    ("dblp_acm", "dblp", "acm", 0.99),
    ("fodors_zagats", "fodors", "zagats", 0.98),
    ("abt_buy", "abt", "buy", 0.92),
)
CATALOG_SIZES = (2500, 22_000)
KEYS = "SELECT left_key ->> 'id', right_key ->> 'id' FROM ree_resolve"


def labelled_row(bench: Bench, name: str, left: str, right: str, target: float) -> list[object]:
    call = f"{KEYS}('{bench.table(f'{name}.{left}')}', '{name}.{right}')"
    seconds, found = bench.best(lambda: bench.rows(call), set)
    gold = set(bench.rows(f"SELECT {left}_id::text, {right}_id::text FROM {name}.gold"))
    hits = len(found & gold)
    f1 = at_least(2 * hits / (len(found) + len(gold)), target, 3)
    shares = (f"{hits / max(1, len(pairs)):.3f}" for pairs in (found, gold))
    return [name, *shares, f1, target, duration(seconds)]


def load_case(bench: Bench, case: Case) -> list[str]:
    """Returns the names of the tables, whose `id` is the index of a row in `case`."""
    names = [f"matching_{side}" for side in range(len(case.tables))]
    columns = ", ".join(f"{c} {'numeric' if c == 'price' else 'text'}" for c in case.columns)
    for name, table in zip(names, case.tables, strict=True):
        bench.rows(f"DROP TABLE IF EXISTS {name}")
        bench.rows(f"CREATE UNLOGGED TABLE {name} (id int PRIMARY KEY, {columns})")
        with bench.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for number, (_, row) in enumerate(table):
                copy.write_row([number, *row])
        bench.rows(f"VACUUM (FREEZE, ANALYZE) {name}")
    return names


def ree_resolve(bench: Bench, case: Case) -> tuple[float, list[tuple[int, int]]]:
    names = load_case(bench, case)
    call = f"{KEYS}({', '.join(map(repr, names))})"
    seconds, cursor = bench.best(lambda: bench.connection.execute(call), lambda result: result)
    return seconds, [(int(left), int(right)) for left, right in cursor]


def f1_curve(case: Case, pairs: list[tuple[int, int]]) -> list[float]:
    """F1 after each number of pairs, from none to all."""
    lefts, rights = case.tables[0], case.tables[-1]
    sizes = Counter(entity for entity, _ in rights)
    truth: float = sum(sizes[entity] for entity, _ in lefts)
    if lefts is rights:
        truth = (truth - len(lefts)) / 2
    hits = accumulate((lefts[left][0] == rights[right][0] for left, right in pairs), initial=0)
    return [2 * right / (truth + taken) for taken, right in enumerate(hits)]


def compare(bench: Bench, label: str, case: Case) -> list[object]:
    ours, pairs = ree_resolve(bench, case)
    splink = splink_peer.resolve(case)
    default = f1_curve(case, splink.matches)[-1]
    scores = f1_curve(case, pairs)[-1], default, max(default, *f1_curve(case, splink.ranked))
    times = map(duration, (ours, splink.seconds))
    rows = sum(map(len, case.tables))
    return [label, rows, *(f"{score:.3f}" for score in scores), *times]


def load_listings(bench: Bench) -> Case:
    """Abt-Buy. An entity is numbered by the lowest id of Abt that the gold pairs give it."""
    abt = bench.table("abt_buy.abt")
    queries = (
        f"SELECT id, name, description, price::text FROM {abt} ORDER BY id",
        "SELECT (SELECT min(abt_id) FROM abt_buy.gold WHERE buy_id = id), name, description,"
        " price::text FROM abt_buy.buy ORDER BY id",
    )
    tables: list[list[tuple[int, Row]]] = [
        [(entity, row) for entity, *row in bench.rows(query)] for query in queries
    ]
    return Case(["name", "description", "price"], tables)


def measure_catalogs(bench: Bench) -> Iterator[list[object]]:
    listings = load_listings(bench)
    catalogs = make_catalogs(listings, 0.4, CATALOG_SIZES)
    cases = {
        "Abt-Buy, 20% of the matches": withhold_matches(listings, 0.2),
        "Abt-Buy, 40% of the matches, with distractors": catalogs,
        "the same, with columns for brand and model": split_columns(catalogs),
        "generated product lines": generate_catalogs(),
    }
    for label, case in cases.items():
        seconds, pairs = ree_resolve(bench, case)
        yield [label, *map(len, case.tables), f"{f1_curve(case, pairs)[-1]:.3f}", duration(seconds)]


def run(bench: Bench) -> None:
    print_table(
        "With no labels and no arguments, judged over all pairs:",
        ["set", "precision", "recall", "F1", "target", "time"],
        (labelled_row(bench, *labelled) for labelled in LABELLED),
    )
    print_table(
        "Catalogs of which few rows match:",
        ["case", "left rows", "right rows", "F1", "time"],
        measure_catalogs(bench),
    )
    header = ["case", "rows", "ree F1", "Splink F1", "at its best cut", "ree", "Splink"]
    cases = list(CASES.items())[: 1 if bench.quick else None]
    cases.append(("people", lambda: people(2000 if bench.quick else 100_000)))
    print_table("Generated cases:", header, (compare(bench, k, make()) for k, make in cases))
