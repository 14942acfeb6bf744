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


@dataclass(frozen=True)
class Fill:
    """Run the model on the jobs, and store the columns that it returns under their keys."""

    model: Call
    cache: Cache
    jobs: Mapping[str, Any]


Piece = Call | Fill


class Worker:
    """Holds one model at a time."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._loaded: dict[Cache, Callable[[list[Any]], Mapping[str, Any]]] = {}

    def do(self, piece: Piece) -> Any:
        if isinstance(piece, Call):
            self._loaded.clear()
            return run_call(piece, self._threads)
        if piece.cache not in self._loaded:
            self._loaded.clear()
            self._loaded[piece.cache] = run_call(piece.model, self._threads)
        piece.cache.add(list(piece.jobs), self._loaded[piece.cache](list(piece.jobs.values())))
        return len(piece.jobs)
