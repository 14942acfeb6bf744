"""Discovery may be older than the catalog. What it says of products that have since gone is left out."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.workspace.files import Place, open_parquet
from pipelines.workspace.state import read_tables

_ROWS_AT_ONCE = 1 << 20
_KEY = ["merchant", "product_id"]


def current_rows(name: str, files_of: Callable[[str], Sequence[Place]]) -> Iterator[pa.Table]:
    """A table in parts, from the files that `files_of` gives for any table's name."""
    parts = (
        pa.Table.from_batches([batch])
        for file in files_of(name)
        for batch in open_parquet(file).iter_batches(_ROWS_AT_ONCE)
    )
    if name not in ("candidates", "candidate_matches", "attribute_matches", "rules") or not files_of(name):
        yield from parts
        return
    listed = _joined(read_tables(files_of("products"), _KEY))
    for part in parts:
        if name == "candidates":
            matches = read_tables(files_of("candidate_matches"), [*_KEY, "candidate_id", "is_member"])
            gone = matches.filter(pc.and_not(matches["is_member"], pc.is_in(_joined(matches), listed)))
            lost = Counter(gone["candidate_id"].to_pylist())
            members = part["members"].to_numpy() - [lost[each] for each in part["candidate_id"].to_pylist()]
            yield part.set_column(part.column_names.index("members"), "members", pa.array(members, pa.int32()))
        elif name == "rules":
            kept = np.ones(len(part), bool)
            for side in (part["antecedent"], part["consequent"]):
                absent = pc.invert(pc.is_in(_joined(pa.Table.from_struct_array(pc.list_flatten(side))), listed))
                kept[pc.list_parent_indices(side).filter(absent).to_numpy()] = False
            yield part.filter(kept)
        else:
            yield part.filter(pc.is_in(_joined(part), listed))


def _joined(products: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(products["merchant"], products["product_id"], "\0")
