"""The `examples` argument: files are stored as a person's labels, and pixels are only used."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from indexers.catalog.labels import CLASS
from indexers.decode import Source, read_picture
from indexers.machine import AnyPath, real_path
from retrieval.arguments import as_list
from retrieval.labelling import statements
from retrieval.labelling.sources import Entry, read_entries
from retrieval.spelling import Spelling
from retrieval.workspace import Workspace

Examples = Mapping[str, Source | Iterable[Source]] | AnyPath


@dataclass
class Taken:
    """The names that the examples gave, their stored pictures, and those that have no file."""

    names: list[str] = field(default_factory=list)
    pictures: set[int] = field(default_factory=set)
    images: list[tuple[str, Source]] = field(default_factory=list)


def take_examples(
    workspace: Workspace,
    examples: Examples | None,
    spelling: Spelling,
    *,
    label_set: str,
    encoders: Sequence[str],
    folders: Sequence[Path],
    role: str = CLASS,
) -> Taken:
    """Read, index and store examples: a folder a class, a table, or names with their pictures."""
    taken, entries = Taken(), []
    if isinstance(examples, Mapping):
        for typed, sources in examples.items():
            taken.names.append(name := spelling.add(typed))
            for source in as_list(sources):
                if isinstance(source, str | os.PathLike):
                    entries.append(Entry(os.fspath(source), name, os.fspath(source), role))
                else:
                    taken.images.append((name, source))
    elif examples is not None:
        read = read_entries(real_path(examples), workspace.reporter, folders, role=role)
        entries = statements.confirmed(read, role, workspace)
    located = statements.locate(workspace, entries, spelling, encoders)
    if isinstance(examples, Mapping):
        # A file that was named one by one is not passed over: this raises with the reason.
        for path in {entry.path for entry in entries} - {entry.path for _, entry in located}:
            read_picture(path)
    statements.store(workspace, label_set, located)
    taken.names += sorted({entry.label for _, entry in located if entry.label and entry.applies})
    taken.pictures = {picture for picture, _ in located}
    return taken
