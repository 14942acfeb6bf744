"""Comparing candidates with what the catalog already says about its products."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

MIN_HOLDERS = 2


@dataclass(frozen=True)
class Labels:
    """`holders` is a sparse (labels, products) matrix of ones."""

    names: list[str]
    holders: sparse.csr_array

    @classmethod
    def of(cls, products: Sequence[Iterable[str]]) -> "Labels":
        """The labels that tell products apart: held by several of them, and not by all."""
        sets = [set(labels) for labels in products]
        counts = Counter(label for labels in sets for label in labels)
        names = sorted(label for label, count in counts.items() if MIN_HOLDERS <= count < len(sets))
        row_of = {name: row for row, name in enumerate(names)}
        cells = [(row_of[label], column) for column, labels in enumerate(sets) for label in labels if label in row_of]
        rows, columns = np.array(cells, dtype=np.int64).reshape(-1, 2).T
        return cls(names, sparse.csr_array((np.ones(len(cells)), (rows, columns)), shape=(len(names), len(sets))))

    def correlation(self, values: NDArray[np.floating] | NDArray[np.bool_]) -> NDArray[np.float64]:
        """The point-biserial correlation of each label with a value for each product."""
        numbers = values.astype(np.float64)
        share = self.holders.sum(1) / len(numbers)
        spread = len(numbers) * max(numbers.std(), 1e-12) * np.sqrt(share * (1 - share))
        return np.asarray(self.holders @ (numbers - numbers.mean()) / spread)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)*", re.sub(r"<[^<>]*>", " ", text).lower())


def novelty(labels: Labels, distances: NDArray[np.floating]) -> tuple[float, str | None]:
    """One minus the best correlation of nearness to the candidate with any label, and that label."""
    correlations = labels.correlation(-distances)
    if not len(correlations) or correlations.max() <= 0:
        return 1.0, None
    return max(0, 1 - float(correlations.max())), labels.names[int(correlations.argmax())]
