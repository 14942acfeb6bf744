"""Names for a candidate, from what an image-text model sees in its examples and from its products' text."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from attr_core.labels import MIN_HOLDERS, Labels, words_of
from attr_core.vocabulary import ACCESSORIES, GARMENTS, NOT_A_PRODUCT, Term

NAMES = 5
MIN_WORD_CORRELATION = 0.2
# In standard errors. Among thousands of words, some go with any set of products by chance.
MIN_WORD_SIGNIFICANCE = 5
# What a word that marks exactly the members is worth, in a term's standard deviations.
WORD_WEIGHT = 5.0
STEM = 5


def standing_out(
    similarities: NDArray[np.float64], means: NDArray[np.float64], spreads: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Scores from (..., terms) similarities, in the usual spread of a term over the catalog's patches.

    Half of a term's mean is taken off: with none, vague terms win everywhere, and with all, far-fetched ones do.
    """
    scores = similarities - means / 2
    scores -= scores.mean(-1, keepdims=True)
    return np.round(scores / max(float(spreads.mean()), 1e-6), 6)


def is_of_the_product(terms: Sequence[Term], of_patches: NDArray[np.float64], of_crops: NDArray[np.float64]) -> bool:
    """Not if the patches show a body or a backdrop, nor if they show an accessory and their crops a garment."""
    seen = terms[int(of_patches.argmax())]
    if seen.group in ACCESSORIES:
        kinds = [number for number, term in enumerate(terms) if term.group in (GARMENTS, *ACCESSORIES)]
        return terms[kinds[of_crops[kinds].argmax()]].group != GARMENTS
    return seen.group != NOT_A_PRODUCT


def overused_words(words: Labels, members: NDArray[np.bool_]) -> dict[str, float]:
    """The words that go with being a member, with their correlation."""
    correlations = np.where(words.holders @ members.astype(np.float64) >= MIN_HOLDERS, words.correlation(members), 0)
    least = max(MIN_WORD_CORRELATION, MIN_WORD_SIGNIFICANCE / np.sqrt(len(members)))
    return {words.names[word]: float(correlations[word]) for word in np.flatnonzero(correlations >= least)}


def _stems(name: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:STEM] for word in words_of(name))


class Namer:
    """`taken` are the catalog's words for its kinds of product, which its text over-uses in any look."""

    def __init__(self, terms: Sequence[Term], taken: Collection[str]) -> None:
        self._terms = [
            (number, term.name, _stems(term.name)) for number, term in enumerate(terms) if term.group != NOT_A_PRODUCT
        ]
        self._taken = frozenset().union(*map(_stems, taken))

    def names(self, seen: NDArray[np.floating] | None, words: Mapping[str, float]) -> list[str]:
        """Best first. `seen` has the image-text model's score for each term, and a term gains from its words."""
        support: dict[str, float] = {}
        for word, correlation in words.items():
            support |= {stem: max(correlation, support.get(stem, 0)) for stem in _stems(word) - self._taken}
        scored = [(WORD_WEIGHT * words[word], word, _stems(word)) for word in words if _stems(word) - self._taken]
        if seen is not None:
            for number, name, stems in self._terms:
                backing = sum(support.get(stem, 0) for stem in stems) / max(len(stems), 1)
                scored.append((float(seen[number]) + WORD_WEIGHT * backing, name, stems))
        chosen: dict[str, frozenset[str]] = {}
        for _, name, stems in sorted(scored, key=lambda each: (-each[0], each[1])):
            if not any(stems <= other for other in chosen.values()):
                chosen[name] = stems
            if len(chosen) == NAMES:
                break
        return list(chosen)
