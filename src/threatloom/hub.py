"""Published models: from the Hugging Face hub or a local folder, always checked by hash."""

import hashlib
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from threatloom.errors import ThreatloomError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PublishedModel:
    name: str
    revision: str
    sha256: Mapping[str, str]  # by file name

    def fetch(self, file: str) -> Path:
        """One checked file. With THREATLOOM_MODELS set, it is `$THREATLOOM_MODELS/name/file`.

        Hashing is slow, so call this while building a cache entry, not in every run.
        """
        folder = os.environ.get("THREATLOOM_MODELS")
        path = Path(folder, self.name, file) if folder else self._download(file)
        try:
            with path.open("rb") as content:
                found = hashlib.file_digest(content, "sha256").hexdigest()
        except OSError as error:
            raise ThreatloomError(
                f"{path}: {error.strerror}. Fill the folder with `threatloom models FOLDER`."
            ) from error
        if found != self.sha256[file]:
            raise ThreatloomError(
                f"{path}: not {file} of {self.name} at {self.revision[:7]} (its hash differs). "
                "Delete it and fetch it again."
            )
        return path

    def _download(self, file: str) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(held := try_to_load_from_cache(self.name, file, revision=self.revision), str):
            return Path(held)
        log.info("Downloading %s of %s (first run only)", file, self.name)
        try:
            return Path(hf_hub_download(self.name, file, revision=self.revision))
        except Exception as error:  # the hub's client raises its transport's errors as they come
            raise ThreatloomError(
                f"{self.name}: cannot download {file} ({type(error).__name__}). Check the network, "
                "or set THREATLOOM_MODELS to a folder made by `threatloom models FOLDER`."
            ) from error
