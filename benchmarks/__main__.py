"""The table of speeds: `python -m benchmarks DATA SCRATCH`. docs/speed.md has the method."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks import discovery, knn, pdfs, rules, runs
from benchmarks.timing import CORES, Row
from pipelines.models.precision import working_type

PARTS: dict[str, Callable[[Path, Path, int], Iterator[Row]]] = {
    "packshots": partial(runs.whole_runs, catalog="packshots"),
    "luma": partial(runs.whole_runs, catalog="luma"),
    "knn": knn.self_joins,
    "discovery": discovery.join_and_propose,
    "pdfs": pdfs.training_steps,
    "rules": rules.pair_rules,
    "commands": runs.commands,
}


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="Holds packshots/, luma/ and venia/.")],
    scratch: Annotated[Path, typer.Argument(help="For about 5 GB of workspaces and descriptors.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Some of {', '.join(PARTS)}; repeatable.")] = None,
    repeats: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    """Time Pinstripe and its peers side by side. `discovery` and `rules` read what `packshots` left in SCRATCH."""
    if unknown := set(only or []) - set(PARTS):
        raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(PARTS)}")
    scratch.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(CORES)
    print(f"{CORES} cores, {torch.backends.cpu.get_cpu_capability()}, models in {working_type(torch.device('cpu'))}")
    print(f"Medians, with the range in brackets.\n\n{Row.HEADING}", flush=True)
    for name in only or PARTS:
        for row in PARTS[name](data.resolve(), scratch.resolve(), repeats):
            print(row, flush=True)


if __name__ == "__main__":
    typer.run(main)
