"""What the pages send."""

import unicodedata
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints


def _one_line(text: str) -> str:
    printable = "".join(" " if unicodedata.category(each) == "Cc" else each for each in text)
    return " ".join(unicodedata.normalize("NFC", printable).split())


Line = Annotated[str, StringConstraints(max_length=200), AfterValidator(_one_line)]
Box = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=4, max_length=4)]
Quality = Annotated[int | None, Field(ge=0, le=10)]


class Shape(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class ProductKey(Shape):
    merchant: str
    product_id: str

    @property
    def key(self) -> tuple[str, str]:
        return self.merchant, self.product_id


class PhotoKey(ProductKey):
    photo_hash: str


class Patch(PhotoKey):
    role: Literal["example", "right", "wrong"] = "example"
    box: Box
    crop: Box
    vector: list[float]


class Draft(Shape):
    """An attribute in the making. It is whole in itself, so a run that replaces the queue takes nothing from it.

    `opened` is the state of the saved attribute that it began from, and `catalog_id` that of the catalog last ranked.
    """

    space_id: Annotated[str, Field(pattern="^[0-9a-f]+$")]
    patches: list[Patch] = []
    threshold: float | None = None
    excluded: list[ProductKey] = []
    allowed: list[str] = []
    barred: list[str] = []
    name: Line = ""
    quality: Quality = None
    alternatives: list[str] = []
    candidate_id: str | None = None
    attribute_id: str | None = None
    opened: str | None = None
    catalog_id: str | None = None


class Mark(PhotoKey):
    """An example is drawn as a `box`. Without a `role`, the product's mark is taken away."""

    role: Literal["example", "right", "wrong"] | None
    box: Box | None = None


class RankingRequest(Shape):
    """The threshold is moved so as to `keep` that many products. `beyond` is how many to list after it."""

    draft: Draft
    mark: Mark | None = None
    keep: int | None = Field(default=None, ge=1)
    beyond: int = Field(default=72, ge=1)


class Rejection(Shape):
    reason: Line = ""


class Naming(Shape):
    name: Line
    quality: Quality = None


class Answer(ProductKey):
    photo_hashes: list[str]
    confirmed: bool


class Correction(ProductKey):
    """`boxes` has the main boxes by photo. `opened` is the state of the corrections that the reviewer saw."""

    boxes: dict[str, list[Box]]
    opened: str
