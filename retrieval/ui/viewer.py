"""The large view of one picture."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from retrieval.results import StoredLabel
from retrieval.ui.session import label_set, library, readable, say

_SIDE = 1400


@st.dialog("Picture", width="large")
def view(path: Path, add_example: Callable[[str, Path], None] | None = None) -> None:
    """The picture with its path, date and labels. `add_example` takes `like` or `unlike`."""
    described = library().describe(path, label_set=label_set())
    (jpeg,) = library().thumbnails([path], side=_SIDE)
    if jpeg:
        st.image(jpeg, width="stretch")
    else:
        say(
            "This file has changed, or its drive is not there. Scan its folder again under Folders."
        )
    st.code(readable(path), language=None, wrap_lines=True)
    if described:
        facts = ["{} × {}".format(*described.size)] if described.size else []
        if described.date:
            how = "Taken" if described.date_source == "camera" else "File dated"
            facts.insert(0, f"{how} {described.date:%Y-%m-%d %H:%M}")
        lines = [" · ".join([*facts, *map(_describe, described.labels)])]
        say("\n".join(lines + [f"Also at {copy}" for copy in described.copies[:5]]), "quiet")
    if add_example:
        with st.container(horizontal=True):
            for kind, title in (("like", "More like this"), ("unlike", "Less like this")):
                if st.button(title):
                    add_example(kind, path)
                    st.rerun()


def _describe(row: StoredLabel) -> str:
    name = row.label or "in no class"
    how = "confirmed" if row.source == "person" else "guess"
    return f"{name} ({how})" if row.applies else f"not {name} ({how})"
