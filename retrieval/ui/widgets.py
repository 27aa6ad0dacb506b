"""The picture grid and the confusion matrix, which are drawn in the browser."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

import streamlit as st

from retrieval.ui.session import library, readable

PAGE_SIZE = 48
OPEN = ("open", "⤢", "Large view")


@dataclass(frozen=True)
class Event:
    """What was clicked, with the pictures that it was done to."""

    action: str = ""
    paths: list[Path] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def to_id(path: Path) -> str:
    """A path as ASCII, for the page and the address."""
    return quote_from_bytes(os.fsencode(path))


def to_path(identifier: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(identifier)))


def take_event(name: str) -> Event:
    """A widget's last event, once. Screens handle it before they draw the widget again."""
    raw = st.session_state.pop(f"{name}-event", None)
    return Event(raw["action"], list(map(to_path, raw.get("ids", ()))), raw) if raw else Event()


def page_number(event: Event, view: object) -> int:
    """The page in the address. It starts again from 1 when `view` changes."""
    if event.action == "page":
        st.query_params["page"] = event.details["page"]
    elif st.session_state.get("view", view) != view:
        st.query_params.pop("page", None)
    st.session_state["view"] = view
    typed = st.query_params.get("page", "")
    return min(max(1, int(typed)), 10_000) if typed.isdecimal() else 1


def page_count(pictures: int) -> int:
    return max(1, -(-pictures // PAGE_SIZE))


def page_of(items: Sequence[Any], page: int) -> Sequence[Any]:
    """That page of the items, or the last if there are fewer."""
    start = (min(page, page_count(len(items))) - 1) * PAGE_SIZE
    return items[start : start + PAGE_SIZE]


def data_address(jpeg: bytes | None) -> str | None:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode() if jpeg else None


def grid(
    name: str,
    tiles: Sequence[tuple[Path, str]],
    *,
    page: int = 1,
    total: int = 0,
    empty: str = "Nothing here.",
    tools: Sequence[tuple[str, str, str]] = (),
    actions: Sequence[tuple[str, str]] = (),
    groups: Sequence[tuple[str, str, int | None]] = (),
    group: str = "",
    names: Sequence[str] = (),
    undo: bool = False,
    scope: str = "",
    cells: Sequence[tuple[int, int]] = (),
    chosen: Path | None = None,
) -> None:
    """One page of `total` pictures, each a path and a caption.

    `tools` (action, sign, title) sit on each picture. With `actions` (action, title), pictures can
    be ticked, and stay so while `scope` is the same. `groups` (key, title, size) are chips above.
    With `cells` (row, column) it is a map, on which the `chosen` picture is marked.
    """
    jpegs = library().thumbnails([path for path, _ in tiles])
    items = [
        {
            "id": to_id(path),
            "name": readable(path.name),
            "caption": caption,
            "image": data_address(jpeg),
        }
        for (path, caption), jpeg in zip(tiles, jpegs, strict=True)
    ]
    pages = page_count(total)
    data = {"name": name, "items": items, "page": min(page, pages), "pages": pages, "empty": empty}
    data |= {"tools": tools, "actions": actions, "groups": groups, "group": group}
    data |= {"cells": cells, "chosen": chosen and to_id(chosen)}
    _mount("grid", name, data | {"names": names, "undo": undo, "scope": f"{scope} {group}"})


def matrix(
    name: str, classes: Sequence[str], counts: list[list[int]], chosen: Sequence[str] | None
) -> None:
    """A confusion matrix. A click on a cell is an event whose `pair` is the truth and the
    answer.
    """
    _mount("matrix", name, {"classes": classes, "counts": counts, "chosen": chosen})


def _mount(kind: str, name: str, data: dict[str, Any]) -> None:
    def remember() -> None:
        st.session_state[f"{name}-event"] = st.session_state[name].get("event")

    _component(kind)(key=name, data=data, on_event_change=remember)


@st.cache_resource(show_spinner=False)
def _component(kind: str) -> Any:
    css, js = (
        resources.files(__package__).joinpath(f"{kind}.{end}").read_text("utf-8")
        for end in ("css", "js")
    )
    return st.components.v2.component(f"protolens_{kind}", css=css, js=js)
