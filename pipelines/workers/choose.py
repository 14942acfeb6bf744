"""Choosing a gallery's main boxes: what `select` does, and so what `evaluate` measures."""

from dataclasses import replace

from mpd_core.closer_look import closer_frame, is_small, refit
from mpd_core.decision import Decision
from mpd_core.model import GalleryModel, Reading
from pipelines.models.backbones import Backbones, DefaultBackbones
from pipelines.models.pixels import crop
from pipelines.workers.galleries import boxes_of, priors_of
from pipelines.workers.jobs import Gallery
from pipelines.workers.photos import load_photo
from pipelines.workspace.layout import Workspace


def choose(
    backbones: Backbones, model: GalleryModel, workspace: Workspace, gallery: Gallery, reading: Reading
) -> Decision:
    proposed = boxes_of(gallery)
    decision = model.decide(proposed, reading, priors_of(gallery))
    main_boxes = []
    for photo, boxes, is_main, fitted in zip(
        gallery.photos, proposed, decision.is_main, decision.main_boxes, strict=True
    ):
        if photo.supplied:
            fitted = boxes[is_main]
        elif isinstance(backbones, DefaultBackbones) and is_small(fitted):
            picture = load_photo(workspace, photo.photo_hash)
            frame = closer_frame(fitted, picture.width / picture.height)
            fitted = refit(fitted, frame, backbones.garments(crop(picture, frame.tolist())))
        main_boxes.append(fitted)
    return replace(decision, main_boxes=main_boxes)
