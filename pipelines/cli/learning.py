"""The commands for main-product weights."""

from pathlib import Path
from typing import Annotated

import typer

from mpd_core.design import Language, Network, Preset
from pipelines.cli.options import Address, Config, Json, Owner, Verbose, Workspace
from pipelines.errors import PinstripeError

app = typer.Typer()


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
    distil: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Instead: make weights from these photos, taught by OWL-ViT.")
    ] = None,
    keep_reader: Annotated[bool, typer.Option("--keep-reader", help="With --distil: keep the shipped head.")] = False,
    all_networks: Annotated[bool, typer.Option("--all-networks", help="With --distil: train all five.")] = False,
    address: Address = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Train main-product weights on your labels and corrections, and use them if they do better."""
    if distil:
        if any((labels, merchant, bert, fine_tune, epochs, address, preset != "default", network != "pdfs")):
            raise PinstripeError("--distil takes no labels and no choice of model, and runs on this machine")
        from pipelines.learning import distil as distilling

        options = {"keep_reader": keep_reader, "all_networks": all_networks, "progress": True, "verbose": verbose}
        made = distilling.distil(distil, workspace=workspace, config=config, **options)
        lines = [f"{name}  {accuracy}" for name, accuracy in made.weights.items()]
        typer.echo(
            made.model_dump_json(indent=2)
            if as_json
            else "\n".join([*lines, "To use one: pinstripe models --use NAME"])
        )
        return
    if keep_reader or all_networks:
        raise PinstripeError("--keep-reader and --all-networks belong to --distil")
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
    from pipelines.cli.printing import print_models
    from pipelines.learning import models

    found = models.models(workspace=workspace, use=use, config=config)
    if as_json:
        typer.echo(found.model_dump_json(indent=2))
    else:
        print_models(found)
