"""A run directory at a storage URI. The driver works on a local copy, and uploads it as it goes."""

import hashlib
import json
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fidgate_ray.records.errors import StoreError
from fidgate_ray.records.places import is_remote, without_secrets
from fidgate_ray.store import database
from fidgate_ray.store.snapshot import Snapshot

PUSH_EVERY_S = 2.0
LEASE_S = 20.0
_DOWNLOAD_ATTEMPTS = 5
_LEASE_FILE = "driver.json"
_log = logging.getLogger(__name__)


def read_run(run_dir: str) -> Snapshot:
    if not is_remote(run_dir):
        return Snapshot.read(run_dir)
    with TemporaryDirectory() as folder:
        if not Remote(run_dir).download(Path(folder) / database.FILE_NAME):
            raise StoreError(f"{without_secrets(run_dir)} holds no run. Check the URI.")
        return Snapshot.read(folder)


class Remote:
    """The files of one run in `pyarrow.fs` storage."""

    def __init__(self, uri: str) -> None:
        from pyarrow import fs

        self._fs, self.uri = fs, without_secrets(uri)
        with self._explained():
            self._storage, folder = fs.FileSystem.from_uri(uri)
        self._folder = folder.rstrip("/")

    def holds(self, name: str) -> bool:
        with self._explained():
            return bool(self._storage.get_file_info(f"{self._folder}/{name}").is_file)

    def download(self, file: Path) -> bool:
        """One request gives one version, but it asks for a length that was learnt just before."""
        if not self.holds(file.name):
            return False
        source = f"{self._folder}/{file.name}"
        with self._explained():
            for _ in range(_DOWNLOAD_ATTEMPTS):
                with self._storage.open_input_file(source) as stored:
                    expected, content = stored.size(), stored.read()
                if len(content) == expected == self._storage.get_file_info(source).size:
                    file.write_bytes(content)
                    return True
        raise StoreError(f"{self.uri} keeps changing while it is read. Try again.")

    def upload(self, file: Path) -> None:
        """An object store shows an upload whole or not at all; a file system needs a rename."""
        target = f"{self._folder}/{file.name}"
        with self._explained():
            if self._storage.type_name in ("s3", "gcs", "abfs"):
                self._fs.copy_files(str(file), target, destination_filesystem=self._storage)
            else:
                self._storage.create_dir(self._folder)
                draft = f"{target}.draft"
                self._fs.copy_files(str(file), draft, destination_filesystem=self._storage)
                self._storage.move(draft, target)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            cause = without_secrets(str(error))
            raise StoreError(
                f"Cannot use the storage at {self.uri}: {cause}. Check the URI and the credentials."
            ) from None


class Mirror:
    """A lease file keeps out a driver on another machine, which the local lock cannot see."""

    def __init__(self, uri: str) -> None:
        self._remote = Remote(uri)
        name = hashlib.sha256(self._remote.uri.encode()).hexdigest()[:16]
        self.folder = Path.home() / ".cache" / "fidgate" / name
        self._file = self.folder / database.FILE_NAME
        self._lease = self.folder / _LEASE_FILE
        self._holder = uuid.uuid4().hex

    def pull(self) -> None:
        """Make the local copy the latest: it is ahead only if it holds the last lease."""
        with TemporaryDirectory(dir=self.folder) as scratch:
            lease, stored = Path(scratch) / _LEASE_FILE, Path(scratch) / database.FILE_NAME
            last: dict[str, Any] = _read(lease) if self._remote.download(lease) else {}
            if last and last["holder"] == _read(self._lease).get("holder") and self._file.exists():
                return
            if (left := last.get("until", 0) - time.time()) > 0:
                raise StoreError(
                    f"Another driver is running {self._remote.uri}. Stop it or use another "
                    f"run_dir. If its machine is gone, try again in {left + 1:.0f} s."
                )
            if self._remote.download(stored):
                Snapshot.read(scratch)
                database.install(stored, self._file)
            else:
                self._file.unlink(missing_ok=True)

    @contextmanager
    def pushing(self) -> Iterator[None]:
        self._push(LEASE_S)
        stop = threading.Event()
        thread = threading.Thread(target=self._keep_pushing, args=(stop,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self._push(0)

    def _keep_pushing(self, stop: threading.Event) -> None:
        pause = PUSH_EVERY_S
        while not stop.wait(pause):
            start = time.monotonic()
            try:
                self._push(LEASE_S + 2 * pause)
            except (StoreError, OSError) as error:
                _log.warning("%s The run goes on, and is safe in %s.", error, self.folder)
            # A large run takes long to copy, and must not keep the driver from its work.
            pause = max(PUSH_EVERY_S, 5 * (time.monotonic() - start))

    def _push(self, lease_s: float) -> None:
        with TemporaryDirectory(dir=self.folder) as scratch:
            copy = Path(scratch) / database.FILE_NAME
            with database.reading(self.folder) as source:
                database.copy_to_file(source, copy)
            self._remote.upload(copy)
            lease = Path(scratch) / _LEASE_FILE
            lease.write_text(json.dumps({"holder": self._holder, "until": time.time() + lease_s}))
            self._remote.upload(lease)
            lease.replace(self._lease)


def _read(lease: Path) -> dict[str, Any]:
    return dict(json.loads(lease.read_text())) if lease.exists() else {}
