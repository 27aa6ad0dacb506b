"""Finding weights: the Hugging Face cache first, then the hub."""

import io
import os
from collections.abc import Sequence
from typing import Any

from indexers.errors import ModelError
from indexers.progress import Reporter

# Read when the hub client is imported: it then says nothing about this machine in its requests.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


class ModelRefused(ModelError):
    """The hub answered, and will not give this model."""


def cached(repository: str, filenames: Sequence[str]) -> str | None:
    """The first of the files that is on this machine. Makes no request."""
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(repository, name) for name in filenames)
    return next((path for path in found if isinstance(path, str)), None)


def fetch(repository: str, filenames: Sequence[str], reporter: Reporter) -> str:
    """The path of the first of the files that the repository has, downloaded if need be."""
    if path := cached(repository, filenames):
        return path
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Progress(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": False, "file": io.StringIO()})

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                reporter.progress(f"Downloading {repository} (MB)", self.n >> 20, self.total >> 20)

    for name in filenames:
        try:
            return hf_hub_download(repository, name, tqdm_class=Progress)
        except Exception as error:
            cause = error.__cause__ or error
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if status not in (403, 404):
                raise ModelError(
                    f"Cannot download {repository}: {str(cause).splitlines()[0]}. "
                    "Check the connection and the free disk space, and try again."
                ) from error
    raise ModelRefused(f"The model hub does not offer {repository} here (HTTP {status}).")
