"""Stored photos, for the models."""

from collections.abc import Sequence

from PIL import Image

from pipelines.photos.decode import decode
from pipelines.workspace.files import each_of
from pipelines.workspace.layout import Workspace


def load_photo(workspace: Workspace, photo_hash: str) -> Image.Image:
    with workspace.photo(photo_hash).open("rb") as file:
        return decode(file.read())


def load_photos(workspace: Workspace, hashes: Sequence[str]) -> list[Image.Image]:
    return list(each_of(list(map(workspace.photo, hashes)), lambda file: load_photo(workspace, file.name)))
