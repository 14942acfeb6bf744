"""Stepping through one scope's stages: skipping what has not changed, and making each output current."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from pipelines.stages.base import Job, Stage, Step
from pipelines.stages.chain import DISCOVER, INGEST, written_by
from pipelines.stages.scope import changed_share
from pipelines.workspace.files import Place, content_digest, fingerprint, remove_folder
from pipelines.workspace.layout import CATALOG
from pipelines.workspace.runs import StageReport
from pipelines.workspace.state import Artifact, Scope, StageRecord

Available = dict[str, list[Artifact]]


@dataclass(frozen=True)
class _Turn:
    """All that decides a stage's output."""

    versions: dict[str, Any]
    digests: dict[str, list[str]]
    files: list[str]
    decisions: Any

    def key(self, instead: Mapping[str, list[str]] | None = None) -> str:
        decisions = [to_jsonable_python(self.decisions)] if self.decisions else []
        return fingerprint(self.versions, {**self.digests, **(instead or {})}, *self.files, *decisions)


class Stepper:
    """Hold the scope's lock. `available` gains each stage's outputs."""

    def __init__(self, job: Job, scope: Scope, available: Available) -> None:
        self.job, self.scope, self.available, self.state = job, scope, available, scope.load()
        self.state.merchant = None if scope.name == CATALOG else job.merchant
        self._settle_discovery()

    def step(self, stage: Stage, eager: bool = False, catching_up: bool = False) -> StageReport:
        """Discovery that is `eager` runs for any change. A stage that is `catching_up` does not look outside."""
        clock, turn = time.perf_counter(), self._turn(stage)
        unchanged = (catching_up or not stage.outside) and self._stands(stage, turn)
        put_off = not unchanged and not eager and self._can_wait(stage, turn)
        reused = unchanged or put_off
        resources = None if reused else self._run(stage, turn)

        record = self.state.stages[stage.name]
        self.available.update({name: [artifact] for name, artifact in record.outputs.items()})
        told = record.outcome.model_dump()
        if reused and told["computed"]:
            told["computed"] = 0
        if put_off and stage is DISCOVER[0]:
            told["note"] = (
                f"{self._changed_share:.1%} of the products have changed. Discovery runs again at "
                f"{self.job.settings.discover.min_change:.1%}, or with `pinstripe discover`"
            )
        seconds = round(time.perf_counter() - clock, 2)
        return StageReport(
            stage=stage.name, seconds=seconds, reused=reused, versions=turn.versions, resources=resources, **told
        )

    def discovery_is_due(self) -> bool:
        self.available.update({name: [artifact] for name, artifact in self.state.artifacts().items()})
        if any(stage.name not in self.state.stages for stage in DISCOVER):
            return True
        turns = ((stage, self._turn(stage)) for stage in DISCOVER)
        return not all(self._stands(stage, turn) or self._can_wait(stage, turn) for stage, turn in turns)

    def use_finished_discovery(self) -> None:
        """So that new candidates are never published with the rules of old ones."""
        complete = self.state.complete
        self.available.update({name: [complete[name]] if name in complete else [] for name in written_by(DISCOVER)})

    def _paths(self, name: str) -> list[Place]:
        return [self.job.workspace.root / artifact.path for artifact in self.available.get(name, [])]

    def _turn(self, stage: Stage) -> _Turn:
        job, reads = self.job, (*stage.reads, *stage.reads_too(self.job))
        digests = {name: [artifact.digest for artifact in self.available.get(name, [])] for name in reads}
        files = [content_digest(Path(file)) for file in stage.files(job)]
        return _Turn(stage.versions(job), digests, files, stage.decisions(job))

    def _stands(self, stage: Stage, turn: _Turn, instead: Mapping[str, list[str]] | None = None) -> bool:
        record, root = self.state.stages.get(stage.name), self.job.workspace.root
        if not record or record.key != turn.key(instead):
            return False
        return all((root / artifact.path).exists() for artifact in record.outputs.values())

    def _can_wait(self, stage: Stage, turn: _Turn) -> bool:
        """Whether nothing has changed for this stage of discovery but the catalog, and that only a little."""
        if stage not in DISCOVER or not (record := self.state.stages.get(stage.name)):
            return False
        as_then = {name: digests for name, digests in record.inputs.items() if name in written_by(INGEST)}
        return self._stands(stage, turn, as_then) and self._changed_share < self.job.settings.discover.min_change

    @cached_property
    def _changed_share(self) -> float:
        (points,), scope = self._paths("points"), self.job.settings.discover
        return changed_share(scope, points, self._paths("products"), self._paths("crops"))

    def _run(self, stage: Stage, turn: _Turn) -> dict[str, float] | None:
        """Returns the size of the stage's workers, if it needed any."""
        job, key, folder = self.job, turn.key(), self.scope.new_folder(stage.name)
        replaced = self.state.stages[stage.name].outputs if stage.name in self.state.stages else {}
        previous = {name: job.workspace.root / artifact.path for name, artifact in replaced.items()}
        inputs = {name: self._paths(name) for name in turn.digests}
        step = Step(job, stage.name, turn.versions, turn.decisions, inputs, previous, folder, key)
        try:
            outcome = stage.run(step)
        except Exception:
            # If the disk is full, this makes room for the record of the failure.
            remove_folder(folder)
            raise
        outcome.drops = {reason: count for reason, count in outcome.drops.items() if count}
        written = {path.stem: path for path in folder.glob("*")}
        outputs = {
            # A folder is large, and only this turn's inputs give it.
            name: self.scope.artifact(path, fingerprint(key, name) if path.is_dir() else content_digest(path))
            for name, path in ((name, written[name]) for name in stage.writes)
        }
        self.state.stages[stage.name] = StageRecord(
            key=key, inputs=turn.digests, outputs=outputs, outcome=outcome, caches=sorted(step.caches_used)
        )
        vars(self).pop("_changed_share", None)
        self._settle_discovery()
        self.scope.save(self.state)
        return step.resources_used or None

    def _settle_discovery(self) -> None:
        """A discovery is finished when each of its stages has read what the others last wrote."""
        records = [self.state.stages[stage.name] for stage in DISCOVER if stage.name in self.state.stages]
        outputs = {name: artifact for record in records for name, artifact in record.outputs.items()}
        read = [(name, digests) for record in records for name, digests in record.inputs.items() if name in outputs]
        if len(records) == len(DISCOVER) and all(digests == [outputs[name].digest] for name, digests in read):
            self.state.complete = outputs
