"""The task that marks weights against labels."""

from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from itertools import product

import torch

from mpd_core.marks import Marks
from mpd_core.metrics import mark
from pipelines.batches import batches
from pipelines.models.storage import load_backbones, load_model
from pipelines.models.weights import Weights
from pipelines.progress import Tick
from pipelines.workers.choose import choose
from pipelines.workers.galleries import GALLERIES_AT_ONCE, labelled_photos, read_galleries
from pipelines.workers.jobs import Example
from pipelines.workspace.layout import Workspace

# By the name of the set, the name of the weights, and whether the titles were read.
MarksOf = dict[tuple[str, str, bool], list[Marks]]


@torch.no_grad()
def evaluate(
    device: torch.device, workspace: Workspace, compared: Mapping[str, Weights], sets: Mapping[str, Sequence[Example]]
) -> Generator[Tick, None, MarksOf]:
    """Weights with the same backbones share one reading of the photos."""
    alike = defaultdict(list)
    for name, weights in compared.items():
        alike[weights.backbones_version()].append(name)
    chunks = [(table, some) for table, examples in sets.items() for some in batches(examples, GALLERIES_AT_ONCE)]
    total = len(alike) * sum(map(len, sets.values()))
    marks: MarksOf = defaultdict(list)
    for names in alike.values():
        backbones = load_backbones(compared[names[0]], device)
        models = {name: load_model(compared[name], device) for name in names}
        for table, some in chunks:
            readings = read_galleries(backbones, workspace, [example.gallery for example in some])
            for example, reading in zip(some, readings, strict=True):
                for name, titled in product(names, (True, False)):
                    read = reading if titled else reading.untitled()
                    decision = choose(backbones, models[name], workspace, example.gallery, read)
                    marks[table, name, titled].append(mark(labelled_photos(example), decision))
            yield Tick("evaluating", len(some), total)
    return marks
