"""One stage at a time, as a scheduler asks for them."""

from collections.abc import Sequence

from pipelines.discovering import scoped_settings
from pipelines.errors import PinstripeError
from pipelines.runner import Location, Options, execute, feeds_of
from pipelines.settings import Config, load_settings
from pipelines.stages.chain import INGEST, stage_named
from pipelines.workspace.layout import Workspace
from pipelines.workspace.runs import RunReport


def merchants(*, config: Config) -> list[str]:
    """Those whose feeds the settings name."""
    if found := [name for name, own in load_settings(config).merchants.items() if own.feeds]:
        return found
    raise PinstripeError("the settings name no feeds: give each merchant merchants.NAME.feeds")


def stage(
    name: str,
    *,
    workspace: Location = "workspace",
    merchants: str | Sequence[str] = (),
    categories: str | Sequence[str] = (),
    force: bool = False,
    config: Config = None,
    address: str | None = None,
    progress: bool = False,
    verbose: bool = False,
) -> RunReport:
    """A stage of ingest needs one merchant. Discovery is limited to those given, and with `force` is never put off."""
    chosen, options = stage_named(name), Options(address, progress, verbose, force)
    if chosen not in INGEST:
        settings = scoped_settings(config, merchants, categories)
        return execute(Workspace.open(workspace, settings.database), settings, [chosen], options)
    settings, names = load_settings(config), [merchants] if isinstance(merchants, str) else merchants
    if len(names) != 1:
        raise PinstripeError(f"{name} runs for one merchant: name it with --merchant")
    feeds = feeds_of(names[0], settings)
    opened = Workspace.open(workspace, settings.database, create=True)
    return execute(opened, settings, [chosen], options, names[0], feeds)
