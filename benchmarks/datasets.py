"""The data folder's layout, and the arguments that quality benchmarks share."""

import argparse
import csv
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.measure import MODEL
from retrieval import Library


@contextmanager
def arguments_and_library(
    description: str | None, *, peer: bool = False
) -> Iterator[tuple[argparse.Namespace, Library]]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=lambda typed: Path(typed).resolve())
    parser.add_argument("--library", help="keeps the vectors between runs")
    parser.add_argument("--work", help="keeps generated inputs between runs")
    parser.add_argument("--half", choices=["odd", "even", "all"], default="odd")
    if peer:
        parser.add_argument("--peer", help="rclip's command")
        parser.add_argument("--peer-index", type=Path, help="the peer's database, which is deleted")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as work,
        Library(arguments.library or work, model=MODEL) as library,
    ):
        yield arguments, library


def half_of(items: list[Any], half: str) -> list[Any]:
    """Settings were chosen on the even-numbered files, so the odd-numbered ones are reported."""
    return items if half == "all" else items[half == "odd" :: 2]


def table(path: Path) -> list[list[str]]:
    """A CSV's rows without its header."""
    return list(csv.reader(path.read_text("utf-8").splitlines()))[1:]
