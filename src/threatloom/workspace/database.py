"""The SQLite file: making it, upgrading it, and transactions on it."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threatloom.errors import ThreatloomError, UsageError

APPLICATION_ID = int.from_bytes(b"TLom")
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))  # format N is the first N
BUSY_SECONDS = 60  # a writer holds the lock for one report or one decision

_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some space and run the command again; what is stored is safe.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space; what is stored is safe.",
    sqlite3.SQLITE_BUSY: "Another process is writing to it; try again when that is done.",
    sqlite3.SQLITE_NOTADB: "Give a workspace made by `threatloom add`, or a new name.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
    sqlite3.SQLITE_READONLY: "Check the permissions of the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "Check the permissions of the file and its folder.",
}


class StorageError(ThreatloomError):
    """The file cannot be read or written, so there is no point in going on to the next report."""


def storable(text: str) -> str:
    """SQLite refuses lone surrogates, as undecodable file names hold. Offsets are unchanged."""
    return text.encode("utf-8", "replace").decode()


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the transaction that makes a migration all or nothing."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


class Database:
    """One connection, which threads take in turn."""

    def __init__(self, path: Path, read_only: bool, create: bool) -> None:
        self.path, self._read_only = path, read_only
        self._lock = threading.RLock()
        if create and not read_only and not path.exists():
            self._create()
        if not path.is_file():
            cause = "is a folder, not a workspace" if path.is_dir() else "no such workspace"
            raise UsageError(f"{path}: {cause}; `threatloom add` makes one.")
        with self._explained():
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode={'ro' if read_only else 'rw'}",
                uri=True,
                timeout=BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One unchanging view of the file; with `write`, all of its changes or none."""
        if write and self._read_only:
            raise UsageError(f"{self.path}: is open for reading only.")
        with self._lock, self._explained(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if remedy is None:
                raise
            raise StorageError(f"{self.path}: {error}. {remedy}") from error

    def _create(self) -> None:
        """SQLite gives its side files the permissions of the main one."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        except OSError as error:
            raise ThreatloomError(f"{self.path}: cannot create: {error.strerror}.") from error

    def _format(self) -> int:
        owner, version, tables = self._connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        # SQLite takes a file of one byte for an empty database.
        if owner != APPLICATION_ID and (tables or self.path.stat().st_size % 512):
            raise UsageError(f"{self.path}: not a Threatloom workspace; choose another file.")
        if version > len(MIGRATIONS):
            raise UsageError(
                f"{self.path}: workspace format {version}, but this version reads up to "
                f"{len(MIGRATIONS)}. Upgrade Threatloom."
            )
        return int(version)

    def _start_log(self) -> None:
        """SQLite does not wait for this lock, which two first openers may want at once."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _prepare(self) -> None:
        outdated = self._format() < len(MIGRATIONS)
        for setting in ("foreign_keys=ON", "secure_delete=ON", "synchronous=FULL"):
            self._connection.execute(f"PRAGMA {setting}")
        self._connection.execute("PRAGMA cache_size=-32768")  # KiB; the bound on its memory
        self._connection.execute("PRAGMA wal_autocheckpoint=16384")  # pages, so 64 MB
        if not outdated:
            return
        if self._read_only:
            raise UsageError(
                f"{self.path}: is empty or in an older format; "
                "`threatloom reports` brings it up to date."
            )
        if not self.path.stat().st_size:  # made by another program, such as mktemp or touch
            self.path.chmod(0o600)
        self._start_log()
        with self.transaction(write=True) as connection:
            for migration in MIGRATIONS[self._format() :]:
                for statement in _statements(migration.read_text("utf-8")):
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id={APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version={len(MIGRATIONS)}")
