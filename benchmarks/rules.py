"""The rules against mlxtend's, on a real catalog's candidates. Both give every rule between two products."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from mlxtend.frequent_patterns import apriori, association_rules, fpgrowth

import pinstripe
from attr_core.rules import RuleLimits, Rules, mine_rules
from benchmarks.timing import Row, in_turns

MEMBERS, MIN_COUNT = 60, 3


def pair_rules(data: Path, scratch: Path, repeats: int) -> Iterator[Row]:
    matches = pinstripe.read_table("candidate_matches", workspace=scratch / "packshots").to_pandas()
    nearest = matches.sort_values("distance", kind="stable").groupby("candidate_id").head(MEMBERS)
    table = pd.crosstab(nearest["candidate_id"], nearest["product_id"]).astype(bool)
    table.columns = range(table.shape[1])
    baskets = torch.tensor(table.to_numpy().T.copy())

    def ours() -> Rules:
        return next(mine_rules(baskets, RuleLimits(MIN_COUNT, 0, len(baskets), max_antecedent=1, extensions=1)))

    def theirs(miner: Any = apriori) -> Any:
        itemsets = miner(table, min_support=(MIN_COUNT - 0.5) / len(table), max_len=2)
        return association_rules(
            itemsets, len(table), min_threshold=0, return_metrics=["support", "confidence", "lift"]
        )

    expected = {(*rule.antecedents, *rule.consequents, round(rule.lift, 6)) for rule in theirs().itertuples()}
    found = ours()
    lifts = [round(lift, 6) for lift in found.lift.tolist()]
    if set(zip(found.antecedent[:, 0].tolist(), found.consequent.tolist(), lifts, strict=True)) != expected:
        sys.exit("the rules are not mlxtend's")
    own, *peers = in_turns(repeats, ours, theirs, lambda: theirs(fpgrowth))
    times, name = min(zip(peers, ("apriori", "FP-growth"), strict=True), key=lambda peer: sum(peer[0]))
    what = f"Rules: {len(expected):,} from {len(table)} baskets of {MEMBERS}"
    yield Row(what, [1000 * each for each in own], 20, f"mlxtend's {name}", [1000 * each for each in times], "ms")
