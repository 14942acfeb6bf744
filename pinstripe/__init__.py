"""Pinstripe's Python interface. docs/usage.md has examples."""

from pipelines.discovering import discover, tune
from pipelines.errors import PinstripeError
from pipelines.export import export, read_table
from pipelines.feeds.inspection import inspect
from pipelines.learning.distil import distil
from pipelines.learning.evaluate import evaluate
from pipelines.learning.models import models
from pipelines.learning.train import retrain, train
from pipelines.lone_stage import merchants, stage
from pipelines.pruning import prune
from pipelines.recommending.recommend import recommend
from pipelines.runner import run
from pipelines.settings import Settings
from pipelines.status import status
from pipelines.writeback import writeback

__all__ = [
    "PinstripeError",
    "Settings",
    "discover",
    "distil",
    "evaluate",
    "export",
    "inspect",
    "merchants",
    "models",
    "prune",
    "read_table",
    "recommend",
    "retrain",
    "run",
    "stage",
    "status",
    "train",
    "tune",
    "writeback",
]
