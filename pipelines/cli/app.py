"""The commands: each a thin call into the library, which is imported late so that `--help` is quick."""

import io
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from mpd_core.design import Language, Network, Preset
from pipelines.errors import PinstripeError

app = typer.Typer(
    help="Find the product in every photo of a fashion feed, discover its visual attributes and mine rules.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Workspace = Annotated[str, typer.Option(metavar="DIR", help="The folder for photos, caches and results.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings.")]
Until = Annotated[str | None, typer.Option(metavar="STAGE", help="Stop after this stage.")]
Address = Annotated[str | None, typer.Option(metavar="RAY", help="A running Ray to use. Without it, one is started.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Ray's and the workers' logs.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Owner = Annotated[str | None, typer.Option(metavar="NAME", help="The merchant, for labels that name none.")]


@app.command(epilog="Example: pinstripe run feed.csv --merchant acme --workspace workspace")
def run(
    feeds: Annotated[list[str], typer.Argument(metavar="FEED...", help="Files, links or folders of photos.")],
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
        feeds,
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


@app.command(epilog="Example: pinstripe discover --category Dresses --baskets orders.csv")
def discover(
    workspace: Workspace = "workspace",
    config: Config = None,
    merchant: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this merchant; repeatable.")] = None,
    category: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this category; repeatable.")] = None,
    baskets: Annotated[Path | None, typer.Option(metavar="FILE", help="Shoppers' baskets or visits.")] = None,
    address: Address = None,
    verbose: Verbose = False,
) -> None:
    """Find candidates and rules again in what has been ingested, and publish them."""
    from pipelines import discovering, status
    from pipelines.cli.printing import print_results, print_run

    report = discovering.discover(
        workspace=workspace,
        merchants=merchant or [],
        categories=category or [],
        baskets=baskets,
        config=config,
        address=address,
        progress=True,
        verbose=verbose,
    )
    print_run(report)
    print_results(status.status(workspace=workspace, runs=0), report, workspace)


@app.command(epilog="Example: pinstripe tune --count 5")
def tune(
    workspace: Workspace = "workspace",
    config: Config = None,
    count: Annotated[int, typer.Option(metavar="N", help="How many settings to choose.")] = 9,
    address: Address = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Try a grid of discovery settings on one join, and choose a few that are good and unlike each other."""
    from pipelines import discovering
    from pipelines.cli.printing import print_tuning

    found = discovering.tune(
        workspace=workspace, count=count, config=config, address=address, progress=True, verbose=verbose
    )
    if as_json:
        typer.echo(found.model_dump_json(indent=2))
    else:
        print_tuning(found)


@app.command(epilog="Example: pinstripe recommend 17 42 --count 5")
def recommend(
    products: Annotated[list[str], typer.Argument(metavar="PRODUCT...", help="Product or variant ids.")],
    workspace: Workspace = "workspace",
    config: Config = None,
    merchant: Annotated[str | None, typer.Option(metavar="NAME", help="Whose ids, if merchants share them.")] = None,
    count: Annotated[int, typer.Option(metavar="N", help="How many products.")] = 10,
    as_json: Json = False,
) -> None:
    """Rank the products to show beside these, with the reasons."""
    from pipelines import settings
    from pipelines.cli.printing import print_recommendations
    from pipelines.recommending import recommend

    settings.load_settings(config)
    found = recommend.recommend(products, workspace=workspace, merchant=merchant, count=count)
    if as_json:
        typer.echo(json.dumps([each.model_dump() for each in found], indent=2))
    else:
        print_recommendations(found)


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


@app.command(epilog="Example: pinstripe writeback --merchant acme --output supplemental.xml")
def writeback(
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .xml file.")],
    workspace: Workspace = "workspace",
    config: Config = None,
    merchant: Annotated[str | None, typer.Option(metavar="NAME", help="Whose, if there are several.")] = None,
) -> None:
    """Write the accepted attributes as a Google Merchant supplemental feed."""
    from pipelines import writeback

    variants = writeback.writeback(output, workspace=workspace, merchant=merchant, config=config)
    typer.echo(f"Wrote {variants:,} variants to {output}")


@app.command(epilog="Example: pinstripe review --port 8400")
def review(
    workspace: Workspace = "workspace",
    config: Config = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8400,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any other needs PINSTRIPE_REVIEW_TOKEN.")] = "127.0.0.1",
) -> None:
    """Serve the app in which people accept attributes, confirm offers and correct boxes."""
    from pipelines.review.server import serve

    serve(workspace, config, host, port)


@app.command(epilog="Example: pinstripe status --json")
def status(workspace: Workspace = "workspace", config: Config = None, as_json: Json = False) -> None:
    """Show the merchants, the latest runs and where the results are."""
    from pipelines import settings, status
    from pipelines.cli.printing import print_status

    settings.load_settings(config)
    found = status.status(workspace=workspace)
    if as_json:
        typer.echo(found.model_dump_json(indent=2))
    else:
        print_status(found)


@app.command(epilog="Example: pinstripe train labels.csv --workspace workspace")
def train(
    labels: Annotated[list[Path] | None, typer.Argument(metavar="[LABELS]...", help="Tables of main boxes.")] = None,
    workspace: Workspace = "workspace",
    config: Config = None,
    merchant: Owner = None,
    preset: Annotated[Preset, typer.Option(help="paper is ResNet-34 and BERT, as published.")] = "default",
    network: Annotated[Network, typer.Option(help="Which of the paper's five.")] = "pdfs",
    bert: Annotated[Language | None, typer.Option(help="For the preset paper; multilingual if left out.")] = None,
    fine_tune: Annotated[bool, typer.Option("--fine-tune", help="For the preset paper: train the backbones.")] = False,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="Instead of the preset's.")] = None,
    address: Address = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Train main-product weights on your labels and corrections, and use them if they do better."""
    from pipelines.cli.printing import print_training
    from pipelines.learning import train

    report = train.train(
        labels or [],
        workspace=workspace,
        merchant=merchant,
        preset=preset,
        network=network,
        bert=bert,
        fine_tune=fine_tune,
        epochs=epochs,
        config=config,
        address=address,
        progress=True,
        verbose=verbose,
    )
    if as_json:
        typer.echo(report.model_dump_json(indent=2))
    else:
        print_training(report)


@app.command(epilog="Example: pinstripe evaluate acme.csv zenith.csv --weights shipped --weights 3f2a9c01d4e7")
def evaluate(
    labels: Annotated[list[Path], typer.Argument(metavar="LABELS...", help="Each is scored as one data set.")],
    workspace: Workspace = "workspace",
    config: Config = None,
    merchant: Owner = None,
    weights: Annotated[
        list[str] | None, typer.Option(metavar="NAME|FILE", help="Repeat it to compare. Those in use if left out.")
    ] = None,
    address: Address = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Score main-product weights against labels, with and without titles and by gallery size."""
    from pipelines.cli.printing import print_evaluation
    from pipelines.learning import evaluate

    found = evaluate.evaluate(
        labels,
        workspace=workspace,
        merchant=merchant,
        weights=weights or [],
        config=config,
        address=address,
        progress=True,
        verbose=verbose,
    )
    if as_json:
        typer.echo(found.model_dump_json(indent=2))
    else:
        print_evaluation(found)


@app.command(epilog="Example: pinstripe models --use shipped")
def models(
    workspace: Workspace = "workspace",
    config: Config = None,
    use: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="The weights for later runs.")] = None,
    as_json: Json = False,
) -> None:
    """List the workspace's main-product weights, or change which are in use."""
    from pipelines import settings
    from pipelines.cli.printing import print_models
    from pipelines.learning import models

    settings.load_settings(config)
    found = models.models(workspace=workspace, use=use)
    if as_json:
        typer.echo(found.model_dump_json(indent=2))
    else:
        print_models(found)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A title that the terminal's encoding lacks letters for is no reason to fail.
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except (PinstripeError, OSError) as error:
        sys.exit(f"Error: {' '.join(str(error).splitlines())}")
