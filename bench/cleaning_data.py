"""Generated tables that hold both errors and true exceptions, in which each cell's truth is known.

A table has two dependencies: site -> town -> region. The seed chooses sizes, skew and rates,
and how wrong values are made. True exceptions are towns with a part that lies in another region,
and sites with a part in another town. The parts are a row or more, by an inverse square law.
"""

import random
from dataclasses import dataclass

from matching_data import Words, typo

COLUMNS = ["site", "town", "region", "kind"]
# How a wrong value is made. The last two repeat themselves, as a faulty program's errors do.
FAULTS = ["typo", "copied", "lost", "few values", "one for each value"]


@dataclass
class Dirty:
    rows: list[list[str | None]]
    truth: dict[tuple[int, str], str | None]  # the right value of each wrong cell
    faults: list[str]


def clean_rows(rng: random.Random) -> list[list[str | None]]:
    size = rng.choice([2000, 5000, 20000])
    sites = size // rng.choice([5, 20, 80])
    names = list(dict.fromkeys(Words(rng, sites + 200).words))
    towns, regions = names[: max(8, sites // 4)], names[-rng.choice([8, 40]) :]
    region_of = {town: rng.choice(regions) for town in towns}
    town_of = [rng.choice(towns) for _ in range(sites)]
    skew, exceptional = rng.choice([0, 0.5, 1]), rng.choice([0, 0, 0.02, 0.1])
    weights = [(rank + 5) ** -skew for rank in range(sites)]
    homes = [(site, town_of[site]) for site in rng.choices(range(sites), weights, k=size)]
    rows = [(site, town, region_of[town]) for site, town in homes]

    def part() -> int:
        return rng.choices(range(1, 30), [n**-2 for n in range(1, 30)])[0]

    for site in range(sites):
        if rng.random() < exceptional:
            town = rng.choice(towns)
            rows += [(site, town, region_of[town])] * part()
    for number, town in enumerate(towns):
        if rng.random() < exceptional:
            rows += [(sites + number, town, rng.choice(regions))] * part()
    return [[f"S{site}", town, region, rng.choice("ABCDE")] for site, town, region in rows]


def dirty_table(seed: int) -> Dirty:
    rng = random.Random(seed)
    clean = clean_rows(rng)
    dirty = Dirty([list(row) for row in clean], {}, rng.sample(FAULTS, rng.randint(1, 3)))
    rate = rng.choice([0.002, 0.01, 0.03, 0.08])
    for column in (1, 2):
        values = [str(row[column]) for row in clean]
        few = rng.sample(values, 3)
        for row in rng.sample(range(len(values)), round(rate * len(values))):
            right = values[row]
            wrong = {
                "typo": typo(rng, right),
                "copied": rng.choice(values),
                "lost": None,
                "few values": rng.choice(few),
                "one for each value": right[::-1].lower(),
            }[rng.choice(dirty.faults)]
            if wrong != right:
                dirty.rows[row][column] = wrong
                dirty.truth[row, COLUMNS[column]] = right
    return dirty
