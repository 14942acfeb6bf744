"""Discovery on request, and the search for its settings."""

from collections.abc import Sequence

from pydantic import BaseModel

from attr_core.tuning import Trial, choose_trials
from pipelines.errors import PinstripeError
from pipelines.runner import Location, Options, execute
from pipelines.settings import Config, Settings, load_settings
from pipelines.stages.chain import DELIVER, DISCOVER
from pipelines.stages.join import JOIN
from pipelines.stages.tune import TRIALS, TUNE
from pipelines.workspace.layout import CATALOG, Workspace
from pipelines.workspace.runs import RunReport
from pipelines.workspace.state import Scope


class Tuning(BaseModel):
    """`trials` has every combination that gave a cluster, and `chosen` the best that differ from each other."""

    chosen: list[Trial]
    trials: list[Trial]
    join_reused: bool


def scoped_settings(config: Config, merchants: str | Sequence[str], categories: str | Sequence[str]) -> Settings:
    values = load_settings(config).model_dump()
    for key, given in (("merchants", merchants), ("categories", categories)):
        if given:
            values["discover"][key] = [given] if isinstance(given, str) else list(given)
    return load_settings(values)


def discover(
    *,
    workspace: Location = "workspace",
    merchants: str | Sequence[str] = (),
    categories: str | Sequence[str] = (),
    baskets: Location | None = None,
    config: Config = None,
    address: str | None = None,
    progress: bool = False,
    verbose: bool = False,
) -> RunReport:
    """Discover and publish from what has been ingested. The arguments stand in for their settings, this once."""
    values = scoped_settings(config, merchants, categories).model_dump()
    if baskets:
        values["feedback"]["baskets"] = str(baskets)
    settings = load_settings(values)
    opened = Workspace.open(workspace, settings.database)
    return execute(opened, settings, (*DISCOVER, *DELIVER), Options(address, progress, verbose, eager=True))


def tune(
    *,
    workspace: Location = "workspace",
    count: int = 9,
    config: Config = None,
    address: str | None = None,
    progress: bool = False,
    verbose: bool = False,
) -> Tuning:
    """Try the paper's grid of settings, and choose `count` of them. Nothing that is published changes."""
    if count < 1:
        raise PinstripeError("count must be 1 or more")
    settings = load_settings(config)
    opened = Workspace.open(workspace, settings.database)
    report = execute(opened, settings, (JOIN, TUNE), Options(address, progress, verbose, eager=True))
    trials = TRIALS.validate_json((opened.root / Scope(opened, CATALOG).load().artifacts()["trials"].path).read_bytes())
    return Tuning(chosen=choose_trials(trials, count), trials=trials, join_reused=report.stage(JOIN.name).reused)
