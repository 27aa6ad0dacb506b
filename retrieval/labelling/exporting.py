"""Stored labels: as a list, a table, a folder a class, or XMP sidecars."""

import itertools
import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from indexers.atomic import replacing
from indexers.catalog import labels, selection
from indexers.catalog.labels import CLASS, MODEL, PERSON
from indexers.errors import InputError
from retrieval.arguments import to_path
from retrieval.copying import Placer
from retrieval.results import StoredLabel
from retrieval.tables import csv_bytes
from retrieval.workspace import Workspace

PARTS = ("train", "validation", "test")
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_NAMESPACES = {"x": "adobe:ns:meta/", "protolens": "urn:protolens:1/"}


def stored_labels(
    workspace: Workspace, roots: list[bytes], label_set: str, confirmed: bool
) -> list[tuple[int, StoredLabel]]:
    """Each label of each present file, with its picture."""
    files = selection.files(workspace.database, selection.Selection(tuple(roots)))
    rows_of = defaultdict(list)
    for row in labels.of_pictures(workspace.database, label_set, {file.picture for file in files}):
        if row.source == PERSON or not confirmed:
            rows_of[row.picture].append(
                (row.label, row.source, row.role, bool(row.applies), row.confidence)
            )
    return [
        (file.picture, StoredLabel(to_path(file.path), *row))
        for file in files
        for row in rows_of[file.picture]
    ]


def to_table(rows: list[StoredLabel], path: Path) -> int:
    """A table that `import_labels` reads back whole."""
    with replacing(path) as file:
        file.write(csv_bytes(map(vars, rows)))
    return len(rows)


def to_folders(
    workspace: Workspace,
    roots: list[bytes],
    rows: list[tuple[int, StoredLabel]],
    target: Path,
    link: bool,
    split: Sequence[float] | str | None,
) -> int:
    """One file of each picture, under `target/[PART/]CLASS`, and a table of what is whose."""
    chosen = {
        p: row for p, row in reversed(rows) if row.role == CLASS and row.applies and row.label
    }
    if not chosen:
        raise InputError("No picture has a class. Label a folder first.")
    names = _folder_names(sorted({row.label for row in chosen.values()}))
    parts = _parts(workspace, chosen, list(names), split) if split else [""] * len(chosen)
    # An earlier export may have put a picture under another class or part, and would now leak.
    if (target / "labels.csv").exists():
        raise InputError(f"{target} holds an earlier export. Name a new folder.")
    placer, placed = Placer(link), []
    for done, (row, part) in enumerate(zip(chosen.values(), parts, strict=True), 1):
        if row.path.is_file():
            path = placer.place(row.path, target / part / names[row.label])
            placed.append(replace(row, path=path.relative_to(target)))
        else:
            workspace.reporter.notice(f"Skipped {row.path}: the file is not there")
        workspace.reporter.progress("Exporting", done, len(chosen))
    _write_new(
        target / "labels.csv", csv_bytes(map(vars, sorted(placed, key=lambda row: row.path)))
    )
    everything = selection.pictures(workspace.database, selection.Selection(tuple(roots)))
    guesses, classless = sum(row.source == MODEL for row in placed), len(everything) - len(chosen)
    if guesses or classless:
        workspace.reporter.notice(
            f"Labels that are a model's guesses: {guesses:,}. Pictures left out, as they have no "
            f"class: {classless:,}."
        )
    return len(placed)


def to_sidecars(workspace: Workspace, rows: list[StoredLabel], target: Path) -> int:
    """`NAME.EXT.xmp` with the keywords, in the pictures' own folder structure under `target`."""
    keywords = defaultdict(list)
    for row in rows:
        if row.applies and row.label:
            keywords[row.path].append(row)
    common = os.path.commonpath([path.parent for path in keywords] or [target])
    written = 0
    for path, own in keywords.items():
        sidecar = target / path.parent.relative_to(common) / f"{path.name}.xmp"
        if _write_new(sidecar, _xmp(own)):
            written += 1
        else:
            workspace.reporter.notice(f"Skipped {sidecar}: it exists, and is not overwritten")
    return written


def _write_new(path: Path, content: bytes) -> bool:
    """False if another file has the name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return path.read_bytes() == content
    return True


def _xmp(rows: list[StoredLabel]) -> bytes:
    for prefix, address in _NAMESPACES.items():
        ElementTree.register_namespace(prefix, address)
    root = ElementTree.Element(f"{{{_NAMESPACES['x']}}}xmpmeta")
    graph = ElementTree.SubElement(root, f"{_RDF}RDF")
    about = ElementTree.SubElement(graph, f"{_RDF}Description", {f"{_RDF}about": ""})
    for name, members in (
        ("{http://purl.org/dc/elements/1.1/}subject", rows),
        (f"{{{_NAMESPACES['protolens']}}}guessed", [row for row in rows if row.source == MODEL]),
    ):
        bag = ElementTree.SubElement(ElementTree.SubElement(about, name), f"{_RDF}Bag")
        for label in dict.fromkeys(row.label for row in members):
            ElementTree.SubElement(bag, f"{_RDF}li").text = label
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8")


def _folder_names(classes: list[str]) -> dict[str, str]:
    """A distinct name for each class that is one plain folder on every system."""
    names: dict[str, str] = {}
    taken: set[str] = {"labels.csv"}
    for label in classes:
        plain = re.sub(r'[<>:"/\\|?*]|^\.|\.$', "_", label).encode()[:200].decode(errors="ignore")
        plain = re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", r"\1_", plain)
        candidates = itertools.chain([plain], (f"{plain}-{n}" for n in itertools.count(2)))
        names[label] = next(name for name in candidates if name.casefold() not in taken)
        taken.add(names[label].casefold())
    return names


def _parts(
    workspace: Workspace,
    chosen: dict[int, StoredLabel],
    classes: list[str],
    split: Sequence[float] | str,
) -> list[str]:
    import numpy as np

    from prototypes.evaluation.splits import deal
    from retrieval.curation.copies import groups_for_splitting

    try:
        shares = [float(n) for n in (re.split("[,/:]", split) if isinstance(split, str) else split)]
    except ValueError:
        shares = []
    if len(shares) not in (2, 3) or min(shares) < 0 or not 0 < sum(shares) < math.inf:
        raise InputError(
            f"The split {split!r} must be shares such as 80,10,10 or, without validation, 80,20."
        )
    number_of = {name: number for number, name in enumerate(classes)}
    y = np.array([number_of[row.label] for row in chosen.values()])
    groups = groups_for_splitting(workspace, list(chosen), y, workspace.usual_encoder())
    parts = deal(y, groups, np.array(shares) / sum(shares), seed=0)
    return [(PARTS if len(shares) == 3 else PARTS[::2])[part] for part in parts]
