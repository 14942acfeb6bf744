"""The terms that an image-text model chooses candidates' names from. Needs no torch."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

# Groups of vocabulary.toml.
GARMENTS, NOT_A_PRODUCT = "style", "not_a_product"
ACCESSORIES = ("shoe", "bag", "jewellery", "accessory")

_USERS_PROMPT = "a photo of clothing: {}"


@dataclass(frozen=True)
class Term:
    name: str
    prompt: str
    group: str = "extra"


def vocabulary(extra: Sequence[str] = ()) -> list[Term]:
    groups = tomllib.loads((files(__package__) / "vocabulary.toml").read_text(encoding="utf-8"))
    terms = [
        Term(re.sub("^(an?|pair of) ", "", term), group["prompt"].format(term), name)
        for name, group in groups.items()
        for term in re.split(r",\s+", group["terms"])
    ]
    known = {term.name for term in terms}
    return terms + [Term(name, _USERS_PROMPT.format(name)) for name in dict.fromkeys(extra) if name not in known]
