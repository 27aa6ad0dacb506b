"""What a file of vectors offers to an import, and reading an .npy piece by piece."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

ROWS_AT_ONCE = 20_000


class Rows(NamedTuple):
    """Vectors with their paths and, where the file has them, content hashes and times taken."""

    paths: list[str]
    vectors: np.ndarray
    hashes: Sequence[bytes] = ()
    taken: Sequence[str] = ()

    def usable(self) -> np.ndarray:
        """Which rows have a path, and a vector that is finite and not zero."""
        table = self.vectors
        lengths = np.einsum("ij,ij->i", table, table, dtype=np.float32, casting="unsafe")
        return np.isfinite(lengths) & (lengths > 0) & np.array(list(map(bool, self.paths)), bool)


@dataclass(frozen=True)
class VectorSource:
    """`count` rows of `width` numbers. `encoder` and `model` are empty if the file does not say.

    Relative paths may start from any of `bases`; the last is taken if the files are in none.
    """

    count: int
    width: int
    blocks: Callable[[], Iterator[Rows]]
    bases: list[Path]
    encoder: str = ""
    model: str = ""


class StreamedArray:
    """An .npy in an open file, which may be a member of a zip file."""

    def __init__(self, file: IO[bytes]) -> None:
        formats = np.lib.format
        old = formats.read_magic(file) == (1, 0)
        read_header = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
        self._file = file
        self.shape, self._by_column, self.dtype = read_header(file)
        if self.dtype.hasobject:
            raise ValueError("it holds Python objects")

    def blocks(self) -> Iterator[np.ndarray]:
        """ROWS_AT_ONCE rows at a time. An array that is stored by column is read whole."""
        starts = range(0, self.shape[0], ROWS_AT_ONCE)
        if self._by_column:
            whole = self._read(self.shape[::-1]).T
            yield from (whole[start : start + ROWS_AT_ONCE] for start in starts)
            return
        for start in starts:
            yield self._read((min(ROWS_AT_ONCE, self.shape[0] - start), *self.shape[1:]))

    def _read(self, shape: tuple[int, ...]) -> np.ndarray:
        content = self._file.read(int(np.prod(shape)) * self.dtype.itemsize)
        return np.frombuffer(content, self.dtype).reshape(shape)
