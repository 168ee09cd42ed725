"""Product catalogs of which few rows match: derived from real listings, or generated."""

import random
import re
import string
from collections.abc import Iterator, Sequence
from itertools import count, product

from matching_data import Case, Row, Words

Listing = tuple[int, Row]  # an entity number, and the name, description and price

CODE = re.compile(r"\b(?=[\w/-]*\d)[A-Za-z\d][\w/-]{3,}\b")
COLOR = re.compile(r"\b(Black|White|Silver|Red|Blue|Pink|Gold|Gr[ae]y)\b")
COLORS = ["Black", "White", "Silver", "Red", "Blue", "Pink", "Green"]
ACCESSORIES = ["Battery", "Charger", "Case", "Remote", "Cable Kit", "Screen Protector", "Mount"]


def draw_code(rng: random.Random) -> str:
    letters = "".join(rng.choices(string.ascii_uppercase, k=rng.choice([0, 2, 3])))
    return f"{letters}{rng.randint(100, 9999) if letters else rng.randint(10_000, 9_999_999)}"


def scale_price(rng: random.Random, price: str | None, spread: float) -> str | None:
    return price and f"{float(price) * rng.lognormvariate(0, spread):.2f}"


def make_sibling(rng: random.Random, row: Row) -> Row | None:
    """Another member of the product line of `row`, or None if its name has no model number."""
    name, description, price = row
    codes = CODE.findall(str(name))
    if not codes:
        return None
    old_digits = max((run for code in codes for run in re.findall(r"\d+", code)), key=len)
    index = rng.randrange(len(old_digits))
    digit = rng.choice(string.digits.replace(old_digits[index], ""))
    new_digits = old_digits[:index] + digit + old_digits[index + 1 :]
    replacements = {code: draw_code(rng) for code in codes if old_digits not in code}

    def rewrite(text: str) -> str:
        text = CODE.sub(lambda found: replacements.get(found[0], found[0]), text)
        return COLOR.sub(rng.choice(COLORS), text.replace(old_digits, new_digits))

    return [rewrite(str(name)), description and rewrite(description), scale_price(rng, price, 0.2)]


def make_accessory(rng: random.Random, row: Row) -> Row:
    """A third-party product whose name mentions the model number of `row`."""
    words = str(row[0]).split()
    target = " ".join([words[0], *CODE.findall(str(row[0]))[:1]])
    maker = rng.choice(["Lenmar", "Vivitar", "Insten", "Wasabi", "Fosmon"])
    name = f"{maker} {rng.choice(ACCESSORIES)} for {target} - {draw_code(rng)}"
    return [name, None, f"{rng.uniform(5, 40):.2f}"]


def make_unrelated(rng: random.Random, rows: Sequence[Row]) -> Row:
    """The brand of one row, words of two others, and a new model number."""
    brand, first, second = (CODE.sub("", str(row[0])).split() for row in rng.sample(rows, 3))
    words = [word for word in first[1:4] + second[-3:] if word != "-"]
    name = f"{' '.join(brand[:1] + words)} - {draw_code(rng)}"
    return [name, None, f"{rng.lognormvariate(4.5, 1):.2f}"]


def to_columns(rng: random.Random, row: Row) -> Row:
    """Title, brand, model number and price. Either of title and model number may lack the code."""
    name = str(row[0])
    code = max(reversed(CODE.findall(name)), key=len, default=None)
    title = name.replace(code, "").strip(" -") if code and rng.random() < 0.5 else name
    return [title, name.split()[0], code if rng.random() < 0.8 else None, row[2]]


def withhold_matches(case: Case, matched_fraction: float) -> Case:
    """Keeps both sides of `matched_fraction` of the entities, and one side of each other."""
    rng = random.Random(1)
    entities = sorted({entity for table in case.tables for entity, _ in table})
    absent_side = {e: rng.randrange(2) for e in entities if rng.random() >= matched_fraction}
    tables = [
        [listing for listing in table if absent_side.get(listing[0]) != side]
        for side, table in enumerate(case.tables)
    ]
    return Case(case.columns, tables)


def make_catalogs(listings: Case, matched_fraction: float, sizes: tuple[int, int]) -> Case:
    """Withholds matches of `listings`, and fills its tables up to `sizes` rows with distractors."""
    rng = random.Random(2)
    tables = withhold_matches(listings, matched_fraction).tables
    entity = -1
    for table, source, size in zip(tables, listings.tables, sizes, strict=True):
        rows = [row for _, row in source]
        names = {row[0] for row in rows}
        while len(table) < size:
            kind, row = rng.random(), rng.choice(rows)
            distractor: Row | None = make_unrelated(rng, rows)
            if table is tables[1] and kind < 0.3:
                distractor = make_sibling(rng, row) if kind < 0.25 else make_accessory(rng, row)
            if distractor and distractor[0] not in names:
                names.add(distractor[0])
                table.append((entity, distractor))
                entity -= 1
        rng.shuffle(table)
    return Case(listings.columns, tables)


def split_columns(catalogs: Case) -> Case:
    """The same catalogs with columns for the brand and the model number, and no description."""
    rng = random.Random(3)
    tables = [[(e, to_columns(rng, row)) for e, row in table] for table in catalogs.tables]
    return Case(["title", "brand", "model", "price"], tables)


def generate_product_line(rng: random.Random, brands: Words, words: Words) -> Iterator[list[Row]]:
    """Yields each size and color of one product line as its listings in two shops."""
    brand, stem, price = brands.draw(), draw_code(rng), rng.lognormvariate(3.5, 1)
    terms = [words.draw() for _ in range(rng.randint(4, 9))]
    sizes = rng.sample(range(1, 50), rng.choice([1, 1, 1, 2, 4]))
    colors = rng.sample(COLORS, rng.choice([1, 1, 1, 2, 4]))
    for size, color in product(sizes, colors):
        code = f"{stem}-{size}{color[:3]}" if stem[0].isalpha() else draw_code(rng)
        listings: list[Row] = []
        for model_rate in (0.95, 0.7):
            title = [brand, *(term for term in terms if rng.random() < 0.8)]
            title += [word for word in (f"{size}ft", color) if rng.random() < 0.8]
            title += [words.draw() for _ in range(rng.randint(0, 3))]
            if rng.random() < 0.4:
                title.insert(1, code)
            model = draw_code(rng) if rng.random() < 0.05 else code.replace("-", rng.choice("- "))
            row: Row = [" ".join(title), words.words[rng.randrange(60)], brand]
            row.append(model if rng.random() < model_rate else None)
            listings.append([*row, scale_price(rng, f"{price:.2f}", 0.25)])
        yield listings


def generate_catalogs() -> Case:
    """About 2,500 against 22,000 rows, of which 1,000 match. Most rows have near misses."""
    rng = random.Random(4)
    brands, words = Words(rng, 1500), Words(rng, 3000)
    left: list[Listing] = []
    right: list[Listing] = []
    entities = count()
    while len(right) < 22_000:
        left_rate = rng.choice([0, 0, 0, 0.42])
        for entity, (first, second) in zip(
            entities, generate_product_line(rng, brands, words), strict=False
        ):
            is_left = rng.random() < left_rate
            if is_left:
                left.append((entity, first))
            if not is_left or rng.random() < 0.4:
                right.append((entity, second))
    return Case(["title", "category", "brand", "model", "price"], [left, right])
