"""Measuring main-product weights against labels."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from pydantic import BaseModel

from mpd_core.marks import Marks
from pipelines.cluster.lazy import Cluster
from pipelines.cluster.worker import Call
from pipelines.errors import PinstripeError
from pipelines.learning.examples import Catalog, label_rows
from pipelines.progress import Display
from pipelines.runner import Location
from pipelines.settings import Config, load_settings
from pipelines.workspace.layout import Workspace
from pipelines.workspace.models import ModelStore

_MANY = 1 << 30
GALLERY_SIZES = {"all": range(_MANY), "1": range(2), "2+": range(2, _MANY), "2-3": range(2, 4), "4+": range(4, _MANY)}


class Score(BaseModel):
    """`photos` is the size of the galleries counted. The ranking's measures leave out those with no product."""

    labels: str
    weights: str
    titles: bool
    photos: str
    products: int
    product_accuracy: float
    precision_at_1: float | None
    recall_at_1: float | None
    mean_average_precision: float | None


class Evaluation(BaseModel):
    scores: list[Score]
    drops: dict[str, int]


def evaluate(
    labels: Location | Sequence[Location],
    *,
    workspace: Location = "workspace",
    merchant: str | None = None,
    weights: Location | Sequence[Location] = (),
    config: Config = None,
    address: str | None = None,
    progress: bool = False,
    verbose: bool = False,
) -> Evaluation:
    """Score the weights, or those in use, on each table of labels. Products that any has learnt are left out."""
    settings, opened = load_settings(config), Workspace.open(workspace)
    store, catalog = ModelStore(opened), Catalog(opened)
    compared = {name: store.find(name) for name in _names(weights) or [store.load().current]}
    learned = {key for each in compared.values() for key in each.describe().learned}

    sets, drops = {}, Counter[str]()
    for name in _names(labels):
        examples, dropped = catalog.examples([label_rows(Path(name), merchant, settings.parse.encoding)])
        sets[name] = [example for example in examples if example.key not in learned]
        drops += dropped + Counter(product_trained_on=len(examples) - len(sets[name]))
        if not sets[name]:
            cause = (
                "the weights were trained on all of its products" if examples else "it names no photo in the workspace"
            )
            raise PinstripeError(f"there is nothing to evaluate in {name}: {cause}")
    if not sets:
        raise PinstripeError("no table of labels was given")

    with Cluster(address, settings.ray, Display(progress), verbose) as cluster:
        call = Call("pipelines.workers.evaluate:evaluate", (opened, compared, sets))
        marks = cluster.engine.follow(call)
    scores = [
        score
        for table in sets
        for name in compared
        for titled in (True, False)
        for score in _scores(table, name, titled, marks[table, name, titled])
    ]
    return Evaluation(scores=scores, drops=drops)


def _names(given: Location | Sequence[Location]) -> list[str]:
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def _scores(labels: str, weights: str, titled: bool, marks: Sequence[Marks]) -> Iterator[Score]:
    def average(values: Iterator[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return mean(known) if known else None

    for size, photos in GALLERY_SIZES.items():
        if some := [each for each in marks if each.photos in photos]:
            yield Score(
                labels=labels,
                weights=weights,
                titles=titled,
                photos=size,
                products=len(some),
                product_accuracy=mean(float(each.right) for each in some),
                precision_at_1=average(each.precision_at_1 for each in some),
                recall_at_1=average(each.recall_at_1 for each in some),
                mean_average_precision=average(each.average_precision for each in some),
            )
