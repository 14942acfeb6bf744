"""The commands: each a thin call into the library, which is imported late so that `--help` is quick."""

import io
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from pipelines.cli import attributes, learning, operating
from pipelines.cli.options import Address, Config, Json, Until, Verbose, Workspace
from pipelines.errors import PinstripeError

app = typer.Typer(
    help="Find the product in every photo of a fashion feed, discover its visual attributes and mine rules.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(attributes.app)
app.add_typer(learning.app)
app.add_typer(operating.app)


@app.command(epilog="Example: pinstripe run feed.csv --merchant acme --workspace workspace")
def run(
    feeds: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FEED...", help="Files, links or folders of photos. Without any, the merchant's in the settings."
        ),
    ] = None,
    workspace: Workspace = "workspace",
    config: Config = None,
    merchant: Annotated[str, typer.Option(metavar="NAME", help="Whose products these are.")] = "default",
    until: Until = None,
    address: Address = None,
    verbose: Verbose = False,
    mode: Annotated[
        Literal["guarded", "complete", "delta"] | None,
        typer.Option(help="complete retires missing products however many they are, and delta none."),
    ] = None,
) -> None:
    """Take feeds through to main boxes, attribute candidates and rules."""
    from pipelines import runner, status
    from pipelines.cli.printing import print_results, print_run

    report = runner.run(
        feeds or [],
        workspace=workspace,
        merchant=merchant,
        config=config,
        until=until,
        mode=mode,
        address=address,
        progress=True,
        verbose=verbose,
    )
    print_run(report)
    print_results(status.status(workspace=workspace, runs=0), report, workspace)


@app.command(epilog="Example: pinstripe demo")
def demo(
    workspace: Workspace = "demo-workspace",
    config: Config = None,
    until: Until = None,
    address: Address = None,
    verbose: Verbose = False,
) -> None:
    """Draw a small catalog and run the main job on it."""
    from pipelines.demo.catalog import MERCHANT, prepare_demo

    run([str(prepare_demo(workspace))], workspace, config, MERCHANT, until, address, verbose)


@app.command(epilog="Example: pinstripe inspect feed.csv --json")
def inspect(
    feed: Annotated[str, typer.Argument(metavar="FEED")],
    merchant: Annotated[str, typer.Option(metavar="NAME", help="Whose settings to read it with.")] = "default",
    as_json: Json = False,
    config: Config = None,
    workspace: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Parse a feed and say what it holds, without the network."""
    from pipelines.cli.printing import print_inspection
    from pipelines.feeds import inspection

    found = inspection.inspect(feed, merchant=merchant, config=config)
    if as_json:
        typer.echo(json.dumps(asdict(found), indent=2))
    else:
        print_inspection(found)


@app.command(epilog="Example: pinstripe export boxes --output boxes.parquet")
def export(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="products, images, boxes, candidates, rules and more.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .parquet, .csv or .jsonl file.")],
    workspace: Workspace = "workspace",
    config: Config = None,
) -> None:
    """Write a table to a file."""
    from pipelines import export

    typer.echo(f"Wrote {export.export(table, output, workspace=workspace, config=config):,} rows to {output}")


@app.command(epilog="Example: pinstripe status --json")
def status(workspace: Workspace = "workspace", config: Config = None, as_json: Json = False) -> None:
    """Show the merchants, the latest runs and where the results are."""
    from pipelines import status
    from pipelines.cli.printing import print_status

    found = status.status(workspace=workspace, config=config)
    if as_json:
        typer.echo(found.model_dump_json(indent=2))
    else:
        print_status(found)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A title that the terminal's encoding lacks letters for is no reason to fail.
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except (PinstripeError, OSError) as error:
        sys.exit(f"Error: {' '.join(str(error).splitlines())}")
