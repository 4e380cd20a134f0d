"""Runs on the head as a short job, and prints an answer for the client to read from its log.

Ray Jobs has no download call. This needs nothing that Ray itself does not install.
"""

import base64
import io
import json
import sys
import zipfile
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from packaging.requirements import Requirement

from fidgate_ray.records.errors import StoreError
from fidgate_ray.store import database

MARK = "fidgate answer: "
_OUTPUTS = (".json", ".png")


def missing(*requirements: str) -> list[str]:
    """Those that this Python does not meet."""

    def is_met(requirement: Requirement) -> bool:
        try:
            return requirement.specifier.contains(metadata.version(requirement.name), True)
        except metadata.PackageNotFoundError:
            return False

    return [text for text in requirements if not is_met(Requirement(text))]


def overview(run_dir: str) -> dict[str, Any] | None:
    if not database.holds_run(run_dir):
        return None
    with database.reading(run_dir) as source:
        return database.overview(source)


def archive(run_dir: str) -> str:
    """A run, or the output of a regime study, as a zip file in base64."""
    folder, buffer = Path(run_dir).expanduser(), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        if (folder / "regimes.json").exists():
            for file in folder.iterdir():
                if file.suffix in _OUTPUTS:
                    bundle.write(file, file.name)
        else:
            with TemporaryDirectory() as scratch, database.reading(folder) as source:
                database.copy_to_file(source, Path(scratch) / database.FILE_NAME)
                bundle.write(Path(scratch) / database.FILE_NAME, database.FILE_NAME)
    return base64.b64encode(buffer.getvalue()).decode()


def main(errand: str, *arguments: str) -> None:
    errands: dict[str, Any] = {each.__name__: each for each in (missing, overview, archive)}
    try:
        reply = {"answer": errands[errand](*arguments)}
    except StoreError as error:
        reply = {"error": str(error)}
    print(f"\n{MARK}{json.dumps(reply)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
