"""Starting the app and a headless Chromium, for benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, sync_playwright


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium or Chrome on PATH, or else the one that `playwright install` fetched."""
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=next(found, None), args=quiet)


@contextmanager
def serving(
    command: Sequence[object], env: dict[str, str] | None = None, **options: Any
) -> Iterator[str]:
    """Run a command whose last word still needs a port, and give its address once it listens."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | (env or {})
    words = [*map(str, command), str(port)]
    with subprocess.Popen(words, env=environment, stdout=subprocess.DEVNULL, **options) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
