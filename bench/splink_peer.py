"""Splink on the generated cases, set up for each kind of table as its tutorial does."""

import time
from dataclasses import dataclass
from typing import Any

import pandas
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

from harness import THREADS
from matching_data import Case


def setup(columns: list[str]) -> tuple[list[Any], list[Any], list[Any], Any]:
    """Comparisons, blocking rules for predicting and for training, and a rule for sure matches."""
    if "title" in columns:
        start = block_on("substr(title, 1, 5)")
        return (
            [
                compare.JaccardAtThresholds("title", [0.95, 0.9, 0.8]),
                compare.ExactMatch("brand").configure(term_frequency_adjustments=True),
                compare.LevenshteinAtThresholds("price", [1, 2]),
            ],
            [block_on("brand"), start],
            [block_on("brand"), start],
            "l.brand = r.brand AND jaccard(l.title, r.title) > 0.95",
        )
    born = "born" in columns
    comparisons = [
        compare.ForenameSurnameComparison("first_name", "last_name"),
        compare.DamerauLevenshteinAtThresholds("address", [1, 5]),
        compare.DamerauLevenshteinAtThresholds("city", 1).configure(
            term_frequency_adjustments=True
        ),
        compare.DamerauLevenshteinAtThresholds("zip", 1),
        *([compare.DamerauLevenshteinAtThresholds("born", 1)] if born else []),
    ]
    names = block_on("first_name", "last_name")
    blocks = [
        names,
        block_on("address"),
        block_on("last_name", "zip"),
        block_on("first_name", "zip"),
    ]
    if born:
        blocks += [block_on("born", "city"), block_on("born", "first_name")]
    training = [names, block_on("born", "city") if born else block_on("address")]
    return comparisons, blocks, training, block_on("first_name", "last_name", "zip")


@dataclass
class Answer:
    seconds: float  # from data frames to matches
    matches: list[tuple[int, int]]  # row numbers, at probability 0.5
    ranked: list[tuple[int, int]]  # the scored pairs, surest first


def resolve(case: Case) -> Answer:
    frames = []
    for side, table in enumerate(case.tables):
        frame = pandas.DataFrame([row for _, row in table], columns=case.columns)
        frame = frame.apply(lambda column: column.str.lower())
        frames.append(frame.assign(unique_id=2 * frame.index + side))
    comparisons, blocks, training, sure = setup(case.columns)
    settings = SettingsCreator(
        link_type="dedupe_only" if len(frames) == 1 else "link_only",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=blocks,
    )
    start = time.perf_counter()
    api = DuckDBAPI()
    api.duckdb_con.execute(f"SET threads = {THREADS}")
    linker = Linker([api.register(frame) for frame in frames], settings, log_level="ERROR")
    linker.training.estimate_probability_two_random_records_match([sure], recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for rule in training:
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    found = linker.inference.predict(threshold_match_probability=0.5)
    if len(frames) == 1:
        clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(found, 0.5)
        members = clusters.as_duckdbpyrelation().select("cluster_id, unique_id").df()
    seconds = time.perf_counter() - start

    scored = found.as_duckdbpyrelation().order("match_weight DESC")
    ranked = row_numbers(scored.select("unique_id_l, unique_id_r").fetchall())
    if len(frames) == 2:
        return Answer(seconds, ranked, ranked)
    pairs = members.merge(members, on="cluster_id").query("unique_id_x < unique_id_y")
    return Answer(seconds, row_numbers(pairs[["unique_id_x", "unique_id_y"]].to_numpy()), ranked)


def row_numbers(ids: Any) -> list[tuple[int, int]]:
    return [(b // 2, a // 2) if a % 2 else (a // 2, b // 2) for a, b in ids]
