"""The commands that find, review and use attributes."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pipelines.cli.options import Address, Config, Json, Verbose, Workspace

app = typer.Typer()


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
