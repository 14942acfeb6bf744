"""The commands that schedulers and operators call."""

import json
from typing import Annotated

import typer

from pipelines.cli.options import Address, Config, Json, Verbose, Workspace

app = typer.Typer()


@app.command(epilog="Example: pinstripe stage detect --merchant acme --config pinstripe.toml")
def stage(
    name: Annotated[str, typer.Argument(metavar="STAGE")],
    workspace: Workspace = "workspace",
    config: Config = None,
    merchant: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Whose ingest. For discovery: only these; repeatable.")
    ] = None,
    category: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Discover only here; repeatable.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Discover however little has changed.")] = False,
    address: Address = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Run one stage."""
    from pipelines import lone_stage
    from pipelines.cli.printing import print_run
    from pipelines.workspace.layout import Workspace

    report = lone_stage.stage(
        name,
        workspace=workspace,
        merchants=merchant or [],
        categories=category or [],
        force=force,
        config=config,
        address=address,
        progress=True,
        verbose=verbose,
    )
    if not as_json:
        print_run(report)
        return
    release = Workspace.open(workspace).current_release()
    summary = report.model_dump(include={"run_id", "merchant", "discovery_due"})
    summary |= report.stage(name).model_dump(exclude={"versions"}) | {"published": release and str(release)}
    typer.echo(json.dumps(summary))


@app.command(epilog="Example: pinstripe merchants --config pinstripe.toml")
def merchants(
    config: Config = None, as_json: Json = False, workspace: Annotated[str | None, typer.Option(hidden=True)] = None
) -> None:
    """List the merchants whose feeds the settings name."""
    from pipelines import lone_stage

    names = lone_stage.merchants(config=config)
    typer.echo(json.dumps({"merchants": names}) if as_json else "\n".join(names))


@app.command(epilog="Example: pinstripe retrain")
def retrain(
    workspace: Workspace = "workspace",
    config: Config = None,
    address: Address = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Train on the corrections if there are enough new ones, and use the weights if they do better."""
    from pipelines.cli.printing import print_training
    from pipelines.learning import train

    found = train.retrain(workspace=workspace, config=config, address=address, progress=True, verbose=verbose)
    if as_json:
        typer.echo(found.model_dump_json())
    elif found.report:
        print_training(found.report)
    else:
        typer.echo(f"Nothing was trained: {found.skipped}")


@app.command(epilog="Example: pinstripe prune --keep-days 14 --dry-run")
def prune(
    workspace: Workspace = "workspace",
    config: Config = None,
    keep_days: Annotated[float, typer.Option(metavar="N", help="Nothing younger than this goes.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: Json = False,
) -> None:
    """Remove old run records, and the photos and cached results that nothing refers to."""
    from pipelines import pruning

    found = pruning.prune(workspace=workspace, keep_days=keep_days, dry_run=dry_run, config=config, progress=True)
    files = ", ".join(f"{count:,} files of {kind}" for kind, count in found.files.items()) or "nothing"
    summary = f"{'Would remove' if dry_run else 'Removed'} {files}: {found.bytes / 1e6:,.1f} MB"
    typer.echo(found.model_dump_json() if as_json else summary)
