"""An evaluation as one HTML page that needs no other file."""

import base64
from collections import Counter
from contextlib import suppress
from importlib import resources
from pathlib import Path

import jinja2

from indexers.atomic import replacing
from indexers.errors import PictureError
from retrieval.results import Evaluation, Prediction
from retrieval.thumbnails import thumbnail

_MOST_MISTAKES = 60
_MOST_CLASSES_IN_MATRIX = 60


def write_report(results: list[Evaluation], path: Path) -> None:
    """All heads in a table; the best one's matrix, classes and worst mistakes."""
    best = results[0]
    by_f1 = sorted(range(len(best.classes)), key=lambda n: best.per_class[best.classes[n]].f1)
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        results=results,
        best=best,
        shown=sorted(by_f1[:_MOST_CLASSES_IN_MATRIX]),
        mistakes=[(mistake, _data_address(mistake.path)) for mistake in _worst(results)],
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _worst(results: list[Evaluation]) -> list[Prediction]:
    """The best head's mistakes: first those that most heads and draws make, then common pairs."""
    made = Counter(p for result in results for p in result.predictions if p.truth != p.predicted)
    own = dict.fromkeys(p for p in results[0].predictions if p in made)
    pairs = Counter((mistake.truth, mistake.predicted) for mistake in own)
    return sorted(own, key=lambda p: (-made[p], -pairs[p.truth, p.predicted], p.truth))[
        :_MOST_MISTAKES
    ]


def _data_address(path: Path) -> str:
    with suppress(PictureError):
        return "data:image/jpeg;base64," + base64.b64encode(thumbnail(path, 192)).decode()
    return ""
