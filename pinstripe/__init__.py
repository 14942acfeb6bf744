"""Pinstripe's Python interface. docs/usage.md has examples."""

from pipelines.errors import PinstripeError
from pipelines.export import export, read_table
from pipelines.feeds.inspection import inspect
from pipelines.runner import run
from pipelines.settings import Settings
from pipelines.status import status

__all__ = ["PinstripeError", "Settings", "export", "inspect", "read_table", "run", "status"]
