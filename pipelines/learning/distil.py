"""Making weights from public photos, with no labels from the user."""

from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from platformdirs import user_cache_path
from pydantic import BaseModel

from mpd_core.design import Design, Network
from pipelines.cluster.lazy import Cluster
from pipelines.cluster.worker import Call
from pipelines.errors import PinstripeError
from pipelines.progress import Display
from pipelines.runner import Location
from pipelines.settings import Config, load_settings
from pipelines.workspace.files import fingerprint
from pipelines.workspace.layout import Workspace
from pipelines.workspace.models import KeptWeights, ModelStore

_LABELS = ("training/street/boxes.jsonl", "training/flatlay/labels.csv", "shop/feed.csv")


class Distilling(BaseModel):
    """For each of the new weights, by name, its network and its accuracy on held-out photos."""

    weights: dict[str, str]


def distil(
    data: Location,
    *,
    workspace: Location = "workspace",
    keep_reader: bool = False,
    all_networks: bool = False,
    config: Config = None,
    progress: bool = False,
    verbose: bool = False,
) -> Distilling:
    """The weights are kept in the workspace. They were compared with nothing there, so they are not put in use."""
    folder, settings = Path(data).absolute(), load_settings(config)
    if absent := [name for name in _LABELS if not (folder / name).is_file()]:
        raise PinstripeError(f"{data} has no {absent[0]}")
    store = ModelStore(Workspace.open(workspace, settings.database, create=True))
    cache, made = user_cache_path("pinstripe") / f"distilling-{fingerprint(str(folder))}", {}
    with Cluster(None, settings.ray, Display(progress), verbose) as cluster, ExitStack() as staged:
        networks = get_args(Network) if all_networks else [Design.network]
        files = {network: staged.enter_context(store.staging()) for network in networks}
        call = Call("pipelines.training.distil:distil", (folder, cache, files, keep_reader))
        for network, accuracy in cluster.engine.follow(call).items():
            made[name := store.keep(files[network])] = f"{network}: {accuracy}"
            with store.changing() as models:
                models.add(KeptWeights(name=name, design=network, added=datetime.now(UTC)))
    return Distilling(weights=made)
