"""Runs the trained model: two passes over a page's blocks. `model.npz` holds plain arrays."""

from collections.abc import Mapping
from functools import cache
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workers.page.features import context_features, term_features
from workers.page.layout import Floats
from workers.page.measures import Measures

MODEL_FILE = Path(__file__).with_name("model.npz")
LEAVES = 16  # a tree's leaves are the bits of one uint16
_BATCH = 256  # blocks at a time, which keeps the work in the CPU's cache

Arrays = Mapping[str, np.ndarray]


def quantised(features: Floats, low: Floats, scale: Floats) -> NDArray[np.uint8]:
    return np.asarray(np.clip((features - low) * scale, 0, 255), np.uint8)


class Scorer:
    """The mean of several votes: one from boosted trees, and one from each small neural network."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        self._low, self._scale = arrays[f"{name}_low"], arrays[f"{name}_scale"]
        self._feature = arrays[f"{name}_feature"].astype(np.intp)  # test, tree
        self._threshold = arrays[f"{name}_threshold"][..., None]
        self._rules_out = arrays[f"{name}_rules_out"][..., None]
        leaves = arrays[f"{name}_leaves"]  # tree, leaf
        self._leaves = leaves.ravel()
        self._first_leaf = np.arange(0, leaves.size, LEAVES)[:, None]
        self._layers = [arrays[key] for key in sorted(arrays) if key.startswith(f"{name}_layer")]

    def chance(self, features: Floats) -> Floats:
        chances = []
        for start in range(0, features.shape[1], _BATCH):
            levels = quantised(features[:, start : start + _BATCH], self._low, self._scale)
            odds = np.vstack([self._trees(levels), self._networks(levels)])
            chances.append(0.5 + np.tanh(odds / 2).mean(axis=0) / 2)
        return np.concatenate(chances)

    def _trees(self, levels: NDArray[np.uint8]) -> Floats:
        """QuickScorer (Lucchese et al., 2015), which suits NumPy because it never branches.

        Each test that goes right rules out the leaves to its left. The first leaf to remain wins.
        """
        goes_right = levels[self._feature] > self._threshold
        ruled_out = np.bitwise_or.reduce(goes_right * self._rules_out)
        leaf = np.bitwise_count(ruled_out & ~(ruled_out + 1))
        odds: Floats = self._leaves.take(self._first_leaf + leaf).sum(axis=0)
        return odds

    def _networks(self, levels: NDArray[np.uint8]) -> Floats:
        signal: Floats = levels.T.astype(np.float32)
        for layer in self._layers:  # network, input, output
            signal = np.maximum(signal, 0) @ layer[:, :-1] + layer[:, -1:]
        return signal[..., 0]


class Vocabulary:
    def __init__(self, arrays: Arrays, name: str) -> None:
        terms = arrays[f"{name}_terms"].tobytes().decode().split("\n")
        self._numbers = {term: number for number, term in enumerate(terms, 1)}
        self._values = np.pad(arrays[f"{name}_values"].astype(float), ((0, 0), (1, 0)))

    def values(self, terms: list[str]) -> Floats:
        """A row for each pass: how a term leans, then how it corrects the first pass."""
        return self._values[:, np.fromiter(map(self._numbers.get, terms, repeat(0)), np.intp)]


class Model:
    def __init__(self, arrays: Arrays) -> None:
        self._names, self._words = Vocabulary(arrays, "names"), Vocabulary(arrays, "words")
        self._first, self._second = Scorer(arrays, "first"), Scorer(arrays, "second")

    def chance(self, page: Measures) -> Floats:
        """For each block, the chance that it is main content."""
        names, words = self._names.values(page.names.terms), self._words.values(page.words.terms)
        first = first_features(page, names[0], words[0])
        second = second_features(page, first, self._first.chance(first), names[1], words[1])
        return self._second.chance(second)


def first_features(page: Measures, names: Floats, words: Floats) -> Floats:
    return np.concatenate([page.features, term_features(page, names, words)])


def second_features(
    page: Measures, first: Floats, chance: Floats, names: Floats, words: Floats
) -> Floats:
    return np.concatenate(
        [first, context_features(page, chance), term_features(page, names, words)]
    )


@cache
def shipped() -> Model:
    with np.load(MODEL_FILE, allow_pickle=False) as arrays:
        return Model(arrays)
