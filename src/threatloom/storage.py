"""Files and cache entries that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from threatloom.errors import ThreatloomError


def write_atomically(path: Path, content: str) -> None:
    """Replace `path` with `content`. An existing file keeps its permissions."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():  # a pipe or a device
            path.write_text(content, encoding="utf-8", newline="")
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".threatloom-") as scratch:
            draft = Path(scratch, "draft")
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise ThreatloomError(f"{path}: cannot write: {error.strerror}.") from error


def cache_root() -> Path:
    return Path(os.environ.get("THREATLOOM_CACHE") or user_cache_path("threatloom"))


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """A folder in the cache, which `build` fills if it is new. `name` must reflect its content."""
    folder = cache_root() / name
    if folder.is_dir():
        return folder
    from filelock import FileLock

    draft = folder.with_name(f"{folder.name}.draft")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if not folder.is_dir():
                shutil.rmtree(draft, ignore_errors=True)  # what an interrupted run left
                draft.mkdir()
                build(draft)
                draft.rename(folder)
    except OSError as error:
        raise ThreatloomError(
            f"{folder}: cannot fill the cache: {error}. Set THREATLOOM_CACHE to another folder."
        ) from error
    return folder
