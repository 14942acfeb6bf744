"""The settings of a run, read from TOML and validated."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from attr_core.grids import PAPER_GRIDS, Distance
from pipelines.errors import PinstripeError
from pipelines.feeds.formats import Field as FeedField
from pipelines.feeds.formats import known_formats
from pipelines.links import is_link, without_credentials
from pipelines.models.names import ALEXNET, IMAGE_TEXT_MODEL
from pipelines.stages.names import CHAIN, IN_THE_DRIVER

PAPER_DERIVATIVE = 0.97

Mode = Literal["guarded", "complete", "delta"]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class ParseSettings(Section):
    encoding: str = "utf-8"
    format: Word | None = None
    records: Word | None = None
    columns: dict[FeedField, Word | list[Word]] = {}
    photo_base: Word | None = None
    mode: Mode = "guarded"
    min_share: float = Field(default=0.6, ge=0, le=1)

    @property
    def mapping(self) -> dict[FeedField, list[str]]:
        return {field: [names] if isinstance(names, str) else names for field, names in self.columns.items()}

    @field_validator("format")
    @classmethod
    def _is_format(cls, name: str | None) -> str | None:
        if name and name not in (names := [*known_formats(), "photo_folder", "gallery_folders"]):
            raise ValueError(f"choose from {', '.join(names)}")
        return name

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding") from None
        return name


class MerchantSettings(ParseSettings):
    feeds: list[Word] = []


class FetchSettings(Section):
    photo_folders: list[Word] = []
    allow_hosts: list[Word] = []
    threads: int = Field(default=16, ge=1)
    connections_per_host: int = Field(default=4, ge=1)
    timeout: float = Field(default=30, gt=0)
    retries: int = Field(default=4, ge=0)
    refresh_days: float = Field(default=7, ge=0)
    video_frames: int = Field(default=3, ge=1, le=60)


class DetectSettings(Section):
    model: Word = "google/owlvit-base-patch32"
    boxes: Word | None = None
    garment_boxes: bool = True
    extra_vocabulary: list[Word] = []
    size: int = Field(default=512, ge=224, le=1024, multiple_of=32)
    min_score: float = Field(default=0.02, ge=0, le=1)
    max_boxes: int = Field(default=24, ge=2)


Grid = Annotated[list[Annotated[int, Field(ge=1, le=16)]], Field(min_length=2, max_length=2)]


class Extractor(Section):
    preset: Literal["paper"] | None = None
    backbone: Word = IMAGE_TEXT_MODEL
    layer: int | Word | None = None
    grids: list[Grid] = [list(grid) for grid in PAPER_GRIDS]
    crop_patches: bool = False
    distance: Distance = "pooled"

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, given: Any) -> Any:
        is_paper = isinstance(given, dict) and given.get("preset") == "paper"
        return {"backbone": ALEXNET, "crop_patches": True, "distance": "paper"} | given if is_paper else given

    def __str__(self) -> str:
        return self.backbone if self.layer is None else f"{self.backbone} {self.layer}"


class DescribeSettings(Section):
    extractors: list[Extractor] = Field(default=[Extractor()], min_length=1)
    placeholder_products: int = Field(default=5, ge=2)
    min_foreground: float = Field(default=0.3, ge=0, le=1)


class DiscoverSettings(Section):
    merchants: list[Word] = []
    categories: list[Word] = []
    min_change: float = Field(default=0.05, ge=0)


class FeedbackSettings(Section):
    baskets: Word | None = None
    min_baskets: int = Field(default=3, ge=1)
    max_size: int = Field(default=5, ge=2, le=10)
    max_sets: int = Field(default=300, ge=1)


class JoinSettings(Section):
    dimensions: int = Field(default=160, ge=2, le=768)
    neighbours: int = Field(default=64, ge=2, le=1024)
    max_crops: int = Field(default=25_000, ge=10)


class ProposeSettings(Section):
    method: Literal["default", "paper"] = "default"
    near_duplicate: float = Field(default=0.3, ge=0)
    large_set: float = Field(default=0.4, ge=0)
    derivative: float = Field(default=0.5, ge=0, lt=1)
    min_products: int = Field(default=5, ge=2)
    max_products: int | None = None
    max_label_correlation: float = Field(default=0.8, gt=0, le=1)
    max_candidates: int = Field(default=200, ge=1)
    extra_vocabulary: list[Word] = []

    @model_validator(mode="before")
    @classmethod
    def _from_method(cls, given: Any) -> Any:
        is_paper = isinstance(given, dict) and given.get("method") == "paper"
        return {"derivative": PAPER_DERIVATIVE} | given if is_paper else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.max_products is not None and self.max_products <= self.min_products:
            raise ValueError("max_products must be above min_products")
        return self

    def most_products(self, catalog: int) -> int:
        """The size at which a cluster is split."""
        return self.max_products or max(4 * self.min_products, catalog // 10)


class RulesSettings(Section):
    min_count: int = Field(default=2, ge=1)
    min_confidence: float = Field(default=0.3, ge=0, le=1)
    per_product: int = Field(default=20, ge=1)
    max_antecedent: int = Field(default=2, ge=1, le=5)
    extensions: int = Field(default=2, ge=1)


class DatabaseSettings(Section):
    model_config = ConfigDict(serialize_by_alias=True)

    url: SecretStr | None = Field(default=None, strict=False)
    # pydantic's models have a `schema` of their own.
    schema_name: Word = Field(default="pinstripe", alias="schema", pattern=r"^[a-z_][a-z0-9_]{0,62}$")


class Resources(Section):
    """For one stage. `cpus` and `gpus` are each worker's."""

    workers: int | None = Field(default=None, ge=1)
    cpus: int | None = Field(default=None, ge=1)
    gpus: float | None = Field(default=None, ge=0, le=1)
    batch_size: int | None = Field(default=None, ge=1, le=1024)


class RaySettings(Section):
    max_workers: int | None = Field(default=None, ge=1)
    stages: dict[str, Resources] = {}

    @field_validator("stages")
    @classmethod
    def _run_on_ray(cls, stages: dict[str, Resources]) -> dict[str, Resources]:
        known = [*(name for name in CHAIN if name not in IN_THE_DRIVER), "tune", "train"]
        if unknown := sorted(set(stages) - set(known)):
            raise ValueError(f"{unknown[0]} has no workers: choose from {', '.join(known)}")
        return stages

    def resources_of(self, stage: str) -> Resources:
        own = self.stages.get(stage, Resources())
        return own.model_copy(update={"workers": own.workers or self.max_workers})


class Settings(Section):
    parse: ParseSettings = ParseSettings()
    fetch: FetchSettings = FetchSettings()
    detect: DetectSettings = DetectSettings()
    describe: DescribeSettings = DescribeSettings()
    discover: DiscoverSettings = DiscoverSettings()
    feedback: FeedbackSettings = FeedbackSettings()
    join: JoinSettings = JoinSettings()
    propose: ProposeSettings = ProposeSettings()
    rules: RulesSettings = RulesSettings()
    database: DatabaseSettings = DatabaseSettings()
    ray: RaySettings = RaySettings()
    merchants: dict[str, MerchantSettings] = {}

    @model_validator(mode="before")
    @classmethod
    def _merchants_start_from_parse(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not all(isinstance(given.get(key), dict) for key in ("parse", "merchants")):
            return given
        own = {
            name: given["parse"] | each if isinstance(each, dict) else each for name, each in given["merchants"].items()
        }
        return given | {"merchants": own}

    def parse_of(self, merchant: str) -> ParseSettings:
        return self.merchants.get(merchant, self.parse)

    def recorded(self, merchant: str) -> dict[str, Any]:
        """Without secrets, which feeds' links are too, and without the other merchants' settings."""
        values = self.model_dump(mode="json", exclude={"merchants": {"__all__": {"feeds"}}})
        values["merchants"] = {name: own for name, own in values["merchants"].items() if name == merchant}
        for each in (values["parse"], *values["merchants"].values()):
            each["photo_base"] = each["photo_base"] and without_credentials(each["photo_base"])
        return values


Config = Settings | Mapping[str, Any] | str | os.PathLike[str] | None


def load_settings(config: Config) -> Settings:
    """Settings from a TOML file, from a mapping of the same shape, or the defaults."""
    if config is None or isinstance(config, Settings):
        return _relative_to(Path(), config or Settings())
    if isinstance(config, Mapping):
        return _relative_to(Path(), _validate(config, "settings"))
    try:
        values = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise PinstripeError(f"cannot read the settings file {config}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise PinstripeError(f"{config} is not UTF-8 text: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise PinstripeError(f"{config} is not valid TOML: {error}") from error
    return _relative_to(Path(config).parent, _validate(values, str(config)))


def _relative_to(folder: Path, settings: Settings) -> Settings:
    """Paths start from the settings file, so they mean the same wherever the command or a worker runs."""

    def located(path: str) -> Path:
        return (folder / Path(path).expanduser()).absolute()

    values = settings.model_dump()
    values["fetch"]["photo_folders"] = [str(located(path)) for path in settings.fetch.photo_folders]
    for section, key in [
        (values["detect"], "model"),
        *((each, "backbone") for each in values["describe"]["extractors"]),
    ]:
        if located(section[key]).is_dir():
            section[key] = str(located(section[key]))
    for section in (values["parse"], *values["merchants"].values()):
        if section["photo_base"] and not is_link(section["photo_base"]):
            section["photo_base"] = str(located(section["photo_base"]))
    for own in values["merchants"].values():
        own["feeds"] = [feed if is_link(feed) else str(located(feed)) for feed in own["feeds"]]
    for name, key in (("detect", "boxes"), ("feedback", "baskets")):
        if values[name][key]:
            values[name][key] = str(file := located(values[name][key]))
            if not file.is_file():
                raise PinstripeError(f"{name}.{key}: {file} is not a file")
    return Settings.model_validate(values)


def _validate(values: Mapping[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(dict(values))
    except ValidationError as error:
        raise PinstripeError(f"{origin}: {'; '.join(map(_explain, error.errors()))}") from None


def _explain(mistake: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in mistake["loc"] if part != "[key]")
    if mistake["type"] != "extra_forbidden":
        return f"{key}: {mistake['msg'].removeprefix('Value error, ')}"
    sections = Settings().model_dump()
    known = [*sections, *(f"{section}.{name}" for section, names in sections.items() for name in names)]
    known += [f"{key.rpartition('.')[0]}.{name}" for name in Extractor.model_fields if ".extractors." in key]
    known += [
        f"{key.rpartition('.')[0]}.{name}" for name in MerchantSettings.model_fields if key.startswith("merchants.")
    ]
    known += [f"{key.rpartition('.')[0]}.{name}" for name in Resources.model_fields if key.startswith("ray.stages.")]
    close = difflib.get_close_matches(key, known, n=1)
    return f"{key} is not a setting" + (f" (did you mean {close[0]}?)" if close else "")
