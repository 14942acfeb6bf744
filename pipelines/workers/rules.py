"""The task that mines the rules."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from attr_core.rules import RuleLimits, mine_rules
from pipelines.settings import RulesSettings
from pipelines.tables import TABLES
from pipelines.workspace.files import Place, parquet_writer

RULES_AT_ONCE = 100_000


def write_rules(device: torch.device, members: pa.Table, settings: RulesSettings, output: Place) -> int:
    keys = ["merchant", "product_id"]
    products = (
        members.group_by(keys).aggregate([("candidate_id", "list")]).sort_by([(key, "ascending") for key in keys])
    )
    candidates = members["candidate_id"].unique()
    held = products["candidate_id_list"].combine_chunks()
    baskets = np.zeros((len(products), len(candidates)), dtype=bool)
    baskets[held.value_parent_indices().to_numpy(), pc.index_in(held.flatten(), candidates).to_numpy()] = True

    limits = RuleLimits(per_antecedent=settings.per_product, **settings.model_dump(exclude={"per_product"}))
    items, written = products.select(keys).to_struct_array().combine_chunks(), 0
    with parquet_writer(output, TABLES["rules"]) as writer:
        for mined in mine_rules(torch.from_numpy(baskets).to(device), limits):
            for start in range(0, len(mined.count), RULES_AT_ONCE):
                columns = {
                    name: each[start : start + RULES_AT_ONCE].cpu().numpy() for name, each in vars(mined).items()
                }
                shared = baskets[columns["antecedent"]].all(1) & baskets[columns["consequent"]]
                ends = np.concatenate([[0], columns["count"].cumsum()])
                columns["candidate_ids"] = pa.ListArray.from_arrays(ends, candidates.take(shared.nonzero()[1]))
                for side in ("antecedent", "consequent"):
                    ends = np.arange(len(shared) + 1) * (columns[side].size // len(shared))
                    columns[side] = pa.ListArray.from_arrays(ends, items.take(columns[side].ravel()))
                writer.write_table(pa.table(columns, TABLES["rules"]))
            written += len(mined.count)
    return written
