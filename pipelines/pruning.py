"""Removing old runs' files, and nothing that the catalog, a release or anyone's decision refers to."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from pipelines.errors import PinstripeError
from pipelines.photos.fetcher import SECONDS_PER_DAY
from pipelines.progress import Display
from pipelines.runner import Location
from pipelines.settings import Config, load_settings
from pipelines.stages.select import galleries_of, gallery_key
from pipelines.workspace.cache import Cache, read_shard, write_shard
from pipelines.workspace.files import File, Place, files_under, open_parquet
from pipelines.workspace.layout import CATALOG, Workspace
from pipelines.workspace.runs import no_runs
from pipelines.workspace.spaces import Origin
from pipelines.workspace.state import Scope, ScopeState, merchant_states, read_tables

RUNS_ALWAYS_KEPT = 10


class Pruning(BaseModel):
    """How many files of each kind went, and the bytes that this freed."""

    files: dict[str, int]
    bytes: int


@dataclass
class _Needed:
    """`names` are photos' hashes, cache keys, and the ids of spaces and definitions: no two of those are alike."""

    names: set[str] = field(default_factory=set)
    caches: set[str] = field(default_factory=set)
    # Stages whose record, from an earlier release, does not say which cache it used.
    unsure_of: set[str] = field(default_factory=set)

    def add_from(self, file: Place) -> None:
        parquet = open_parquet(file)
        for column in {"photo_hash", "key", "space_id"} & set(parquet.schema_arrow.names):
            self.names.update(parquet.read([column])[column].unique().to_pylist())

    def keeps_cache(self, name: str) -> bool:
        stage, _, version = name.partition("-")
        return version in self.names if stage == "offer" else name in self.caches or stage in self.unsure_of


def prune(
    *,
    workspace: Location = "workspace",
    keep_days: float = 30,
    dry_run: bool = False,
    config: Config = None,
    progress: bool = False,
) -> Pruning:
    """Remove what nothing refers to and is older than `keep_days`. Runs wait meanwhile."""
    if not keep_days >= 0:
        raise PinstripeError("keep_days must be 0 or more")
    settings, display = load_settings(config), Display(progress)
    opened, counts, freed = Workspace.open(workspace, settings.database), Counter[str](), 0
    with no_runs(opened, lambda: display.say("Waiting for the runs to end")):
        before, needed = time.time() - keep_days * SECONDS_PER_DAY, _needed(opened)
        for kind, file, kept in list(_unneeded(opened, needed, before)):
            counts[kind] += 1
            freed += file.size
            if kept:
                table = open_parquet(file.path).read()
                rest = table.filter(pc.is_in(table["key"], pa.array(kept)))
                freed -= file.size * len(rest) // len(table)
                if not dry_run:
                    # The name keeps its time, which says which of a key's rows is the newest.
                    write_shard(rest, file.path.parent / f"{file.path.name.split('-')[0]}-{time.time_ns()}.parquet")
            if not dry_run:
                file.path.unlink(missing_ok=True)
    return Pruning(files=counts, bytes=freed)


def _needed(workspace: Workspace) -> _Needed:
    needed = _Needed(_named_in_decisions(workspace))
    for state in (*merchant_states(workspace), Scope(workspace, CATALOG).load()):
        for name, artifact in {(name, each.path) for name, each in state.every_artifact()}:
            if artifact.endswith(".parquet"):
                needed.add_from(workspace.root / artifact)
            elif name == "points":
                needed.add_from(workspace.root / artifact / "crops.parquet")
                folders = (each for each in (workspace.root / artifact).glob("*") if each.name.isdigit())
                needed.names.update((each / "space_id").read_bytes().decode() for each in folders)
        for stage, record in state.stages.items():
            needed.caches.update(record.caches or [])
            needed.unsure_of.update([stage] if record.caches is None else [])
        needed.names.update(_gallery_keys(workspace, state))
    for file in files_under(workspace.published):
        if file.path.name.endswith(".parquet"):
            needed.add_from(file.path)
    for space in workspace.spaces.glob("*.safetensors"):
        if space.stem in needed.names and (origin := Origin.recorded(workspace, space.stem)):
            needed.caches.add(origin.cache_name)
    return needed


def _named_in_decisions(workspace: Workspace) -> set[str]:
    """The history counts too, as any decision in it can be brought back."""
    from pipelines.database.location import DECISION_TABLES, open_database

    database, names = open_database(workspace), set()
    if not database.exists and workspace.current_release():
        raise PinstripeError(f"the database {database} is missing, so what its decisions need is unknown")
    for table in DECISION_TABLES:
        for row in database.rows(table):
            names.update(re.findall(r"\b[0-9a-f]{16,64}\b", str(row | {"content": None})))
    return names


def _gallery_keys(workspace: Workspace, state: ScopeState) -> Iterable[str]:
    if "detect" not in state.stages:
        return []
    outputs = state.stages["parse"].outputs["products"], state.stages["detect"].outputs["boxes"]
    return map(gallery_key, galleries_of(*(read_tables([workspace.root / each.path]) for each in outputs)).values())


def _unneeded(workspace: Workspace, needed: _Needed, before: float) -> Iterator[tuple[str, File, list[str]]]:
    """Each file's kind, the file, and for a cache's shard the keys that must stay."""
    runs = sorted(files_under(workspace.runs), key=lambda file: file.path.name)[:-RUNS_ALWAYS_KEPT]
    yield from (("run records", file, []) for file in runs if file.modified < before)
    photos = set()
    for kind, folder in (("photos", workspace.photos), ("spaces", workspace.spaces)):
        for file in files_under(folder):
            if file.modified < before and file.path.stem not in needed.names:
                yield kind, file, []
            else:
                photos.add(file.path.name)
    for folder in workspace.caches.glob("*"):
        old = [file for file in files_under(folder) if file.modified < before]
        if needed.keeps_cache(folder.name):
            yield from _dead_rows(Cache(folder), old, needed.names, photos)
        else:
            yield from (("cached results", file, []) for file in old)


def _dead_rows(
    cache: Cache, old: Iterable[File], names: Collection[str], photos: Collection[str]
) -> Iterator[tuple[str, File, list[str]]]:
    index, newest_in = cache.index(), defaultdict(list)
    sizes = Counter(index["shard"].to_pylist())
    for key, shard in cache.locate(index["key"].to_pylist()).items():
        newest_in[shard].append(key)
    for file in (file for file in old if not file.path.name.endswith(".index")):
        live = [key for key in newest_in[file.path] if key in names]
        if cache.folder.name.startswith("fetch-") and newest_in[file.path]:
            rows = read_shard(file.path, newest_in[file.path], ["photo_hash"]).to_pylist()
            live = [row["key"] for row in rows if row["photo_hash"] in photos]
        if not live or len(live) < sizes[file.path.name]:
            yield "cached results", file, live
