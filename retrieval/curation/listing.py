"""Groups of duplicates as the command and the app show them."""

from typing import Any

from retrieval.results import Duplicates


def file_rows(groups: list[Duplicates]) -> list[dict[str, Any]]:
    """A row for each file, with its group's number and whether it is the best copy."""
    return [
        {"group": number, "copy": "other" if place else "best", "path": path}
        for number, group in enumerate(groups, 1)
        for place, path in enumerate(group.paths)
    ]


def summary(groups: list[Duplicates]) -> str:
    spare = sum(len(group.paths) - 1 for group in groups)
    return f"Groups: {len(groups):,}. Files beside the best copies: {spare:,}."
