"""Makes the weights that ship in the package."""

import random
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

import torch
import typer
from safetensors.torch import save_file
from torch import Tensor

from mpd_core.detection import Proposals
from mpd_core.evidence import TOKEN_GRID, GarmentMap, box_evidence
from mpd_core.kinds import KINDS
from mpd_core.model import MainProductModel
from mpd_core.titles import NO_KIND
from mpd_core.training import fit_scorer, fit_title_reader, fit_token_head, product_accuracy
from pipelines.models.hub import SHIPPED_WEIGHTS
from pipelines.models.pretrained import Backbone, Detector, TitleEncoder, mean_colours
from pipelines.photos.decode import decode
from pipelines.settings import DetectSettings
from pipelines.training.encode import encode_cached
from pipelines.training.galleries import SeenView, Titles, make_galleries
from pipelines.training.sources import Scene, read_scenes
from pipelines.training.titles import english_kind, made_up_title
from pipelines.training.views import View, views_of

CPU = torch.device("cpu")
TITLES_PER_KIND = 600
VALIDATION_SHARE = 0.1
# Below the default: it is quicker, and most of these photos are smaller still.
DETECTION_SIZE = 512


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds shop/ and training/.", exists=True)],
    cache: Annotated[Path, typer.Option(help="Keeps the pretrained models' outputs between runs.")],
    output: Path = SHIPPED_WEIGHTS,
) -> None:
    """Train the garment map, the title reader and PDFS, and print the validation accuracy."""
    cache.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    rng = random.Random(0)
    scenes = _scenes(data, cache)
    views = [view for scene in scenes for view in views_of(scene, rng)]
    held_out = {scene.path for scene in scenes if rng.random() < VALIDATION_SHARE}
    tokens = _tokens(views, cache)

    model = MainProductModel().eval()
    titles = _train_title_reader(model, scenes, cache)
    train = [(view, each) for view, each in zip(views, tokens, strict=True) if view.scene.path not in held_out]
    _fit_head(model.garment_map, train, View.kind_targets, 8)
    _fit_head(model.foreground_probe, train, View.foreground_targets, 2)
    strangers = {on_street: GarmentMap() for on_street in (True, False)}
    for on_street, stranger in strangers.items():
        _fit_head(stranger, [pair for pair in train if pair[0].scene.on_street != on_street], View.kind_targets, 4)

    seen = [
        _see(model, view, each, None if view.scene.path in held_out else strangers[view.scene.on_street])
        for view, each in zip(views, tokens, strict=True)
    ]
    by_scene = {path: list(group) for path, group in groupby(seen, lambda each: each.view.scene.path)}
    validation = make_galleries([each for path, each in by_scene.items() if path in held_out], titles, 3, rng)
    galleries = make_galleries([each for path, each in by_scene.items() if path not in held_out], titles, 6, rng)
    fit_scorer(model, galleries, validation)

    for name, titled in (("titled", True), ("untitled", False)):
        some = [gallery for gallery in validation if bool(len(gallery.title)) == titled]
        typer.echo(f"product accuracy on {len(some)} {name} validation galleries: {product_accuracy(model, some):.3f}")
    save_file(model.state_dict(), output)


def _scenes(data: Path, cache: Path) -> list[Scene]:
    detector = Detector(DetectSettings(size=DETECTION_SIZE), CPU)

    def detect(name: str, paths: Sequence[Path]) -> list[Proposals]:
        return encode_cached(
            cache / f"boxes-{name}", paths, lambda some: detector([decode(path.read_bytes()) for path in some]), 4
        )

    return read_scenes(data, detect)


def _tokens(views: Sequence[View], cache: Path) -> list[Tensor]:
    backbone = Backbone(CPU)
    return encode_cached(
        cache / "tokens", views, lambda some: list(backbone([view.photo() for view in some], *TOKEN_GRID).half()), 8
    )


def _train_title_reader(model: MainProductModel, scenes: Sequence[Scene], cache: Path) -> Titles:
    """Fit the title reader, and return the embedded titles of each kind."""
    rng, encoder = random.Random(1), TitleEncoder(CPU)
    fillers = sorted(piece[1:] for piece in encoder.tokenizer.get_vocab() if re.fullmatch("▁[A-Za-z]{3,}", piece))
    common = ("top", "outerwear", "one-piece", "trousers")
    kinds = [*KINDS, *common, "top", None] * TITLES_PER_KIND
    titled = [(made_up_title(kind, fillers, rng), kind) for kind in kinds]
    titled += [(scene.title, english_kind(scene.title.rpartition(". ")[0])) for scene in scenes if scene.title]
    titled.sort(key=lambda pair: len(pair[0]))
    texts = [title for title, _ in titled]
    embedded = encode_cached(cache / "titles", texts, lambda some: [each.half() for each in encoder(some)], 64)
    targets = torch.tensor([KINDS.index(kind) if kind else NO_KIND for _, kind in titled])
    fit_title_reader(model.title_reader, embedded, targets)
    return {kind: [each for each, pair in zip(embedded, titled, strict=True) if pair[1] == kind] for kind in KINDS}


def _fit_head(
    head: torch.nn.Module, views: Sequence[tuple[View, Tensor]], targets_of: Callable[[View], Tensor], epochs: int
) -> None:
    targets = torch.stack([targets_of(view).half() for view, _ in views])
    fit_token_head(head, [tokens for _, tokens in views], targets, epochs)


def _see(model: MainProductModel, view: View, tokens: Tensor, stranger: GarmentMap | None) -> SeenView:
    """The garment map has learnt the training views by heart, and PDFS must not learn to trust it that much.

    So it is blended with a `stranger` that never saw this view's source, and errs as it will on a new shop.
    """
    boxes, tokens = view.proposals(), tokens.float()[None]
    with torch.no_grad():
        logits = model.garment_map(tokens)
        if stranger:
            logits = logits.lerp(stranger(tokens), torch.rand(()) * (0.6 if view.scene.on_street else 1))
    (colours,) = mean_colours([view.photo()], *TOKEN_GRID)
    evidence = box_evidence(tokens[0], colours, logits[0].sigmoid(), model.foreground(tokens)[0], boxes)
    return SeenView(view, boxes, evidence.half())


if __name__ == "__main__":
    typer.run(main)
