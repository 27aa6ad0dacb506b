"""Indexing in the background, for all tabs at once."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from retrieval import Library, ProtolensError, Reporter
from retrieval.results import Skipped


class Indexer(Reporter):
    """Works through a queue of folders on a thread, and remembers how far it is."""

    def __init__(self, open_library: Callable[[Reporter], Library]) -> None:
        self._open_library = open_library
        self._lock = threading.Lock()
        self._waiting: deque[str] = deque()
        self.state = ("", 0, 0)
        self.started = time.monotonic()
        self.messages: list[str] = []
        self.skipped: set[Skipped] = set()

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def add(self, folder: str) -> None:
        with self._lock:
            if folder not in self._waiting:
                self._waiting.append(folder)
                if len(self._waiting) == 1:
                    self.messages, self.skipped = [], set()
                    threading.Thread(target=self._work, daemon=True).start()

    def progress(self, stage: str, done: int, total: int) -> None:
        if stage != self.state[0]:
            self.started = time.monotonic()
        self.state = stage, done, total

    def notice(self, message: str) -> None:
        self.messages.append(message)

    def _work(self) -> None:
        while True:
            self.progress("Looking for pictures", 0, 0)
            try:
                with self._open_library(self) as library:
                    report = library.index(self._waiting[0])
                self.skipped |= set(report.skipped)
                if not report.embedded + report.unchanged:
                    self.notice(
                        f"There are no pictures in {self._waiting[0]}. Pick another folder."
                    )
            except (ProtolensError, OSError) as error:
                self.notice(str(error))
            except Exception:
                logging.getLogger(__name__).exception("Indexing failed")
                self.notice("Indexing stopped. Try again; the terminal has the details.")
            with self._lock:
                self._waiting.popleft()
                if not self._waiting:
                    return
