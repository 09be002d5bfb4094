"""Fits the vocabulary and both passes, and lays them out as the arrays that `Model` reads."""

import zlib

import lightgbm
import numpy as np
from numpy.random import Generator

from training.corpus import Example
from training.network import fit_network
from training.vocabulary import Vocabulary
from workers.page.model import LEAVES, Scorer, first_features, quantised, second_features

PASSES = {"first": {"num_trees": 60}, "second": {"num_trees": 120, "extra_trees": True}}
NETWORKS = {"first": 1, "second": 3}  # several in the last pass, to even out their chance errors
SETTINGS = {
    "objective": "cross_entropy",
    "num_leaves": LEAVES,
    "learning_rate": 0.1,
    "feature_fraction": 0.25,
    "min_data_in_leaf": 500,
    "lambda_l2": 100,
    "max_bin": 31,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
ROWS = 60_000  # blocks sampled for each pass, the weightiest most surely
WORDLESS_SHARE = 0.2  # of pages, shown as if in a language that the vocabulary lacks


def fold_of(site: str, folds: int, salt: str = "") -> int:
    return zlib.adler32(str(zlib.crc32((salt + site).encode())).encode()) % folds


def fit(examples: list[Example], seed: int = 0) -> dict[str, np.ndarray]:
    """Other seeds are for measuring how much a score owes to chance, not for choosing from."""
    random = np.random.default_rng(seed)
    names, words = Vocabulary(examples, "names"), Vocabulary(examples, "words")
    pages = [example.measures for example in examples]
    has_words = random.random(len(examples)) > WORDLESS_SHARE

    leanings = [example.labels - 0.45 for example in examples]
    by_name = names.learn(leanings, [page.size for page in pages])
    by_word = words.learn(leanings, [np.ones(len(page.size)) for page in pages])
    first = [first_features(p, by_name[i], by_word[i] * has_words[i]) for i, p in enumerate(pages)]

    chances = _held_out_chances(first, examples, random)
    errors = [example.labels - chance for example, chance in zip(examples, chances, strict=True)]
    doubts = [4 * chance * (1 - chance) + 0.1 for chance in chances]
    by_name = names.learn(errors, [50 * e.weights * doubts[i] for i, e in enumerate(examples)])
    by_word = words.learn(errors, doubts)
    second = [
        second_features(page, first[i], chances[i], by_name[i], by_word[i] * has_words[i])
        for i, page in enumerate(pages)
    ]
    scorers = _scorer("first", first, examples, random)
    scorers |= _scorer("second", second, examples, random)
    return names.arrays() | words.arrays() | scorers


def _held_out_chances(
    features: list, examples: list[Example], random: Generator
) -> list[np.ndarray]:
    """First-pass scores as rough as a new site's, for the second pass to learn from."""
    halves = [fold_of(example.site, 2, "inner") for example in examples]
    scorers = []
    for half in (0, 1):
        seen = [i for i in range(len(examples)) if halves[i] != half]
        arrays = _scorer(
            "first", [features[i] for i in seen], [examples[i] for i in seen], random, 0.5
        )
        scorers.append(Scorer(arrays, "first"))
    return [scorers[half].chance(own) for half, own in zip(halves, features, strict=True)]


def _scorer(
    name: str, features: list, examples: list[Example], random: Generator, share: float = 1.0
) -> dict:
    weights = np.concatenate([example.weights for example in examples])
    labels = np.concatenate([example.labels for example in examples])
    odds = np.minimum(1, weights**0.75 * share * ROWS / (weights**0.75).sum())
    rows = random.random(len(odds)) < odds
    table, weights = np.concatenate(features, axis=1)[:, rows], (weights / odds)[rows]
    low, high = np.quantile(table[:, ::5], [0.001, 0.999], axis=1, keepdims=True).astype(np.float32)
    scale = 255 / np.maximum(high - low, np.float32(0.001))
    levels = quantised(table, low, scale).T.astype(np.float32, order="C")
    data = lightgbm.Dataset(levels, labels[rows], weight=weights / weights.mean())
    settings = SETTINGS | PASSES[name] | {"seed": int(random.integers(2**31))}
    trees = lightgbm.train(settings, data).dump_model()["tree_info"]

    tests = np.zeros((3, LEAVES - 1, len(trees)), np.uint16)
    leaves = np.zeros((len(trees), LEAVES), np.float32)
    for index, tree in enumerate(trees):
        _lay_out(tree["tree_structure"], 0, tests[:, :, index], leaves[index])
    networks = [fit_network(levels, labels[rows], weights, random) for _ in range(NETWORKS[name])]
    layers = map(np.stack, zip(*networks, strict=True))
    return {
        **{f"{name}_layer{depth}": layer for depth, layer in enumerate(layers)},
        f"{name}_low": low,
        f"{name}_scale": scale,
        f"{name}_feature": tests[0],
        f"{name}_threshold": tests[1].astype(np.uint8),
        f"{name}_rules_out": tests[2],
        f"{name}_leaves": leaves,
    }


def _lay_out(node: dict, first: int, tests: np.ndarray, leaves: np.ndarray) -> int:
    """Number a subtree's leaves from `first`, left to right, and return the next free number."""
    if "leaf_value" in node:
        leaves[first] = node["leaf_value"]
        return first + 1
    middle = _lay_out(node["left_child"], first, tests, leaves)
    left_leaves = (1 << middle) - (1 << first)
    tests[:, node["split_index"]] = node["split_feature"], int(node["threshold"]), left_leaves
    return _lay_out(node["right_child"], middle, tests, leaves)
