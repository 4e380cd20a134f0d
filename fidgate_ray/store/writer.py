"""The driver's side of a run directory: one writer, saving as it goes."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fidgate_ray.records.errors import StoreError
from fidgate_ray.records.places import is_remote, without_secrets
from fidgate_ray.records.trial import Trial
from fidgate_ray.store import database
from fidgate_ray.store.mirror import Mirror
from fidgate_ray.store.rows import to_row
from fidgate_ray.store.snapshot import Snapshot, write

_LOCK = "driver.lock"


class Store:
    """Nothing on disk changes before `begin`. Without a `run_dir`, the run stays in memory."""

    def __init__(self, run_dir: str | None) -> None:
        self.name = run_dir and without_secrets(run_dir)
        self._mirror = Mirror(run_dir) if run_dir and is_remote(run_dir) else None
        self._folder = (
            self._mirror.folder if self._mirror else Path(run_dir or "/").expanduser().absolute()
        )
        self._file = self._folder / database.FILE_NAME
        self._cleanup = ExitStack()
        self._connection = database.in_memory()

    def __enter__(self) -> "Store":
        if self.name:
            with self._explained(), ExitStack() as cleanup:
                if not self._folder.exists():
                    self._folder.mkdir(parents=True, exist_ok=True)
                    cleanup.callback(self._remove_if_unused)
                cleanup.enter_context(FileLock(self._folder / _LOCK, timeout=0))
                if self._mirror:
                    self._mirror.pull()
                self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def earlier(self) -> Snapshot | None:
        """The run that the directory already holds."""
        return Snapshot.read(self._folder) if self.name and self._file.exists() else None

    def begin(self, facts: dict[str, Any], *, afresh: bool) -> None:
        with self._explained():
            if afresh:
                self._connection.executescript(database.SCHEMA)
                write(self._connection, facts, [])
            if not self.name:
                return
            if afresh:
                database.copy_to_file(self._connection, self._file)
            if self._mirror:
                self._cleanup.enter_context(self._mirror.pushing())
            self._connection = sqlite3.connect(self._file)
            self._cleanup.callback(self._close)
            for setting in ("trusted_schema = OFF", "journal_mode = WAL", "synchronous = NORMAL"):
                self._connection.execute(f"PRAGMA {setting}").fetchall()
            write(self._connection, facts, [])

    def save(self, facts: dict[str, Any], trials: Iterable[Trial]) -> None:
        with self._explained():
            write(self._connection, facts, map(to_row, trials))

    def snapshot(self) -> Snapshot:
        copy = database.in_memory()
        self._connection.backup(copy)
        return Snapshot(copy)

    def _remove_if_unused(self) -> None:
        if not self._file.exists():
            with suppress(OSError):
                (self._folder / _LOCK).unlink(missing_ok=True)
                self._folder.rmdir()

    def _close(self) -> None:
        # One plain file can be copied, and read on a read-only disk. A reader may prevent it.
        with suppress(sqlite3.Error):
            self._connection.executescript(
                "PRAGMA busy_timeout = 200; PRAGMA journal_mode = DELETE"
            )
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise StoreError(
                f"Another driver is running {self.name}. Wait for it, stop it, or use another "
                "run_dir. fg.load and `fidgate status` can read the run meanwhile."
            ) from None
        except (OSError, sqlite3.Error) as error:
            raise StoreError(
                f"Cannot write to {self.name}: {error}. What was stored is intact. If the disk "
                "is full or read-only, mend that and resume; otherwise use another run_dir."
            ) from error
