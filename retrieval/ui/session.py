"""What screens share: the library, progress, and showing text as text."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from retrieval import Library, Reporter
from retrieval.ui.indexer import Indexer

LIBRARY_OPTIONS: dict[str, Any] = {}
LABEL_OPTIONS = {"label_set": "default"}
INDEXER = Indexer(lambda reporter: Library(reporter=reporter, **LIBRARY_OPTIONS))
_tab = threading.local()


class _TabReporter(Reporter):
    """Reports to the tab whose thread is doing the work."""

    def progress(self, stage: str, done: int, total: int) -> None:
        if place := getattr(_tab, "place", None):
            if done < total:
                place.progress(done / total, f"{stage}: {done:,} of {total:,}")
            else:
                place.empty()

    def notice(self, message: str) -> None:
        getattr(_tab, "notices", []).append(message)


@st.cache_resource(show_spinner=False)
def library() -> Library:
    """One for all tabs, so that each model is loaded once."""
    return Library(reporter=_TabReporter(), **LIBRARY_OPTIONS)


def label_set() -> str:
    """The set that every screen reads and writes."""
    return LABEL_OPTIONS["label_set"]


@contextmanager
def working() -> Iterator[None]:
    """Show the library's progress here while the block runs, and its notices afterwards."""
    _tab.place, _tab.notices = st.empty(), []
    try:
        yield
    finally:
        place, _tab.place = _tab.place, None
    place.empty()
    if _tab.notices:
        more = f"\n… and {len(_tab.notices) - 5:,} more." if len(_tab.notices) > 5 else ""
        with place:
            say("\n".join(_tab.notices[:5]) + more)


def readable(text: object) -> str:
    """Text that a page can hold, even for a file name that is not UTF-8."""
    return str(text).encode(errors="surrogateescape").decode(errors="replace")


def say(message: object, kind: str = "note") -> None:
    """A `note`, `good`, `problem` or `quiet` line. Streamlit's own would read it as Markdown."""
    role = "alert" if kind == "problem" else "status"
    st.html(f'<div class="said {kind}" role="{role}">{html.escape(readable(message))}</div>')


def folder_input() -> str | None:
    """A choice among the indexed folders, or any typed one under them. It lives in the address."""
    options = [readable(folder) for folder in library().status().folders]
    return st.selectbox(
        "Folder",
        options,
        None,
        key="folder",
        bind="query-params",
        placeholder="All folders",
        accept_new_options=True,
    )
