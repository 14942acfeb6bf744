"""The commands' answers, for people."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from pipelines.feeds.inspection import Inspection
    from pipelines.status import Status
    from pipelines.workspace.runs import RunReport

PROBLEMS_SHOWN = 20

# Feeds' text is printed as it is, never as markup.
_console = Console(markup=False, highlight=False, emoji=False)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _line(text: str = "") -> None:
    _console.print(_printable(text), soft_wrap=True)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_printable, row))
    _line()
    _console.print(table)
    _line()


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def print_run(report: "RunReport") -> None:
    _table(
        ("stage", "in", "out", "new", "time"),
        (
            (
                stage.stage,
                _counts(stage.taken),
                _counts(stage.made),
                "" if stage.computed is None else f"{stage.computed:,}",
                "unchanged" if stage.reused else f"{stage.seconds:.1f} s",
            )
            for stage in report.stages
        ),
    )
    for stage in report.stages:
        if stage.drops:
            _line(f"{stage.stage} dropped: {_counts(stage.drops)}")
        if stage.note:
            _line(f"{stage.stage}: {stage.note}")


def print_results(status: "Status", report: "RunReport", workspace: str) -> None:
    last = report.stages[-1].stage
    _line()
    if last == "publish":
        _line(f"Done in {report.seconds:.1f} s. The results are in:")
        _print_locations(status)
    else:
        _line(f"Stopped after {last}, in {report.seconds:.1f} s. Nothing was published.")
    _line(f"Get a table with: pinstripe export products --output products.csv --workspace {shlex.quote(workspace)}")


def _print_locations(status: "Status") -> None:
    _line(f"  Parquet  {status.published or 'nothing published yet'}")
    _line(f"  SQLite   {status.database or 'nothing published yet'}")


def print_status(status: "Status") -> None:
    _print_locations(status)
    _table(("merchant", "products"), ((name, f"{count:,}") for name, count in status.merchants.items()))
    _table(
        ("started (UTC)", "merchant", "status", "last stage", "error"),
        (
            (
                f"{run.started:%Y-%m-%d %H:%M:%S}",
                run.merchant,
                run.status,
                run.stages[-1].stage if run.stages else "",
                run.error or "",
            )
            for run in status.runs
        ),
    )
    if status.runs and status.runs[0].stages:
        _line("The latest run:")
        print_run(status.runs[0])


def print_inspection(found: "Inspection") -> None:
    _line(f"{found.format}: {found.rows:,} rows, {found.products:,} products, {found.images:,} distinct photos")
    _line(f"First product: {found.first_id} {found.first_title}")
    _line(f"Problems: {len(found.problems):,}")
    for problem in found.problems[:PROBLEMS_SHOWN]:
        _line(f"  line {problem.line}: {problem.status}: {problem.error}")
    if len(found.problems) > PROBLEMS_SHOWN:
        _line("  --json lists them all")
