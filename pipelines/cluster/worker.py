"""What runs inside Ray's workers. Work is named by import path, so that the driver never imports torch."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from pipelines.workspace.cache import Cache


@dataclass(frozen=True)
class Call:
    """`target` is "module:name", called with a torch device and then `arguments`."""

    target: str
    arguments: tuple[Any, ...]


def run_call(call: Call, threads: int) -> Any:
    import torch

    torch.set_num_threads(threads)
    # Ray also schedules on GPUs that are only declared, so torch has the last word.
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return resolve_name(call.target)(device, *call.arguments)


def follow_call(call: Call, threads: int) -> Iterator[Any]:
    """What a generator yields, and then what it returns."""
    result = yield from run_call(call, threads)
    yield result


class ModelActor:
    """Holds one model at a time. The stages of a run share actors, which spares each the import of torch."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._loaded: dict[str, Callable[[list[Any]], Mapping[str, Any]]] = {}

    def fill(self, model: Call, cache: Cache, jobs: Mapping[str, Any]) -> int:
        """Run the model on the jobs and store the columns that it returns under their keys."""
        name = str(cache.folder)
        if name not in self._loaded:
            self._loaded.clear()
            self._loaded[name] = run_call(model, self._threads)
        cache.add(list(jobs), self._loaded[name](list(jobs.values())))
        return len(jobs)
