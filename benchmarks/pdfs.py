"""PDFS against the same layers with DGL's message passing, which the tests also hold it equal to."""

import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.timing import Row, in_turns
from mpd_core.design import FROM_SCRATCH
from mpd_core.model import DefaultModel
from mpd_core.networks import PADDING, GraphNetwork

BATCHES = 10
MOST_PHOTOS, BOXES_A_PHOTO = 6, (6, 24)


def _dgl() -> Any:
    os.environ["DGLBACKEND"] = "pytorch"
    import dgl

    return dgl


def complete_graphs(photos: Tensor) -> Any:
    edges = [torch.ones(size, size).nonzero().unbind(1) for size in (photos != PADDING).sum(1).tolist()]
    return _dgl().batch([_dgl().graph(each) for each in edges])


def pdfs_in_dgl(model: GraphNetwork, boxes: Tensor, titles: Tensor, graph: Any) -> Tensor:
    ops, nodes = _dgl().ops, model.graph_learner(torch.cat([boxes, titles], dim=1))
    similarity = model.similarity_head(nodes)
    weights = ops.u_dot_v(graph, similarity, similarity)
    if not model.as_published:
        weights = ops.edge_softmax(graph, weights / similarity.shape[1] ** 0.5)
    heard = ops.u_mul_e_sum(graph, nodes, weights)
    heard = heard if model.as_published else torch.cat([nodes, heard], dim=1)
    logits: Tensor = model.node_classifier(torch.cat([model.feature_updater(heard), titles], dim=1))
    return logits[:, 0]


def training_steps(data: Path, scratch: Path, repeats: int) -> Iterator[Row]:
    """DGL's graphs are built beforehand."""
    rng, model = random.Random(0), DefaultModel().network
    assert isinstance(model, GraphNetwork)
    title_width = model.node_classifier.in_features - next(model.feature_updater.parameters()).shape[0]
    box_width, prepared = next(model.graph_learner.parameters()).shape[1] - title_width, []
    for _ in range(BATCHES):
        sizes = [
            [rng.randint(*BOXES_A_PHOTO) for _ in range(rng.randint(1, MOST_PHOTOS))] for _ in range(FROM_SCRATCH.batch)
        ]
        photos = pad_sequence([torch.repeat_interleave(torch.tensor(each)) for each in sizes], True, PADDING)
        nodes = sum(map(sum, sizes))
        prepared.append(
            (torch.randn(nodes, box_width), torch.randn(nodes, title_width), photos, complete_graphs(photos))
        )

    def epoch(forward: Callable[[Tensor, Tensor, Tensor, Any], Tensor]) -> Callable[[], None]:
        def run() -> None:
            for batch in prepared:
                model.zero_grad()
                model.loss(logits := forward(*batch), torch.zeros_like(logits)).backward()

        return run

    times = in_turns(
        3 * repeats,
        epoch(lambda boxes, titles, photos, _: model(boxes, titles, photos)),
        epoch(lambda boxes, titles, _, graph: pdfs_in_dgl(model, boxes, titles, graph)),
    )
    ours, theirs = ([1000 * seconds / BATCHES for seconds in each] for each in times)
    yield Row(f"PDFS forward and backward, {FROM_SCRATCH.batch} galleries", ours, 2, "DGL", theirs, "ms")
