"""Learns a value for each class name and word, with one vote for each site that uses it."""

from collections import defaultdict

import numpy as np

from training.corpus import Example

MIN_SITES = 4  # a term from fewer sites would be a rule about those sites
DOUBT = 6  # sites' worth of evidence that a term is neutral


class Vocabulary:
    def __init__(self, examples: list[Example], kind: str) -> None:
        """`kind` is `names` or `words`."""
        self._examples, self._kind = examples, kind
        numbers: dict[str, int] = {}
        self._ids = [
            np.array([numbers.setdefault(t, len(numbers)) for t in getattr(e.measures, kind).terms])
            for e in examples
        ]
        self._terms = np.array(list(numbers), object)
        self._pages_of = defaultdict(list)
        for index, example in enumerate(examples):
            self._pages_of[example.site].append(index)
        self._used = {
            site: np.unique(np.concatenate([self._ids[i] for i in pages]), return_inverse=True)
            for site, pages in self._pages_of.items()
        }
        self._sites = np.bincount(np.concatenate([ids for ids, _ in self._used.values()]))
        self._learnt: list[np.ndarray] = []

    def learn(self, targets: list[np.ndarray], stakes: list[np.ndarray]) -> list[np.ndarray]:
        """Average a per-block target over each term. Return the values of each page's terms as
        they would be without its own site's votes, which is how a new site will meet them."""
        votes, totals = {}, np.zeros((2, len(self._terms)))
        for site, pages in self._pages_of.items():
            ids, places = self._used[site]
            gains, masses = (
                np.bincount(places, np.concatenate([self._by_term(i, of(i)) for i in pages]))
                for of in (lambda i: targets[i] * stakes[i], lambda i: stakes[i])
            )
            votes[site] = np.array([gains, masses]) / np.maximum(masses, 1)
            totals[:, ids] += votes[site]
        self._learnt.append(totals[0] / (totals[1] + DOUBT))
        unseen = {}
        for site, pages in self._pages_of.items():
            ids, places = self._used[site]
            gains, masses = totals[:, ids] - votes[site]
            values = (gains / (masses + DOUBT) * (self._sites[ids] > MIN_SITES))[places]
            cuts = np.cumsum([len(self._ids[i]) for i in pages])
            unseen.update(zip(pages, np.split(values, cuts[:-1]), strict=True))
        return [unseen[index] for index in range(len(self._examples))]

    def arrays(self) -> dict[str, np.ndarray]:
        known = self._sites >= MIN_SITES
        return {
            f"{self._kind}_terms": np.frombuffer("\n".join(self._terms[known]).encode(), np.uint8),
            f"{self._kind}_values": np.array(self._learnt, np.float16)[:, known],
        }

    def _by_term(self, index: int, by_block: np.ndarray) -> np.ndarray:
        """For each term on a page, the sum over the blocks that it names or begins."""
        measures = self._examples[index].measures
        terms, layout = getattr(measures, self._kind), measures.layout
        held = layout.totals(by_block)[layout.region_of_box] if self._kind == "names" else by_block
        sizes = np.diff(terms.starts, append=len(terms.terms))
        return np.repeat(np.bincount(terms.group_of, held), sizes)
