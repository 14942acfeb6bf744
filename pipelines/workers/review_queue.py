"""The task that sifts, names and orders the ranked looks."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from attr_core.candidates import SAME_MEMBERS_JACCARD, Reach, merit_of, mostly_overlaps, review_order, suggest_threshold
from attr_core.labels import Labels, novelty
from attr_core.naming import Namer, is_of_the_product, overused_words
from attr_core.ranking import nearest_crops
from attr_core.vocabulary import vocabulary
from pipelines.product_finder import Product
from pipelines.workers.candidate_tables import NEAREST_PRODUCTS, Candidate, write_tables
from pipelines.workers.catalog_text import catalog_text
from pipelines.workers.jobs import Queueing
from pipelines.workers.points import Joined
from pipelines.workers.propose import load_distances
from pipelines.workers.terms import term_scores


def write_queue(device: torch.device, job: Queueing) -> tuple[int, dict[str, int]]:
    """Returns the number of candidates, and the drops."""
    joined, settings = Joined(job.points), job.settings.propose
    products, terms = joined.products, vocabulary(settings.extra_vocabulary)
    text, scores = catalog_text(job, products), term_scores(job, joined, terms, device)
    found, namer = list(_measured(job, joined, text.labels)), Namer(terms, text.categories)
    for number, each in enumerate(found):
        seen = None
        if scores is not None:
            seen, of_crops = scores[number]
            each.clarity, each.of_the_product = float(seen.max()), is_of_the_product(terms, seen, of_crops)
        each.names = namer.names(seen, overused_words(text.words, each.reach.members))

    improved, drops, with_crowds = settings.method == "default", {}, [each for each in found if each.look.crowd]
    decided = _members_of_decided(job, products)
    filters: dict[str, Callable[[Candidate], bool]] = {
        "not_the_product": lambda each: improved and not each.of_the_product,
        "already_decided": lambda each: mostly_overlaps(each.reach.members, decided),
        "known_label": lambda each: 1 - each.novelty > settings.max_label_correlation,
        "too_few_members": lambda each: (
            len(np.unique(joined.product_styles[each.reach.members])) < settings.min_products
        ),
    }
    for reason, applies in filters.items():
        kept = [each for each in found if not applies(each)]
        drops[reason], found = len(found) - len(kept), kept
    ordered = _in_review_order(found) if improved else sorted(found, key=lambda each: -each.novelty)
    if queue := ordered[: settings.max_candidates]:
        _credit_crowds(queue, with_crowds)
        write_tables(queue, joined, job, device)
    return len(queue), drops | {"same_members": len(found) - len(ordered), "beyond_queue": len(ordered) - len(queue)}


def _measured(job: Queueing, joined: Joined, labels: Labels) -> Iterator[Candidate]:
    crops, products = (joined.crops[name].to_numpy() for name in ("crop", "product"))
    for look, to_crops in zip(job.looks, map(np.asarray, load_distances(job.distances)), strict=True):
        rows = nearest_crops(to_crops[crops], products)
        distances = to_crops[crops[rows]].astype(np.float64).round(6)
        own = to_crops[joined.points(look.extractor).crops_of(torch.tensor(look.examples))]
        threshold, contrast = suggest_threshold(own, distances[joined.one_of_each_style])
        if look.crowd:
            threshold = max(threshold, float(distances[look.crowd.products].max()))
        reach = Reach.of(distances, threshold, contrast, NEAREST_PRODUCTS)
        yield Candidate(look, reach, rows[reach.nearest], *novelty(labels, distances))


def _members_of_decided(job: Queueing, products: Sequence[Product]) -> NDArray[np.bool_]:
    """As (decided candidates and attributes, products)."""
    sets = [*job.decided.candidates.values(), *(attribute.holders for attribute in job.decided.attributes)]
    number_of, members = (
        {product: number for number, product in enumerate(products)},
        np.zeros((len(sets), len(products)), bool),
    )
    for row, some in zip(members, sets, strict=True):
        row[[number_of[product] for product in some if product in number_of]] = True
    return members


def _in_review_order(found: Sequence[Candidate]) -> list[Candidate]:
    if not found:
        return []
    merit = np.array([merit_of(each.reach.contrast, each.novelty, each.clarity) for each in found])
    merit *= [math.log2(2 + each.look.crowd.baskets) if each.look.crowd else 1 for each in found]
    members, names = np.stack([each.reach.members for each in found]), [next(iter(each.names), None) for each in found]
    return [found[index] for index in review_order(merit, members, names)]


def _credit_crowds(queue: Sequence[Candidate], with_crowds: Sequence[Candidate]) -> None:
    """A crowd's look may have lost its place to one like it, which then shows that crowd."""
    members = np.stack([each.reach.members for each in queue])
    for each in with_crowds:
        crowd = each.look.crowd
        assert crowd
        likeness = (members & each.reach.members).sum(1) / (members | each.reach.members).sum(1)
        likeness *= members[:, crowd.products].all(1)
        home = queue[likeness.argmax()]
        if likeness.max() >= SAME_MEMBERS_JACCARD and (not home.crowd or home.crowd.baskets < crowd.baskets):
            home.crowd = crowd
