"""The frame around every screen."""

import logging
import time
from importlib import import_module, resources
from types import ModuleType

import streamlit as st

from retrieval import ProtolensError
from retrieval.ui import session

# A screen is one file in screens/ with a `show()`, and a line here.
SCREENS = {
    "search": ":material/search:",
    "label": ":material/label:",
    "evaluate": ":material/fact_check:",
    "curate": ":material/mop:",
    "inspect": ":material/frame_inspect:",
    "folders": ":material/folder:",
}


def run() -> None:
    """Draw the screen that the address asks for."""
    st.set_page_config(
        "Protolens", layout="wide", page_icon=str(resources.files(__package__) / "icon.svg")
    )
    st.html(f"<style>{resources.files(__package__).joinpath('app.css').read_text()}</style>")
    pages = [
        st.Page(
            _module(name).show, title=name.title(), icon=icon, url_path=name, default=not number
        )
        for number, (name, icon) in enumerate(SCREENS.items())
    ]
    page = st.navigation(pages, position="top")
    try:
        empty = not session.library().status().files
        with st.container(key="activity"):
            if session.INDEXER.busy:
                _activity(empty)
        if empty and page.url_path in ("", "label"):
            _module("folders").show()
        else:
            page.run()
    except (ProtolensError, OSError) as error:
        session.say(error, "problem")
    except Exception:
        logging.getLogger(__name__).exception("A screen failed")
        session.say(
            "Something went wrong. Reload the page; the terminal has the details.", "problem"
        )


def _module(name: str) -> ModuleType:
    return import_module(f"retrieval.ui.screens.{name}")


@st.fragment(run_every=0.5)
def _activity(was_empty: bool) -> None:
    indexer = session.INDEXER
    stage, done, total = indexer.state
    if not indexer.busy or (was_empty and session.library().status().files):
        st.rerun()
    text = f"{stage}: {done:,} of {total:,}" if total > 1 else f"{stage}…"
    if 0 < done < total:
        minutes = (time.monotonic() - indexer.started) * (total - done) / done / 60
        text += f", about {minutes:.0f} min left" if minutes >= 1 else ", under a minute left"
    st.progress(min(1.0, done / total) if total else 0.0, text)
