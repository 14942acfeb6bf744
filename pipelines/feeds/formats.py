"""Which shop system a feed is from, and so which column holds what."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

Field = Literal[
    "variant_id",
    "product_id",
    "parent",
    "sku",
    "kind",
    "children",
    "secondary",
    "title",
    "description",
    "categories",
    "tags",
    "price",
    "currency",
    "photo",
    "spare_photo",
    "photos",
    "variant_photo",
    "videos",
]
ID_FIELDS: tuple[Field, ...] = ("variant_id", "product_id", "sku")
PHOTO_FIELDS: tuple[Field, ...] = ("photo", "spare_photo", "photos", "variant_photo")


@lru_cache(maxsize=10_000)
def heading_key(heading: str) -> str:
    """`Image Link`, `g:image_link` and `imageLink` are one heading, and so are `a[0].b`, `a[].b` and `a.b`."""
    plain = unicodedata.normalize("NFKD", heading.casefold().replace("ı", "i").strip("\ufeff \t")).removeprefix("g:")
    return re.sub(r"\[\d*\]|[^\w.#]|_", "", plain).strip(".")


@dataclass(frozen=True)
class Format:
    """With `repeats`, several rows may have one id. With `shared_photos`, only a `variant_photo` is its row's own."""

    name: str
    needs: Sequence[str]
    columns: Mapping[Field, Sequence[str]]
    repeats: bool = False
    shared_photos: bool = False
    nested_variants: bool = False
    list_separator: str | None = None
    level_separator: str = ">"
    photo_base: str | None = None
    no_photo: str = ""

    def places(self, field: Field, headings: Sequence[str]) -> list[int]:
        """Where the field's columns are among the headings, in the format's order."""
        keys = [{key, re.sub(r"\d+$", "#", key)} for key in map(heading_key, headings)]
        wanted = map(heading_key, self.columns.get(field, ()))
        return list(dict.fromkeys(place for name in wanted for place, own in enumerate(keys) if name in own))

    def uses(self, heading: str) -> bool:
        return any(self.places(field, [heading]) for field in self.columns)

    def fits(self, headings: Sequence[str]) -> bool:
        has_id, has_photo = (any(self.places(field, headings) for field in each) for each in (ID_FIELDS, PHOTO_FIELDS))
        return has_id and (has_photo or self.nested_variants)

    def is_signed_by(self, keys: Collection[str]) -> bool:
        return all(any(heading_key(name) in keys for name in need.split("|")) for need in self.needs)


@cache
def known_formats() -> dict[str, Format]:
    described = tomllib.loads((files(__package__) / "formats.toml").read_text(encoding="utf-8"))
    return {name: Format(name, **each) for name, each in described.items()}


def choose_format(headings: Sequence[str], name: str | None, mapping: Mapping[Field, Sequence[str]]) -> Format | None:
    """The first that the headings fit, with the user's `mapping` in place of its own columns."""
    keys, own = set(map(heading_key, headings)), {heading_key(each) for names in mapping.values() for each in names}
    for each in known_formats().values():
        if each.name == name if name in known_formats() else each.is_signed_by(keys):
            # A column that the user has mapped means only what they say.
            columns = {field: [x for x in names if heading_key(x) not in own] for field, names in each.columns.items()}
            if (mapped := replace(each, columns={**columns, **mapping})).fits(headings):
                return mapped
    return None
