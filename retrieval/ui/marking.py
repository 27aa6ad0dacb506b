"""Turning clicks on a grid into stored verdicts, with undo."""

from pathlib import Path

import streamlit as st

from retrieval.ui.session import library
from retrieval.ui.widgets import Event


def apply(event: Event, role: str, shown: dict[Path, str]) -> None:
    """Store a verdict. `shown` is the label that each picture had on the screen."""
    history = st.session_state.setdefault(f"history-{role}", [])
    if event.action == "undo" and history:
        for change in reversed(history.pop()):
            library().undo(change)
    elif event.action == "name":
        history.append([library().mark(event.paths, event.details["name"], role=role)])
    elif event.action == "none":
        history.append([library().mark(event.paths, verdict="none")])
    elif event.action in ("right", "wrong"):
        by_label: dict[str, list[Path]] = {}
        for path in filter(shown.__contains__, event.paths):
            by_label.setdefault(shown[path], []).append(path)
        history.append(
            [
                library().mark(paths, label, verdict=event.action, role=role)
                for label, paths in by_label.items()
            ]
        )


def can_undo(role: str) -> bool:
    return bool(st.session_state.get(f"history-{role}"))
