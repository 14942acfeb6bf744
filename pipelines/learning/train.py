"""Training main-product weights on a user's labels, and putting them in use if they are better."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from mpd_core.design import Design, Language, Network, Preset, recipe_for
from pipelines.cluster.lazy import Cluster
from pipelines.cluster.worker import Call
from pipelines.errors import PinstripeError
from pipelines.learning.box_table import BoxRow
from pipelines.learning.examples import Catalog, correction_rows, label_rows
from pipelines.models.hub import model_folder, pretrained_of
from pipelines.progress import Display
from pipelines.runner import Location
from pipelines.settings import Config, load_settings
from pipelines.workers.jobs import Example, Training
from pipelines.workspace.files import fingerprint
from pipelines.workspace.layout import Workspace
from pipelines.workspace.models import KeptWeights, ModelStore

HELD_OUT_SHARE = 0.2
FEWEST_HELD_OUT = 5


class TrainingReport(BaseModel):
    """`products` counts those trained on, those that chose the epoch, and those held out to compare the weights."""

    weights: KeptWeights
    in_use: bool
    products: dict[str, int]
    drops: dict[str, int]


class Retraining(BaseModel):
    report: TrainingReport | None = None
    skipped: str | None = None


class TooFewLabelsError(PinstripeError):
    """Too few products would be held out to tell better weights from worse."""


def train(
    labels: Location | Sequence[Location] = (),
    *,
    workspace: Location = "workspace",
    merchant: str | None = None,
    preset: Preset = "default",
    network: Network = "pdfs",
    bert: Language | None = None,
    fine_tune: bool = False,
    epochs: int | None = None,
    config: Config = None,
    address: str | None = None,
    progress: bool = False,
    verbose: bool = False,
) -> TrainingReport:
    """Train on tables of labels and on the database's corrections."""
    design, settings = _design(preset, network, bert, fine_tune), load_settings(config)
    opened = Workspace.open(workspace, settings.database)
    if epochs is not None and epochs < 1:
        raise PinstripeError("epochs must be 1 or more")
    paths = [labels] if isinstance(labels, str | os.PathLike) else labels
    tables = [label_rows(Path(path), merchant, settings.parse.encoding) for path in paths]
    corrections = list(correction_rows(opened))
    examples, drops = Catalog(opened).examples([*tables, corrections])

    store = ModelStore(opened)
    rival_name = store.load().current
    rival = store.find(rival_name)
    parts = _split(examples, recipe_for(design).validation_share, set(rival.describe().learned))
    if len(parts["held out"]) < FEWEST_HELD_OUT or not parts["trained"]:
        unknown = f", and {drops['label_of_unknown_photo']:,} labels name no photo in the workspace" if drops else ""
        raise TooFewLabelsError(
            f"too few labels: {len(examples):,} products are labelled{unknown}. Of them, "
            f"{len(parts['held out'])} fall in the fifth held out to compare weights, which needs {FEWEST_HELD_OUT}"
        )
    for name in pretrained_of(design):
        model_folder(name)

    with Cluster(address, settings.ray, Display(progress), verbose) as cluster, store.staging() as file:
        job = Training(opened, design, epochs, rival, parts["trained"], parts["validation"], parts["held out"], file)
        accuracy, rival_accuracy = cluster.engine.follow(Call("pipelines.workers.train:train", (job,)))
        kept = KeptWeights(
            name=store.keep(file),
            design=str(design),
            added=datetime.now(UTC),
            accuracy=accuracy,
            rival=rival_name,
            rival_accuracy=rival_accuracy,
        )
    with store.changing() as models:
        models.add(kept)
        models.corrections = _version_of(corrections)
        # Weights that came into use meanwhile were not compared, and stay.
        if accuracy > rival_accuracy and models.current == rival_name:
            models.current = kept.name
    counts = {name: len(part) for name, part in parts.items()}
    return TrainingReport(weights=kept, in_use=models.current == kept.name, products=counts, drops=drops)


def retrain(
    *,
    workspace: Location = "workspace",
    config: Config = None,
    address: str | None = None,
    progress: bool = False,
    verbose: bool = False,
) -> Retraining:
    """Train the design in use on the corrections, if there are enough and they have changed since the last time."""
    opened = Workspace.open(workspace, load_settings(config).database)
    store, corrections = ModelStore(opened), list(correction_rows(opened))
    if not corrections or _version_of(corrections) == store.load().corrections:
        return Retraining(skipped="there are no new corrections")
    design = store.current().describe().design
    try:
        report = train(
            workspace=workspace,
            preset=design.preset,
            network=design.network,
            bert=design.bert if design.preset == "paper" else None,
            fine_tune=design.fine_tuned,
            config=config,
            address=address,
            progress=progress,
            verbose=verbose,
        )
    except TooFewLabelsError as error:
        return Retraining(skipped=str(error))
    return Retraining(report=report)


def _version_of(corrections: Sequence[BoxRow]) -> str:
    return fingerprint([(row.photo, row.box) for row in corrections])


def _design(preset: str, network: str, bert: str | None, fine_tune: bool) -> Design:
    if preset != "paper" and (bert or fine_tune):
        raise PinstripeError("choosing a BERT and fine-tuning belong to the preset paper")
    chosen = {"preset": preset, "network": network, "bert": bert or Design.bert, "fine_tuned": fine_tune}
    try:
        return TypeAdapter(Design).validate_python(chosen)
    except ValidationError as error:
        raise PinstripeError("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from None


def _split(examples: Sequence[Example], validation_share: float, learned: set[str]) -> dict[str, list[Example]]:
    """A product's key decides whether it is held out, so it stays so as labels are added."""
    held_out, rest = list[Example](), list[Example]()
    for example in sorted(examples, key=lambda example: example.key):
        is_held_out = int(example.key, 16) < HELD_OUT_SHARE * 16 ** len(example.key) and example.key not in learned
        (held_out if is_held_out else rest).append(example)
    validated = max(1, round(validation_share * len(examples)))
    return {"trained": rest[validated:], "validation": rest[:validated], "held out": held_out}
