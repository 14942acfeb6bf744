"""A workspace of any size, from the ingested products of a small one. Its descriptors are blends, so no model runs."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipelines.batches import batches
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import content_digest
from pipelines.workspace.layout import Workspace, merchant_scope
from pipelines.workspace.state import Scope, merchant_states, read_tables

OWN_SHARE = 0.6


def enlarge(source: Path, target: Path, products: int) -> None:
    small, large = Workspace.open(source), Workspace.open(target, create=True)
    (state,) = merchant_states(small)
    shutil.copytree(str(small.photos), str(large.photos))
    scope = Scope(large, merchant_scope(str(state.merchant)))
    folder, originals = scope.new_folder("copies"), dict(state.complete)
    ids = read_tables([small.root / originals["products"].path])["product_id"]
    for name, artifact in originals.items():
        table, copies = read_tables([small.root / artifact.path]), []
        for number, start in enumerate(range(0, products, len(ids))):
            copy = table.filter(pc.field("product_id").isin(ids[: products - start]))
            for column in {"product_id", "key"} & set(copy.column_names):
                renamed = pc.binary_join_element_wise(f"{number:03}", copy[column], "-")
                copy = copy.set_column(copy.column_names.index(column), column, renamed)
            copies.append(copy)
        pq.write_table(pa.concat_tables(copies), file := folder / f"{name}.parquet")
        state.complete[name] = scope.artifact(file, content_digest(file))
    for record in state.stages.values():
        record.outputs = {name: state.complete[name] for name in record.outputs}
    scope.save(state)
    latest = max(Path(str(small.caches)).glob("describe-*"), key=lambda each: each.stat().st_mtime)
    _blend(Cache(latest), Cache(large.cache(latest.name)), read_tables([folder / "crops.parquet"])["key"].to_pylist())


def _blend(source: Cache, target: Cache, keys: list[str]) -> None:
    originals = sorted({key.partition("-")[2] for key in keys})
    rows = dict(zip(originals, source.read(originals, ["patches_0", "descriptors_0"]).to_pylist(), strict=True))
    rng = np.random.default_rng(0)
    for some in batches(sorted(set(keys)), 16):
        own, blends = [rows[key.partition("-")[2]] for key in some], []
        for row in own:
            other = rows[originals[rng.integers(len(originals))]]
            one, two = (np.frombuffer(each["descriptors_0"], np.float16).astype(np.float32) for each in (row, other))
            blends.append((OWN_SHARE * one + (1 - OWN_SHARE) * np.resize(two, len(one))).astype(np.float16).tobytes())
        target.add(some, {"patches_0": [np.int16(row["patches_0"]) for row in own], "descriptors_0": blends})
