"""Store a folder's finished trials in one SQLite file. docs/reference.md gives the format."""

import json
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from ...constructions.core.definition import Vector
from ...errors import InputError
from .folder_lock import FolderLock, in_use

FILE = "store.sqlite"
FORMAT_VERSION = 1
FILES_READ = "files_read"  # the one fact of a cell that later trials may add to
_APPLICATION = int.from_bytes(b"scol")
_SECONDS_BETWEEN_COMMITS = 1.0
_TABLES = (
    "CREATE TABLE cells (name TEXT PRIMARY KEY, facts TEXT NOT NULL, checksum INTEGER NOT NULL)",
    "CREATE TABLE batches (cell TEXT NOT NULL REFERENCES cells, first INTEGER NOT NULL, "
    "stop INTEGER NOT NULL, trials BLOB NOT NULL, checksum INTEGER NOT NULL, "
    "PRIMARY KEY (cell, first))",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def _checksum(label: str, content: bytes = b"") -> int:
    return zlib.crc32(content, zlib.crc32(label.encode()))


class Store:
    """A store of trials, which holds its folder's lock until it is closed or its process dies."""

    def __init__(self, path: Path | None, lock: FolderLock | None = None) -> None:
        self.path, self._lock, self._committed = path, lock, time.monotonic()
        self._held: dict[str, list[range]] = defaultdict(list)
        self._known: dict[str, str] = {}  # the facts of each cell, as JSON
        options = []
        if lock and not lock.system_has_locks:
            options.append("vfs=unix-none")  # nolock=1 still asks for a lock after a kill
        if lock and lock.read_only:
            options.append("mode=ro")
        # With an empty name, SQLite spills to a temporary file when the data outgrow its cache.
        name = f"{path.absolute().as_uri()}?{'&'.join(options)}" if path and options else path or ""
        self._db = sqlite3.connect(name, timeout=0.5, isolation_level=None, uri=bool(options))

    @classmethod
    @contextmanager
    def opened(cls, folder: Path | None) -> Iterator["Store"]:
        """Open a folder's store, creating it if need be, or a temporary store for None."""
        path = folder and folder / FILE
        try:
            with FolderLock(path) if path else nullcontext() as lock:
                store = cls(path, lock)
                try:
                    store._open()
                    try:
                        yield store
                    finally:
                        store.commit()
                finally:
                    store._db.close()
        except sqlite3.Error as error:
            raise _explained(path, error) from None

    def _confirm_lock(self) -> None:
        if self._lock:
            self._lock.confirm()

    def _refuse(self, cause: str) -> InputError:
        return InputError(f"{self.path} {cause} It has been left untouched.")

    def _open(self) -> None:
        # A rollback journal, unlike a write-ahead log, also works on a network's file system.
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        new = not (self.path and self.path.exists() and self.path.stat().st_size)
        self._db.execute("BEGIN" if self._lock and self._lock.read_only else "BEGIN EXCLUSIVE")
        application, version, tables = (
            self._db.execute(query).fetchone()[0]
            for query in ("PRAGMA application_id", "PRAGMA user_version", "PRAGMA schema_version")
        )
        # A first run that was killed leaves an empty file, perhaps only once it is rolled back.
        if not (application or tables) and (new or not self.path or not self.path.stat().st_size):
            for statement in _TABLES:
                self._db.execute(statement)
        elif application != _APPLICATION:
            raise self._refuse("is not a store of scolab's. Move it, or choose another folder.")
        elif version > FORMAT_VERSION:
            raise self._refuse(f"is of format {version}, from a newer scolab. Upgrade to open it.")
        elif not self._read_and_verified():
            raise self._refuse(_DAMAGED)
        self.commit()

    def _read_and_verified(self) -> bool:
        """Read the index and verify the checksums, as SQLite would not notice a changed number."""
        try:
            sound = self._db.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            for name, facts, checksum in self._db.execute(
                "SELECT name, facts, checksum FROM cells"
            ):
                sound &= checksum == _checksum(f"{name} {facts}")
                self._known[name] = facts
            query = "SELECT cell, first, stop, trials, checksum FROM batches"
            for name, first, stop, trials, checksum in self._db.execute(query):
                sound &= checksum == _checksum(f"{name} {first} {stop}", trials)
                self._held[name].append(range(first, stop))
        except (TypeError, UnicodeError):  # a value is no longer of the type that was written
            return False
        return bool(sound) and self._held.keys() <= self._known.keys()

    def commit(self) -> None:
        self._confirm_lock()
        if self._db.in_transaction:
            self._db.execute("COMMIT")
        self._committed = time.monotonic()

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed > _SECONDS_BETWEEN_COMMITS:
            self.commit()

    def missing(self, name: str, wanted: range) -> list[range]:
        """Return the ranges of the `wanted` trials that are not stored for this cell."""
        gaps, first = [], wanted.start
        for held in sorted(self._held.get(name, ()), key=lambda each: each.start):
            gaps.append(range(first, min(held.start, wanted.stop)))
            first = max(first, held.stop)
        return [gap for gap in (*gaps, range(first, wanted.stop)) if gap]

    def files_read(self, name: str) -> dict[str, str]:
        """Return the files that the user's code read for a cell's trials, with their states."""
        return dict(json.loads(self._known.get(name, "{}")).get(FILES_READ, {}))

    def add(self, name: str, facts: Mapping[str, Any], first: int, trials: Vector) -> None:
        """Add trials that are not yet stored, given as one row each, numbered from `first`."""
        if not self._db.in_transaction:
            self._confirm_lock()
            self._db.execute("BEGIN")
        read = facts.get(FILES_READ, {})
        noted = self.files_read(name) if read else {}
        if name not in self._known or read.keys() - noted.keys():
            more = {FILES_READ: read | noted} if read else {}
            text = self._known[name] = json.dumps({**facts, **more}, allow_nan=False)
            self._db.execute(
                "INSERT INTO cells VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE "
                "SET facts = excluded.facts, checksum = excluded.checksum",
                (name, text, _checksum(f"{name} {text}")),
            )
        stop, content = first + len(trials), trials.astype("<f8", copy=False).tobytes()
        batch = name, first, stop, content, _checksum(f"{name} {first} {stop}", content)
        self._db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?)", batch)
        self._held[name].append(range(first, stop))
        self.commit_if_due()

    def cells(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, facts in self._db.execute("SELECT name, facts FROM cells ORDER BY rowid"):
            if name in self._held:
                yield name, json.loads(facts)

    def batches(self, name: str, below: int = 2**62) -> Iterator[tuple[int, Vector]]:
        """Yield each batch's first trial number and rows, in order, up to the trial `below`."""
        query = (
            "SELECT first, stop, trials FROM batches WHERE cell = ? AND first < ? ORDER BY first"
        )
        for first, stop, content in self._db.execute(query, (name, below)):
            yield first, np.frombuffer(content, "<f8").reshape(stop - first, -1)[: below - first]


_DAMAGED = "is damaged. Move it away, and the sweep will start afresh; or restore a copy of it."


def _explained(path: Path | None, error: sqlite3.Error) -> InputError:
    code, where = getattr(error, "sqlite_errorcode", 0) & 0xFF, path or "the temporary store"
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return in_use(where)
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOMEM):
        return InputError(
            f"cannot read or write {where}: {error}. Free some space, or wait until its disk is "
            "back, and run the same command: it goes on from what is stored."
        )
    if code == sqlite3.SQLITE_FULL:
        return InputError(
            f"cannot write to {where}: {error}. Free some space, and run the same command: it "
            "goes on from what is stored."
        )
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
        return InputError(f"cannot open {where}: {error}. Choose a folder that you may write to.")
    other = "is not a store of scolab's, or " if code == sqlite3.SQLITE_NOTADB else ""
    return InputError(f"{where} {other}{_DAMAGED} It has been left untouched.")
