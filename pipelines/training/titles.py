"""Made-up titles in many languages, and the kind that an English title names."""

import random
import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files

from pipelines.titles import product_text

_WORDS = tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))
_ENGLISH_KINDS = {noun: kind for kind, nouns in _WORDS["nouns"].items() for noun in nouns["en"].split(", ")}
_ENGLISH_NOUN = re.compile(rf"\b({'|'.join(sorted(map(re.escape, _ENGLISH_KINDS), key=len, reverse=True))})\b")


def english_kind(title: str) -> str | None:
    """The kind of the head noun: the last one before any "with", "in" or "for"."""
    head = re.split(r" (?:with|in|for|—) ", title.lower())[0]
    nouns = _ENGLISH_NOUN.findall(re.sub(r"short[- ]sleeve|tie[- ]\w+", "", head))
    if len(nouns) > 1 and re.search(r"\b(set|and)\b", head):
        return "set"
    return _ENGLISH_KINDS[nouns[-1]] if nouns else None


def made_up_title(kind: str | None, fillers: Sequence[str], rng: random.Random) -> str:
    """A title, sometimes with a category, for a product of this kind; for None, one that names no kind.

    Shops name their products after anything, so `fillers` should be many words of any meaning.
    """

    def some(words: str, *counts: int) -> list[str]:
        return rng.sample(words.split(", "), rng.choice(counts))

    names = rng.sample(fillers, rng.choice((0, 0, 1, 2, 3)))
    if kind is None:
        return " ".join([rng.choice(fillers), *names, *some(_WORDS["modifiers"]["en"], 0, 0, 1)])
    nouns = _WORDS["nouns"][kind]
    language = "en" if rng.random() < 0.55 else rng.choice(list(nouns))
    noun, modifiers = some(nouns[language], 1), some(_WORDS["modifiers"][language], 0, 0, 1, 2, 3)
    words = names + (noun + modifiers if language in ("fr", "es", "it", "pt") else modifiers + noun)
    if rng.random() < 0.55:
        return " ".join(words + rng.sample(fillers, rng.choice((0, 0, 0, 1))))
    choices = nouns[language].split(", ")
    groups = rng.sample(choices, min(len(choices), rng.choice((1, 1, 2))))
    category = " & ".join(f"{each}s" if language == "en" and not each.endswith("s") else each for each in groups)
    # Some shops name the kind in the category alone, and some categories name none.
    chance = rng.random()
    title = " ".join(names + modifiers if chance < 0.2 else words)
    return product_text(title, [rng.choice(_WORDS["departments"].split(", ")) if chance > 0.85 else category])


def multipack_title(kind: str, fillers: Sequence[str], rng: random.Random) -> str:
    """Several of one thing, which shops call a set though it is no outfit."""
    title, dot, category = made_up_title(kind, fillers, rng).partition(". ")
    return rng.choice(("{} set", "{} set", "set of 3 {}", "2-piece {} set", "{} 3-pack")).format(title) + dot + category
