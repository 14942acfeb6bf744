"""Listing a workspace's weights, and choosing among them."""

import os
from datetime import UTC, datetime

from pipelines.settings import Config, load_settings
from pipelines.workspace.layout import Workspace
from pipelines.workspace.models import KeptWeights, Models, ModelStore


def models(
    *, workspace: str | os.PathLike[str] = "workspace", use: str | os.PathLike[str] | None = None, config: Config = None
) -> Models:
    """The weights kept in a workspace. `use` names those for later runs; a file is copied in first."""
    store = ModelStore(Workspace.open(workspace, load_settings(config).database))
    if use is not None:
        name = os.fspath(use)
        weights = store.find(name)
        design = weights.describe().design
        with store.changing() as changed:
            if not store.knows(name):
                name = store.keep(weights.path)
                changed.add(KeptWeights(name=name, design=str(design), added=datetime.now(UTC)))
            changed.current = name
    return store.load()
