"""Where a descriptor space came from, as its file records it."""

from typing import Self

from pydantic import BaseModel
from safetensors import safe_open

from pipelines.errors import PinstripeError
from pipelines.settings import DescribeSettings, Extractor
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import on_disk
from pipelines.workspace.layout import Workspace

ORIGIN_KEY = "origin"


class Origin(BaseModel):
    """The space whitens the descriptors of the extractor with this `number`, which lie in the cache of that name."""

    describe: DescribeSettings
    number: int
    backbone_version: str
    cache_name: str

    @classmethod
    def recorded(cls, workspace: Workspace, space_id: str) -> Self | None:
        file = workspace.space(space_id)
        metadata = (safe_open(on_disk(file), "numpy").metadata() if file.exists() else None) or {}
        return cls.model_validate_json(metadata[ORIGIN_KEY]) if ORIGIN_KEY in metadata else None

    @classmethod
    def of(cls, workspace: Workspace, space_id: str) -> Self:
        if origin := cls.recorded(workspace, space_id):
            return origin
        raise PinstripeError("These candidates cannot be opened. Run `pinstripe discover` to make them again.")

    @property
    def extractor(self) -> Extractor:
        return self.describe.extractors[self.number]

    def cache(self, workspace: Workspace) -> Cache:
        return Cache(workspace.cache(self.cache_name))
