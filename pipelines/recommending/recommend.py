"""Products to show beside some others, with the reasons."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from pipelines.errors import PinstripeError
from pipelines.product_finder import FINDER_COLUMNS, Product, ProductFinder, key_of, products_of
from pipelines.recommending.similar import SimilarProducts
from pipelines.workspace.files import Place, open_parquet
from pipelines.workspace.layout import CATALOG, Workspace
from pipelines.workspace.state import Scope

NAMES_IN_REASON = 3


class Recommendation(BaseModel):
    """`score` is the sum of the rules' confidences, or for a `similar` product a cosine similarity."""

    merchant: str
    product_id: str
    title: str
    source: Literal["rules", "similar"]
    score: float
    reason: str
    candidate_ids: list[str]


def recommend(
    products: str | Sequence[str],
    *,
    workspace: str | os.PathLike[str] = "workspace",
    merchant: str | None = None,
    count: int = 10,
) -> list[Recommendation]:
    """The best `count` for these product or variant ids: from the rules first, and then from the index."""
    ids = [products] if isinstance(products, str) else list(products)
    if not ids or not all(isinstance(each, str) for each in ids):
        raise PinstripeError("give one product id or more, as text")
    if count < 1:
        raise PinstripeError("count must be 1 or more")
    return recommender_of(Workspace.open(workspace)).recommend(ids, merchant, count)


def recommender_of(workspace: Workspace) -> "Recommender":
    index = Scope(workspace, CATALOG).load().artifacts().get("similar")
    return _loaded(workspace.published_release(), workspace.root / index.path if index else None)


class Recommender:
    def __init__(self, release: Place, index: Place | None) -> None:
        def read(name: str, columns: list[str] | None = None) -> pa.Table:
            return open_parquet(release / f"{name}.parquet").read(columns).combine_chunks()

        products = read("products", [*FINDER_COLUMNS, "title"])
        self._finder = ProductFinder.of(products)
        self._titles = dict(zip(products_of(products), products["title"].to_pylist(), strict=True))
        candidates = read("candidates", ["candidate_id", "suggested_name"]).to_pylist()
        # A release from before there was a review app has no attributes.
        accepted = read("attributes").to_pylist() if (release / "attributes.parquet").exists() else []
        self._names = {row["attribute_id"]: row["name"] for row in accepted}
        self._names |= {row["candidate_id"]: row["suggested_name"] for row in candidates}
        self._index = index

        # Rules are looked up by the id of their antecedent's first product.
        self._rules = read("rules", ["antecedent", "consequent", "confidence", "lift", "candidate_ids"])
        firsts = pc.struct_field(pc.list_element(self._rules["antecedent"], 0), "product_id")
        numbered = pa.table({"first": firsts, "row": np.arange(len(firsts))})
        groups = numbered.group_by("first", use_threads=False).aggregate([("row", "list")])
        self._rows = groups["row_list"]
        self._group_of = {first: group for group, first in enumerate(groups["first"].to_pylist())}

    @cached_property
    def _similar(self) -> SimilarProducts | None:
        return SimilarProducts.load(self._index) if self._index else None

    def recommend(self, ids: Sequence[str], merchant: str | None, count: int) -> list[Recommendation]:
        given = sorted({self._find(each, merchant) for each in ids})
        chosen = self.by_rules(given, count)
        if len(chosen) < count:
            taken = {(each.merchant, each.product_id) for each in chosen}
            chosen += [each for each in self.similar(given, count) if (each.merchant, each.product_id) not in taken]
        return chosen[:count]

    def by_rules(self, given: Sequence[Product], count: int) -> list[Recommendation]:
        best = sorted(self._from_rules(given).items(), key=lambda pair: _order(*pair))[:count]
        return [self._explained(product, rules) for product, rules in best]

    def similar(self, given: Sequence[Product], count: int) -> list[Recommendation]:
        nearest = self._similar.nearest(given, count + len(given)) if self._similar else []
        others = [(product, score) for product, score in nearest if product not in given and product in self._titles]
        return [self._named(product, "similar", score, "looks similar", []) for product, score in others[:count]]

    def _find(self, given: str, merchant: str | None) -> Product:
        if product := self._finder.find(given, merchant):
            return product
        raise PinstripeError(f"{f'the merchant {merchant} has' if merchant else 'there is'} no product {given!r}")

    def _from_rules(self, given: Collection[Product]) -> dict[Product, list[dict[str, Any]]]:
        """The rules that apply, by consequent."""
        groups = sorted({self._group_of[name] for _, name in given if name in self._group_of})
        rules = defaultdict(list)
        for rule in self._rules.take(pc.list_flatten(self._rows.take(pa.array(groups, pa.int64())))).to_pylist():
            *antecedent, consequent = map(key_of, rule["antecedent"] + rule["consequent"])
            if consequent not in given and all(product in given for product in antecedent):
                rules[consequent].append(rule)
        return rules

    def _explained(self, product: Product, rules: Sequence[dict[str, Any]]) -> Recommendation:
        shared = {candidate for rule in rules for candidate in rule["candidate_ids"]}
        in_order = [candidate for candidate in self._names if candidate in shared]
        names = list(dict.fromkeys(map(self._names.__getitem__, in_order)))[:NAMES_IN_REASON]
        confidence = sum(rule["confidence"] for rule in rules)
        return self._named(product, "rules", confidence, f"shares: {', '.join(names)}", in_order)

    def _named(
        self, product: Product, source: Literal["rules", "similar"], score: float, reason: str, shared: list[str]
    ) -> Recommendation:
        return Recommendation(
            merchant=product[0],
            product_id=product[1],
            title=self._titles[product],
            source=source,
            score=round(score, 6),
            reason=reason,
            candidate_ids=shared,
        )


def _order(product: Product, rules: Sequence[dict[str, Any]]) -> tuple[float, float, Product]:
    return -sum(rule["confidence"] for rule in rules), -max(rule["lift"] for rule in rules), product


# A program that serves recommendations reads each release once.
_loaded = lru_cache(maxsize=4)(Recommender)
