"""Reports: HTML pages that need no other file."""

import base64
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from indexers.atomic import replacing
from indexers.errors import PictureError
from retrieval.thumbnails import thumbnail


def write_page(package: str, path: Path, **values: Any) -> None:
    """Fill in a package's report.html. Values are escaped."""
    template = resources.files(package).joinpath("report.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True).render(**values)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def picture_address(path: Path) -> str:
    """A small copy of a picture as a data address, which is empty if it cannot be read."""
    with suppress(PictureError):
        return "data:image/jpeg;base64," + base64.b64encode(thumbnail(path, 192)).decode()
    return ""
