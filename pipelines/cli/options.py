"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Workspace = Annotated[
    str, typer.Option(metavar="DIR", help="The folder, or s3:// address, for photos, caches and results.")
]
Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings.")]
Until = Annotated[str | None, typer.Option(metavar="STAGE", help="Stop after this stage.")]
Address = Annotated[str | None, typer.Option(metavar="RAY", help="A running Ray to use. Without it, one is started.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Ray's and the workers' logs.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Owner = Annotated[str | None, typer.Option(metavar="NAME", help="The merchant, for labels that name none.")]
