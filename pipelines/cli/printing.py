"""The commands' answers, for people."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from pipelines.links import without_credentials

if TYPE_CHECKING:
    from attr_core.tuning import Trial
    from pipelines.discovering import Tuning
    from pipelines.feeds.inspection import Inspection
    from pipelines.learning.evaluate import Evaluation
    from pipelines.learning.train import TrainingReport
    from pipelines.recommending.recommend import Recommendation
    from pipelines.status import Status
    from pipelines.workspace.models import Models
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
    last, workspace = report.stages[-1].stage, without_credentials(workspace)
    _line()
    if last == "publish":
        _line(f"Done in {report.seconds:.1f} s. The results are in:")
        _print_locations(status)
        _line(f"Review the candidates with: pinstripe review --workspace {shlex.quote(workspace)}")
    else:
        _line(f"Stopped after {last}, in {report.seconds:.1f} s. Nothing was published.")
    _line(f"Get a table with: pinstripe export products --output products.csv --workspace {shlex.quote(workspace)}")


def _print_locations(status: "Status") -> None:
    _line(f"  Parquet  {status.published or 'nothing published yet'}")
    _line(f"  SQL      {status.database or 'nothing published yet'}")


def print_status(status: "Status") -> None:
    _print_locations(status)
    _table(("merchant", "products"), ((name, f"{count:,}") for name, count in status.merchants.items()))
    for name, error in status.failing.items():
        _line(f"The last ingest of {name} failed: {error}")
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
    _table(("field", "from"), ((field, ", ".join(columns)) for field, columns in found.mapping.items()))
    _line(f"Rows: {_counts(found.row_counts)}")
    _line(f"First product: {found.first_id} {found.first_title}")
    _line(f"Problems: {len(found.problems):,}")
    for problem in found.problems[:PROBLEMS_SHOWN]:
        _line(f"  line {problem.line}: {problem.status}: {problem.error}")
    if len(found.problems) > PROBLEMS_SHOWN:
        _line("  --json lists them all")


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def print_training(report: "TrainingReport") -> None:
    new = report.weights
    _line(f"Products: {_counts(report.products)}")
    if report.drops:
        _line(f"Dropped: {_counts(report.drops)}")
    _table(
        ("weights", "product accuracy, held out"),
        [(str(new.rival), _share(new.rival_accuracy)), (f"{new.name} (new)", _share(new.accuracy))],
    )
    if report.in_use:
        _line(f"The next run uses the new weights. To go back: pinstripe models --use {new.rival}")
    else:
        _line(f"The weights in use stay. To use the new ones anyway: pinstripe models --use {new.name}")


def print_evaluation(found: "Evaluation") -> None:
    for labels, scores in groupby(found.scores, lambda score: score.labels):
        _line(labels)
        _table(
            ("weights", "titles", "photos", "products", "accuracy", "P@1", "R@1", "mAP"),
            (
                (
                    Path(each.weights).name.removesuffix(".safetensors"),
                    "with" if each.titles else "without",
                    each.photos,
                    f"{each.products:,}",
                    *map(
                        _share,
                        (each.product_accuracy, each.precision_at_1, each.recall_at_1, each.mean_average_precision),
                    ),
                )
                for each in scores
            ),
        )
    if found.drops:
        _line(f"Left out: {_counts(found.drops)}")


def print_models(found: "Models") -> None:
    rows = [
        (each.name, each.design, f"{each.added:%Y-%m-%d %H:%M}", _share(each.accuracy), _share(each.rival_accuracy))
        for each in found.kept
    ]
    _table(
        ("in use", "name", "model", "added (UTC)", "accuracy", "before"),
        (("*" if row[0] == found.current else "", *row) for row in [("shipped", "pdfs", "", "", ""), *rows]),
    )


def print_tuning(found: "Tuning") -> None:
    _line(f"{len(found.trials):,} settings gave clusters, on {'the kept' if found.join_reused else 'a new'} join.")
    if not found.chosen:
        best = max((trial.coverage for trial in found.trials), default=0)
        _line(f"None covers half of the products: the best covers {best:.0%}. --json lists them all.")
        return
    for extractor, trials in groupby(sorted(found.chosen, key=_extractor_of), _extractor_of):
        _line()
        _line(extractor)
        _table(
            ("derivative", "min", "max", "clusters", "coverage", "products", "patches", "variance", "farthest"),
            (
                (
                    *map(str, (each.variant.derivative, each.variant.min_products, each.variant.max_products)),
                    f"{each.candidates:,}",
                    f"{each.coverage:.0%}",
                    f"{each.products:.1f}",
                    f"{each.patches_per_product:.1f}",
                    *map(_share, (each.distance_variance, each.max_distance)),
                )
                for each in trials
            ),
        )
    _line("To use one, set propose.derivative, propose.min_products and propose.max_products.")


def _extractor_of(trial: "Trial") -> str:
    return trial.variant.extractor


def print_recommendations(found: Sequence["Recommendation"]) -> None:
    if not found:
        _line("Nothing to recommend: no rule applies, and no photo of these products was described.")
        return
    _table(
        ("merchant", "product", "title", "score", "why"),
        ((each.merchant, each.product_id, each.title, f"{each.score:.2f}", each.reason) for each in found),
    )
