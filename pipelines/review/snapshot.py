"""The published catalog, held in memory. Decisions are never held: each request reads them from the database."""

import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

import pyarrow.compute as pc

from attr_core.categories import levels_of
from pipelines.database.connection import Database, Row
from pipelines.database.decisions import restore_space
from pipelines.errors import PinstripeError
from pipelines.product_finder import Product, key_of, products_of
from pipelines.recommending.recommend import recommender_of
from pipelines.review.patch_index import PatchIndex
from pipelines.stages.describe import CROPS
from pipelines.tables import CORNERS
from pipelines.workers.points import Joined
from pipelines.workspace.files import Place, fingerprint, open_parquet
from pipelines.workspace.layout import CATALOG, Workspace
from pipelines.workspace.state import Scope, merchant_states, read_tables

SPACES_IN_MEMORY = 3


class Snapshot:
    def __init__(self, workspace: Workspace, database: Database, release: Place) -> None:
        self.workspace, self.release, self._database = workspace, release, database
        self.products = {key_of(row): row for row in self._read("products")}
        self.levels = {product: levels_of(row["categories"]) for product, row in self.products.items()}
        self.categories = Counter(level for levels in self.levels.values() for level in levels)
        self.search_texts = {
            product: " ".join([product[1], row["title"], *row["categories"]]).casefold()
            for product, row in self.products.items()
        }
        self.merchants = sorted({merchant for merchant, _ in self.products})

        files = [workspace.root / each.complete["crops"].path for each in merchant_states(workspace) if each.complete]
        crops = (row for row in read_tables(files, CROPS.names).to_pylist() if key_of(row) in self.products)
        self.crops = [row | {"crop": [row[corner] for corner in CORNERS]} for row in crops]
        self.crops_of: dict[Product, list[Row]] = defaultdict(list)
        for row in self.crops:
            self.crops_of[key_of(row)].append(row)
        # All that a ranking depends on, besides the attribute.
        self.catalog_id = fingerprint(
            [(*key_of(row), row["key"], sorted(self.levels[key_of(row)])) for row in self.crops]
        )

        self.candidates: dict[str, Row] = {
            row["candidate_id"]: row | {"patches": [], "products": []} for row in self._read("candidates")
        }
        for row in self._read("candidate_patches"):
            boxes = {
                name: [row[prefix + each] for each in CORNERS] for name, prefix in (("box", ""), ("crop", "crop_"))
            }
            photo = {name: row[name] for name in ("merchant", "product_id", "photo_hash")}
            self.candidates[row["candidate_id"]]["patches"].append(photo | boxes)
        members = open_parquet(release / "candidate_matches.parquet").read().filter(pc.field("is_member"))
        for candidate_id, product in zip(members["candidate_id"].to_pylist(), products_of(members), strict=True):
            self.candidates[candidate_id]["products"].append(product)

        catalog = Scope(workspace, CATALOG).load()
        points = (catalog.complete or catalog.artifacts()).get("points")
        joined = Joined(workspace.root / points.path).points(0) if points else None
        self._space_id = joined.space_id if joined and joined.folder.exists() else None
        self._indexes, self._building = lru_cache(SPACES_IN_MEMORY)(self._build_index), threading.Lock()

    def _read(self, name: str) -> list[Row]:
        rows: list[Row] = open_parquet(self.release / f"{name}.parquet").read().to_pylist()
        return rows

    @property
    def current_space(self) -> str:
        if self._space_id is None:
            raise PinstripeError("There are too few products to compare. Add more and run again.")
        return self._space_id

    def index(self, space_id: str) -> PatchIndex:
        with self._building:
            return self._indexes(space_id)

    def _build_index(self, space_id: str) -> PatchIndex:
        restore_space(self._database, self.workspace, space_id)
        return PatchIndex(self.workspace, space_id, self.crops)

    def warm(self) -> None:
        """Do now what would slow the first page that needs it."""
        recommender_of(self.workspace).similar([], 1)
        for space_id in sorted({row["space_id"] for row in self.candidates.values()})[:SPACES_IN_MEMORY]:
            self.index(space_id)

    def card(self, product: Product, photo_hash: str | None = None) -> Row:
        """What a thumbnail needs: that photo if the product has it, and otherwise its first."""
        crops = self.crops_of.get(product, [])
        shown = next((row for row in crops if row["photo_hash"] == photo_hash), crops[0] if crops else {})
        title = self.products[product]["title"] if product in self.products else ""
        photo = {name: shown.get(name) for name in ("photo_hash", "crop")}
        return {"merchant": product[0], "product_id": product[1], "title": title or product[1], **photo}


@dataclass
class Review:
    """What all requests share."""

    workspace: Workspace
    database: Database
    _snapshot: Snapshot | None = None
    _loading: threading.Lock = field(default_factory=threading.Lock)

    @property
    def snapshot(self) -> Snapshot:
        with self._loading:
            release = self.workspace.published_release()
            if not self._snapshot or self._snapshot.release != release:
                self._snapshot = Snapshot(self.workspace, self.database, release)
            return self._snapshot
