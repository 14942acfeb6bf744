"""What the image-text model sees in each look's examples."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from attr_core.grids import patch_boxes
from attr_core.naming import standing_out
from attr_core.vocabulary import Term
from pipelines.models.hub import model_type
from pipelines.models.terms import embed_prompts
from pipelines.settings import Extractor
from pipelines.workers.descriptors import stored_descriptors, stored_patches
from pipelines.workers.jobs import Queueing
from pipelines.workers.points import Joined


def _reads_text(extractor: Extractor) -> bool:
    as_trained = extractor.layer is None and not extractor.crop_patches
    return as_trained and (model_type(extractor.backbone) or "").startswith("siglip")


def term_scores(
    job: Queueing, joined: Joined, terms: Sequence[Term], device: torch.device
) -> NDArray[np.float64] | None:
    """As (looks, 2, terms): of the example patches, and of their whole crops. None if no extractor reads text."""
    extractors = job.settings.describe.extractors
    number = next((number for number, each in enumerate(extractors) if _reads_text(each)), None)
    if number is None:
        return None
    prompts = embed_prompts(extractors[number].backbone, [term.prompt for term in terms], device)
    boxes = [torch.tensor(patch_boxes(each.grids)) for each in extractors]
    wanted = defaultdict(list)
    for row, look in enumerate(job.looks):
        points, examples = joined.points(look.extractor), torch.tensor(look.examples)
        for crop, patch in zip(points.crops_of(examples), points.load("patches")[examples].tolist(), strict=True):
            wanted[joined.keys[crop]].append((row, boxes[look.extractor][patch]))

    kept = stored_patches(job.descriptors, number, wanted)
    # In doubles, so that the order in which the cache gives the crops does not show.
    totals, moments = torch.zeros(len(job.looks), 2, len(terms), dtype=torch.float64), []
    for key, descriptors in stored_descriptors(job.descriptors, number, wanted):
        scores = (normalize(descriptors.float()) @ prompts.T).double()
        moments.append(torch.stack([scores.mean(0), scores.square().mean(0)]))
        rows, places = zip(*wanted[key], strict=True)
        nearest = torch.cdist(torch.stack(places), boxes[number][kept[key].long()]).argmin(1)
        totals.index_add_(0, torch.tensor(rows), torch.stack([scores[nearest], scores[0].expand(len(rows), -1)], dim=1))
    mean, square = torch.stack(moments).mean(0).numpy()
    of_looks = totals.numpy() / [[[len(look.examples)]] for look in job.looks]
    return standing_out(of_looks, mean, np.sqrt(np.maximum(square - mean**2, 0)))
