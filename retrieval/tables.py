"""Writing CSV that a spreadsheet shows and does not run."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, is_dataclass
from typing import Any, TextIO

# A spreadsheet takes a cell that starts like this for a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(file: TextIO, rows: Iterable[dict[str, Any]], columns: Sequence[str] = ()) -> None:
    """A header and the rows. `columns` is the header if there are none. Lists are joined by |."""
    writer, started = csv.writer(file), False
    for row in rows:
        if not started:
            writer.writerow(map(_cell, row))
            started = True
        writer.writerow(map(_cell, row.values()))
    if not started:
        writer.writerow(columns)


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = _text(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _text(value: Any) -> str:
    if is_dataclass(value) and not isinstance(value, type):
        return ": ".join(map(_text, astuple(value)))
    if isinstance(value, dict):
        return "|".join(f"{key}: {_text(item)}" for key, item in value.items())
    return "|".join(map(_text, value)) if isinstance(value, list | tuple) else str(value)
