"""Files to stored vectors: every core reads, decodes and encodes a batch of its own."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

import numpy as np

from indexers import identity
from indexers.catalog import contents, vectors
from indexers.catalog.contents import Job, Outcome
from indexers.catalog.database import Database
from indexers.decode.read import read_file
from indexers.encoders.base import Encoder
from indexers.errors import PictureError
from indexers.machine import core_count
from indexers.progress import Reporter

# The most work that a killed run loses, apart from the batches under way.
_SECONDS_PER_COMMIT = 1.0


def embed(
    database: Database, name: str, encoder: Encoder, jobs: list[Job], reporter: Reporter
) -> set[Job]:
    """Do the jobs, and return those whose content had to be embedded."""
    stage = f"Indexing ({name})"
    reporter.progress(stage, 0, len(jobs))
    reader = BatchReader(database, name, encoder)
    embedded: set[Job] = set()
    failures: dict[bytes | None, Outcome] = {}
    unsaved: list[Outcome] = []
    all_copies: list[Outcome] = []
    done, saved_at = 0, time.monotonic()
    for outcomes, copies in _in_parallel(reader, jobs, encoder.batch):
        embedded.update(outcome.job for outcome in outcomes if outcome.vector)
        failures.update((outcome.hash, outcome) for outcome in outcomes if outcome.problem)
        unsaved += outcomes
        all_copies += copies
        done += len(outcomes) + len(copies)
        if time.monotonic() - saved_at >= _SECONDS_PER_COMMIT:
            contents.store(database, name, unsaved)
            unsaved, saved_at = [], time.monotonic()
        reporter.progress(stage, done, len(jobs))
    for copy in all_copies:
        if failure := failures.get(copy.hash):
            copy.problem, copy.try_again = failure.problem, failure.try_again
    contents.store(database, name, unsaved + all_copies)
    return embedded


class BatchReader:
    """Gives the outcomes of a batch and, apart, its copies of content that another job has."""

    def __init__(self, database: Database, name: str, encoder: Encoder) -> None:
        self._database = database
        self._name = name
        self._encoder = encoder
        self._claims: dict[bytes, Job] = {}
        self.stopped = threading.Event()

    def __call__(self, jobs: list[Job]) -> tuple[list[Outcome], list[Outcome]]:
        outcomes: list[Outcome] = []
        copies: list[Outcome] = []
        waiting, inputs = [], []
        for job in jobs:
            if self.stopped.is_set():
                return [], []
            outcome = Outcome(job)
            if (pixels := self._read(outcome)) is not None:
                waiting.append(outcome)
                inputs.append(pixels)
            is_copy = not outcome.problem and self._claims.get(outcome.hash or b"", job) != job
            (copies if is_copy else outcomes).append(outcome)
        if inputs:
            for outcome, vector in zip(
                waiting, self._encoder.encode(np.stack(inputs)), strict=True
            ):
                outcome.vector = vectors.to_blob(vector)
        return outcomes, copies

    def _read(self, outcome: Outcome) -> np.ndarray | None:
        """Fill in the outcome, and return the encoder's input if a vector is needed."""
        job = outcome.job
        try:
            with open(job.folder + job.name, "rb") as file:
                before = os.fstat(file.fileno())
                outcome.hash = identity.content_hash(file)
                seen, has_vector = contents.known(self._database, self._name, outcome.hash)
                if (seen and has_vector) or self._claims.setdefault(outcome.hash, job) != job:
                    return None
                picture = read_file(file, job.name, self._encoder.side)
                after = os.fstat(file.fileno())
            if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
                raise OSError(0, "it changed while it was being read")
        except PictureError as error:
            outcome.problem = str(error)
            return None
        except (OSError, MemoryError) as error:
            cause = getattr(error, "strerror", "there is not enough memory")
            outcome.problem, outcome.try_again = f"cannot be read: {cause}", True
            return None
        outcome.size, outcome.taken = picture.size, picture.taken
        outcome.sketch = identity.sketch(picture.image)
        return None if has_vector else self._encoder.fit(picture.image)


def _in_parallel(
    reader: BatchReader, jobs: list[Job], batch: int
) -> Iterator[tuple[list[Outcome], list[Outcome]]]:
    """Results as they come, with only a few batches handed out at any time."""
    batches = (jobs[start : start + batch] for start in range(0, len(jobs), batch))
    running: set[Future[tuple[list[Outcome], list[Outcome]]]] = set()
    with ThreadPoolExecutor(core_count()) as pool:
        try:
            while True:
                room = 2 * core_count() - len(running)
                running |= {pool.submit(reader, jobs) for jobs in islice(batches, room)}
                if not running:
                    return
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        finally:
            reader.stopped.set()
