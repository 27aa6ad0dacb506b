"""Starting Streamlit with our settings, whatever the folder and the user's own configuration."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamlit.web import cli

from retrieval import Library
from retrieval.ui import session


def serve(folder: str | None, port: int | None, label_set: str, **library_options: Any) -> None:
    """Run until interrupted."""
    # A wrong library or model is reported in the terminal, before anything starts.
    Library(**library_options).close()
    session.LIBRARY_OPTIONS.update(library_options)
    session.LABEL_OPTIONS["label_set"] = label_set
    if folder:
        session.INDEXER.add(folder)
    here = Path(__file__).parent
    flags = list(_flags(tomllib.loads((here / "streamlit.toml").read_text("utf-8"))))
    flags += [f"--server.port={port}"] if port else []
    cli.main(["run", str(here / "main.py"), *flags], prog_name="streamlit")


def _flags(settings: dict[str, Any], prefix: str = "--") -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flags(value, f"{prefix}{name}.")
        else:
            yield from (
                f"{prefix}{name}={item}" for item in (value if isinstance(value, list) else [value])
            )
