import hashlib
import os

import pytest

from threatloom import ThreatloomError
from threatloom.hub import PublishedModel
from threatloom.storage import cached_folder, write_atomically

MODEL = PublishedModel("maker/model", "0" * 40, {"w.bin": hashlib.sha256(b"right").hexdigest()})


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "g.json").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(ThreatloomError, match="No space left"):
        write_atomically(tmp_path / "g.json", "new")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("g.json", "old")]


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "g.json").touch(0o600)
    write_atomically(tmp_path / "g.json", "new")
    assert (tmp_path / "g.json").stat().st_mode & 0o777 == 0o600


def test_an_interrupted_preparation_is_done_again_from_the_start(tmp_path, monkeypatch):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    monkeypatch.setenv("THREATLOOM_CACHE", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        cached_folder("entry", interrupted)
    folder = cached_folder("entry", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]
    assert cached_folder("entry", interrupted) == folder


def test_a_model_folder_is_checked_by_hash(tmp_path, monkeypatch):
    monkeypatch.setenv("THREATLOOM_MODELS", str(tmp_path))
    with pytest.raises(ThreatloomError, match="threatloom models FOLDER"):
        MODEL.fetch("w.bin")
    path = tmp_path / "maker" / "model" / "w.bin"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"wrong")
    with pytest.raises(ThreatloomError, match="hash differs"):
        MODEL.fetch("w.bin")
    path.write_bytes(b"right")
    assert MODEL.fetch("w.bin") == path
