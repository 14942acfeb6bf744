"""What every reader gives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from pipelines.errors import PinstripeError

ROWS_AT_ONCE = 16_384
# Between the values of an element or key that a record repeats.
BETWEEN = "\x1f"

IsHeader = Callable[[list[str]], bool]
Wanted = Callable[[str], bool]


@dataclass(frozen=True)
class Batch:
    """Some rows, as a column of text under each heading, with each row's line or number.

    With `repeats`, a cell may hold several values.
    """

    lines: Sequence[int]
    headings: list[str]
    columns: list[pa.Array]
    repeats: bool = False


@dataclass
class Reader:
    """`faults` has the line and the fault of each row that was skipped, and `cut_at` where the file stops short."""

    kind: str
    headings: list[str]
    faults: list[tuple[int, str]] = field(default_factory=list)
    cut_at: int | None = None

    def batches(self, wanted: Wanted, nested_variants: bool) -> Iterator[Batch]:
        raise NotImplementedError


class NoHeaderError(Exception):
    """Its argument is the row that looks most like one."""


@contextmanager
def open_text(path: Path, name: str, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except OSError as error:
        raise PinstripeError(f"cannot read {name}: {error.strerror}") from error
    except UnicodeError as error:
        raise PinstripeError(f'{name} is not {encoding} text: set parse.encoding, as "cp1252" or "utf-16"') from error
