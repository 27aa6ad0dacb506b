"""Putting files into a folder without ever overwriting one."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from indexers.errors import InputError


class Placer:
    """A taken name gets a number. A file that is already there is not placed twice."""

    def __init__(self, link: bool = False) -> None:
        self._link = link
        # Remembered, so that thousands of files of one name do not each try every number.
        self._names: dict[Path, Iterator[Path]] = {}

    def place(self, source: Path, folder: Path) -> Path:
        """Copy or link `source` into `folder`, and return its new path."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            wanted = folder / source.name
            for target in self._names.setdefault(wanted, numbered(wanted)):
                if not os.path.lexists(target):
                    self._write(source, target)
                    break
                if target.is_file() and filecmp.cmp(source, target, shallow=False):
                    break
        except OSError as error:
            raise InputError(f"Cannot put {source} into {folder}: {error.strerror}.") from error
        return target

    def _write(self, source: Path, target: Path) -> None:
        if self._link:
            target.symlink_to(source)
            return
        with source.open("rb") as original, target.open("xb") as copy:
            try:
                shutil.copyfileobj(original, copy)
                copy.flush()
            except BaseException:
                target.unlink()
                raise
        status = source.stat()
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def numbered(path: Path) -> Iterator[Path]:
    """The path, and then the same with -2, -3 and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")
