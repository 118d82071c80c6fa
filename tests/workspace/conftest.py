import sys

import pytest

from threatloom.cli.app import main
from threatloom.workspace import Workspace


@pytest.fixture
def store(tmp_path):
    with Workspace(tmp_path / "team.db", create=True) as workspace:
        yield workspace


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `threatloom` in this process, for its exit status, output and messages."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["threatloom", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return int(end.value.code or 0), *capsys.readouterr()

    return run
