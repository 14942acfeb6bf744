"""Whole runs against the recipe, detection against OWL-ViT, and a Ray stage against a bare loop."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pinstripe
from benchmarks.recipe import CPU, Cost, Recipe
from benchmarks.timing import Row, command, seconds_of
from pipelines.batches import batches
from pipelines.cluster.planning import CPU_BATCH
from pipelines.models.weights import Weights
from pipelines.settings import DetectSettings
from pipelines.workers.detect import DetectWorker
from pipelines.workers.photos import load_photos
from pipelines.workspace.layout import Workspace
from pipelines.workspace.runs import RunReport

GOALS = {"packshots": 5, "luma": 4}
RECIPE_PHOTOS, RECIPE_TITLES, LOOP_PHOTOS = 8, 64, 200


def _bare_loop(workspace: Workspace, hashes: list[str]) -> float:
    """Seconds a photo for `detect`'s own worker, already loaded, on all cores in this process."""
    worker, some = (
        DetectWorker(CPU, workspace, DetectSettings(), Weights(), CPU_BATCH),
        hashes[:: len(hashes) // LOOP_PHOTOS],
    )
    worker(some[:CPU_BATCH])
    return seconds_of(lambda: [worker(each) for each in batches(some, 16)]) / len(some)


def whole_runs(data: Path, scratch: Path, repeats: int, catalog: str) -> Iterator[Row]:
    """Leaves the last run's workspace in `scratch`."""
    recipe, workspace = Recipe(), scratch / catalog
    ours, costs, reports, loops = list[float](), list[Cost](), list[RunReport](), list[float]()
    for _ in range(repeats):
        shutil.rmtree(workspace, ignore_errors=True)
        ours.append(seconds_of(partial(command, "run", data / catalog / "feed.csv", "--workspace", workspace)))
        reports += pinstripe.status(workspace=workspace).runs
        titles = pinstripe.read_table("products", workspace=workspace)["title"].to_pylist()
        hashes = pinstripe.read_table("images", workspace=workspace)["photo_hash"].drop_null().unique().to_pylist()
        photos = load_photos(Workspace.open(workspace), hashes[:RECIPE_PHOTOS])
        costs.append(recipe.cost(photos, titles[:RECIPE_TITLES]))
        if catalog == "packshots":
            loops.append(_bare_loop(Workspace.open(workspace), hashes))
    theirs = [cost.of(len(titles), len(hashes)) for cost in costs]
    yield Row(f"`pinstripe run`, `{catalog}`", ours, GOALS[catalog], "the recipe's models", theirs)
    detect = [1000 * report.stage("detect").seconds / len(hashes) for report in reports]
    stock = [1000 * cost.detector for cost in costs]
    yield Row(f"`detect`, a photo of `{catalog}`", detect, 4, "stock OWL-ViT", stock, "ms")
    if loops:
        yield Row("The same, as a Ray stage", detect, 0.9, "a bare loop", [1000 * each for each in loops], "ms")


def commands(data: Path, scratch: Path, repeats: int) -> Iterator[Row]:
    for name, arguments, goal in (("--help", [], 0.5), ("inspect", [data / "venia" / "feed.csv"], 1.5)):
        yield Row(
            f"`pinstripe {name}`", [seconds_of(partial(command, name, *arguments)) for _ in range(3 * repeats)], goal
        )
