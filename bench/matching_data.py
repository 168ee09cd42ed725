"""Generated tables for entity resolution, in which each row's true entity is known."""

import itertools
import random
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Row = list[str | None]

PEOPLE_COLUMNS = ["first_name", "last_name", "address", "city", "zip", "born"]
PRODUCT_COLUMNS = ["title", "brand", "price"]
STREET_KINDS = {"Street": "St", "Avenue": "Ave", "Road": "Rd", "Lane": "Ln", "Drive": "Dr"}
GOODS = [
    "wireless router",
    "laser printer",
    "cordless phone",
    "digital camera",
    "LCD monitor",
    "microwave oven",
    "car stereo",
    "vacuum cleaner",
    "hard drive",
    "coffee maker",
]
QUALITIES = ["compact", "professional", "portable", "premium", "slim", "smart", "quiet", "digital"]
COLOURS = ["black", "white", "silver", "red"]
PITCHES = ["new", "free shipping", "with warranty", "retail box", "best price"]


@dataclass
class Case:
    """One table to deduplicate, or two to link. Each row comes with the number of its entity."""

    columns: list[str]
    tables: list[list[tuple[int, Row]]]


class Words:
    """Made-up words, of which a few are common and most are rare."""

    def __init__(self, rng: random.Random, count: int) -> None:
        syllables = [a + b for a in "bcdfghjklmnprstvwz" for b in "aeiou"]
        endings = ["", "", "n", "r", "s", "l", "ton", "son"]
        self.rng = rng
        self.words = [
            ("".join(rng.choices(syllables, k=rng.randint(2, 3))) + rng.choice(endings)).title()
            for _ in range(count)
        ]
        self.weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(count)))

    def draw(self) -> str:
        return self.rng.choices(self.words, cum_weights=self.weights)[0]


def typo(rng: random.Random, text: str) -> str:
    at = rng.randrange(max(1, len(text) - 1))
    letter = rng.choice(string.digits if text[at].isdigit() else string.ascii_lowercase)
    head, one, two, tail = text[:at], text[at], text[at + 1 : at + 2], text[at + 2 :]
    return head + rng.choice([two, letter + two, one + letter + two, two + one]) + tail


class People:
    """Households of one to four, who share a family name and an address."""

    def __init__(self, rng: random.Random, size: int) -> None:
        self.rng = rng
        self.first = Words(rng, 3000)
        self.last = Words(rng, 5000 + size // 20)
        self.streets = Words(rng, 2000 + size // 50)
        self.cities = Words(rng, 50 + size // 500)
        self.household: list[Row] = []

    def new(self) -> Row:
        rng = self.rng
        if not self.household:
            city = self.cities.draw()
            home = [
                self.last.draw(),
                f"{rng.randint(1, 999)} {self.streets.draw()} {rng.choice(list(STREET_KINDS))}",
                city,
                str(10000 + (int(city, 36) + rng.randrange(5)) % 89999),
            ]
            for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4])):
                born = f"{rng.randint(1935, 2005)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
                self.household.append([self.first.draw(), *home, born])
        return self.household.pop()

    def copy(self, row: Row) -> Row:
        rng = self.rng
        first, last, address, *rest = (str(value) for value in row)
        if rng.random() < 0.05:
            first = first[0] + "."
        if rng.random() < 0.3:
            street, kind = address.rsplit(" ", 1)
            address = f"{street} {STREET_KINDS[kind]}"
        if rng.random() < 0.02:
            first, last = last, first
        values = [typo(rng, v) if rng.random() < 0.12 else v for v in (first, last, address, *rest)]
        if rng.random() < 0.1:
            values = [value.upper() for value in values]
        return [None if rng.random() < 0.04 else value for value in values]


class Products:
    """Product lines whose members differ in little but one character of the model number."""

    def __init__(self, rng: random.Random, size: int) -> None:
        self.rng = rng
        self.brands = Words(rng, 30 + size // 200)
        self.line: list[Row] = []

    def new(self) -> Row:
        rng = self.rng
        if not self.line:
            brand, goods, quality = self.brands.draw(), rng.choice(GOODS), rng.choice(QUALITIES)
            series = "".join(rng.choices(string.ascii_uppercase, k=rng.randint(2, 3)))
            stem, price = rng.randint(10, 999), rng.uniform(20, 900)
            for digit in rng.sample(range(10), rng.randint(1, 6)):
                title = f"{brand} {series}-{stem}{digit} {quality} {goods} {rng.choice(COLOURS)}"
                self.line.append([title, brand, f"{price * rng.uniform(0.9, 1.1):.2f}"])
        return self.line.pop()

    def copy(self, row: Row) -> Row:
        rng = self.rng
        brand, model, *words = str(row[0]).split()
        model = model.replace("-", rng.choice(["-", "", " "]))
        words = [typo(rng, w) if rng.random() < 0.05 else w for w in words if rng.random() > 0.2]
        words.insert(rng.choice([0, len(words)]), model)
        words += rng.sample(PITCHES, rng.randint(0, 2))
        price = f"{float(str(row[2])) * rng.uniform(0.85, 1.15):.2f}"
        return [" ".join([brand, *words]), brand if rng.random() > 0.2 else None, price]


Maker = type[People] | type[Products]
COLUMNS = {People: PEOPLE_COLUMNS, Products: PRODUCT_COLUMNS}


def duplicates(maker: Maker, rows: int, copies: Sequence[int], width: int = 6) -> Case:
    """One table, in which each entity has a number of further rows drawn from `copies`."""
    rng = random.Random(rows)
    source = maker(rng, rows)
    table: list[tuple[int, Row]] = []
    while len(table) < rows:
        entity, row = len(table), source.new()
        table.append((entity, row[:width]))
        table += [(entity, source.copy(row)[:width]) for _ in range(rng.choice(copies))]
    rng.shuffle(table)
    return Case(COLUMNS[maker][:width], [table[:rows]])


def links(maker: Maker, rows: int, matched: float, copies: Sequence[int] = (1,)) -> Case:
    """Two tables, in which the share `matched` of the left rows have partners on the right."""
    rng = random.Random(rows + 1)
    source = maker(rng, rows)
    left: list[tuple[int, Row]] = []
    right: list[tuple[int, Row]] = []
    for entity in range(round(rows * (2 - matched))):
        row = source.new()
        both = rng.random() < matched / (2 - matched)
        on_left = rng.random() < 0.5
        if both or on_left:
            left.append((entity, row))
        if both or not on_left:
            right += [(entity, source.copy(row)) for _ in range(rng.choice(copies))]
    rng.shuffle(left)
    rng.shuffle(right)
    return Case(COLUMNS[maker], [left, right])


def people(rows: int) -> Case:
    return duplicates(People, rows, [0, 0, 0, 0, 0, 0, 1, 1, 1, 2])


CASES: dict[str, Callable[[], Case]] = {
    "people": lambda: people(10_000),
    "people, no birth date": lambda: duplicates(People, 10_000, [0, 0, 0, 1], width=5),
    "people, 1% duplicates": lambda: duplicates(People, 10_000, [0] * 99 + [1]),
    "people, groups of up to 200": lambda: duplicates(People, 10_000, [0, 0, 1, 4, 19, 49, 199]),
    "people, two tables, 2% match": lambda: links(People, 5000, 0.02),
    "people, two tables, one to many": lambda: links(People, 3000, 0.7, [1, 1, 2, 5]),
    "products": lambda: duplicates(Products, 5000, [0, 0, 1, 2]),
    "products, two tables": lambda: links(Products, 3000, 0.6),
    "products, two tables, 5% match": lambda: links(Products, 3000, 0.05),
}
