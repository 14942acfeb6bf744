"""The task that makes weights from nothing, as the shipped ones were: OWL-ViT teaches the garment head."""

import random
import re
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path

import torch
from torch import nn

from mpd_core.design import FROM_SCRATCH, Design, Network
from mpd_core.fitting import fit_title_reader
from mpd_core.kinds import CLOTHES, FAMILY_OF_KIND, KINDS
from mpd_core.metrics import LabelledGallery
from mpd_core.model import DefaultModel
from mpd_core.titles import NO_KIND, TitleReader
from mpd_core.training import product_accuracy, train_epochs
from pipelines.models.hub import SHIPPED_WEIGHTS
from pipelines.models.pretrained import TitleEncoder
from pipelines.models.storage import load_reader, save_weights
from pipelines.models.weights import Description
from pipelines.progress import Tick
from pipelines.training.dataset import CPU, TEST_LOT, TRAINING_LOTS, VALIDATION_LOT, Dataset, train_edge_fitter
from pipelines.training.encode import encode_cached
from pipelines.training.galleries import GalleryMaker, Titles
from pipelines.training.sources import Scene
from pipelines.training.titles import english_kind, made_up_title, multipack_title
from pipelines.workspace.files import Place

TITLES_PER_KIND = 600
# Before the networks: the pretrained models, the photo reader, and the titles and galleries.
PHASES = 3
# For training, validation and the test.
GALLERY_ROUNDS = (5, 4, 8)


def distil(
    device: torch.device, data: Path, cache: Path, outputs: Mapping[Network, Place], keep_reader: bool
) -> Generator[Tick, None, dict[Network, str]]:
    """Train the photo reader, the title reader and each network, and return their accuracy on held-out photos."""
    phases, accuracy = PHASES + len(outputs), {}
    yield Tick("distilling", 0, phases)
    dataset = Dataset(data, cache)
    yield Tick("distilling", 1, phases)
    torch.manual_seed(0)
    reader = load_reader(SHIPPED_WEIGHTS, CPU) if keep_reader else dataset.fit_reader()
    yield Tick("distilling", 1, phases)
    torch.manual_seed(0)
    title_reader, titles = train_title_reader(dataset.scenes, cache)
    seen = [dataset.seen(reader, lots) for lots in (TRAINING_LOTS, [VALIDATION_LOT], [TEST_LOT])]
    edge_fitter = train_edge_fitter(seen[0])
    train, validation, test = (GalleryMaker(some, titles).make(n) for some, n in zip(seen, GALLERY_ROUNDS, strict=True))
    yield Tick("distilling", 1, phases)

    for network, file in outputs.items():
        torch.manual_seed(0)
        model = DefaultModel(network)
        # The title reader's dropout stays on: it has seen these titles, and will be less sure of real ones.
        model.title_reader, model.edge_fitter = title_reader.requires_grad_(False), edge_fitter
        list(train_epochs(model, train, validation, FROM_SCRATCH))
        save_weights(file, Description(design=Design(network=network)), model, nn.ModuleDict({"reader": reader}))
        accuracy[network] = summary(model, test)
        yield Tick("distilling", 1, phases)
    return accuracy


def summary(model: DefaultModel, galleries: Sequence[LabelledGallery]) -> str:
    groups: dict[str, list[LabelledGallery]] = {}
    for gallery in galleries:
        name = f"{'with' if len(gallery.read().title) else 'without'} titles, {'2+' if len(gallery.photos) > 1 else 1}"
        groups.setdefault(name, []).append(gallery)
    scores = (f"{name} photos: {product_accuracy(model, some):.3f} of {len(some)}" for name, some in groups.items())
    return "; ".join(sorted(scores))


def train_title_reader(scenes: Sequence[Scene], cache: Path) -> tuple[TitleReader, Titles]:
    """The reader, and the embedded titles of each kind."""
    rng, encoder = random.Random(1), TitleEncoder(CPU)
    fillers = sorted(piece[1:] for piece in encoder.tokenizer.get_vocab() if re.fullmatch("▁[A-Za-z]{3,}", piece))
    common = ("top", "outerwear", "one-piece", "trousers")
    kinds = [*KINDS, *common, "top", None] * TITLES_PER_KIND
    titled = [(made_up_title(kind, fillers, rng), kind) for kind in kinds]
    titled += [(scene.title, english_kind(scene.title.rpartition(". ")[0])) for scene in scenes if scene.title]
    accessories = [kind for kind in KINDS if FAMILY_OF_KIND[kind] not in CLOTHES] * (TITLES_PER_KIND // 10)
    titled += [(multipack_title(kind, fillers, rng), kind) for kind in accessories]
    titled.sort(key=lambda pair: len(pair[0]))
    texts = [title for title, _ in titled]
    embedded = encode_cached(cache / "titles.pt", texts, lambda some: [each.half() for each in encoder(some)], 64)
    reader = TitleReader()
    fit_title_reader(reader, embedded, torch.tensor([KINDS.index(kind) if kind else NO_KIND for _, kind in titled]))
    by_kind = {kind: [each for each, pair in zip(embedded, titled, strict=True) if pair[1] == kind] for kind in KINDS}
    return reader, by_kind
