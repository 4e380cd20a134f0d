"""Puts a fetched run in a local directory, without ever replacing work that only exists there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.places import RUNS_FOLDER, without_secrets
from fidgate_ray.store import database
from fidgate_ray.store.mirror import read_run
from fidgate_ray.store.snapshot import Snapshot
from fidgate_ray.store.writer import Store


@contextmanager
def delivery(run_dir: str, to: str | os.PathLike[str] | None) -> Iterator[tuple[Path, Path]]:
    """Yields a scratch directory to fill, and the directory that its files then move to."""
    name = Path(without_secrets(run_dir).partition("?")[0]).name
    folder = Path(to or Path(RUNS_FOLDER) / name).expanduser()
    with Store(str(folder)) as store, TemporaryDirectory(dir=folder) as temporary:
        scratch = Path(temporary)
        yield scratch, folder
        here = store.earlier()
        if here and not _is_continued_by(here, Snapshot.read(scratch)):
            raise UsageError(
                f"{folder} holds trials that the fetched run lacks. Fetch to another directory."
            )
        for file in scratch.iterdir():
            if file.is_file():
                database.install(file, folder / file.name)


def fetch_stored(uri: str, to: str | os.PathLike[str] | None) -> Path:
    """A run at a storage URI needs no cluster."""
    snapshot = read_run(uri)
    with delivery(uri, to) as (scratch, folder):
        database.copy_to_file(snapshot.connection, scratch / database.FILE_NAME)
    return folder


def _is_continued_by(earlier: Snapshot, later: Snapshot) -> bool:
    theirs = {row[:2]: row[2] for row in later.select("id, point, returned")}
    ours = earlier.select("id, point, returned")
    return all(row[:2] in theirs and theirs[row[:2]].startswith(row[2]) for row in ours)
