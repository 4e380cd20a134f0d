"""Score tables: every configuration of a real problem, evaluated at every rung.

    python -m experiments.tables FOLDER --rows 600

A table is an `.npz` file with `scores` (configurations x rungs, higher is better), `kind`
("folds", "curve" or "fidelities") and, if the rungs differ in cost, `costs`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import typer

from fidgate_ray.faces.replay import TABLE_KINDS, curves_of


class Table(NamedTuple):
    scores: np.ndarray
    kind: str
    costs: list[float] | None = None

    @property
    def curves(self):
        """The score at each rung."""
        return curves_of(self.scores, self.kind)

    def draw(self, seed):
        """Half of the rows, in a seeded order."""
        rows = np.random.default_rng(seed).permutation(len(self.scores))[: len(self.scores) // 2]
        return self._replace(scores=self.scores[rows])


def read(folder):
    tables = {}
    for file in sorted(Path(folder).glob("*.npz")):
        with np.load(file) as stored:
            costs = stored["costs"].tolist() if "costs" in stored else None
            tables[file.stem] = Table(stored["scores"].astype(float), str(stored["kind"]), costs)
    if not tables:
        raise typer.BadParameter(f"{folder} holds no .npz tables.")
    return tables


def build(folder: Path, rows: int = 600, seed: int = 0, only: str = ""):
    """Write a table for each problem whose name starts with ONLY."""
    from experiments.problems import studies

    folder.mkdir(parents=True, exist_ok=True)
    for name, study in studies().items():
        if name.startswith(only):
            with TemporaryDirectory() as run_dir:
                # A calibration that is the whole search measures every rung of every trial.
                result = study.tune(
                    rows, calibration=rows, seed=seed, run_dir=run_dir, progress=False
                )
            scores = result.scores * (1 if result.mode == "max" else -1)
            kind = TABLE_KINDS[result.ladder.kind]
            costs = {"costs": result.ladder.costs} if result.ladder.costs else {}
            np.savez(
                folder / name, scores=scores[np.isfinite(scores).all(axis=1)], kind=kind, **costs
            )
            print(f"{name}: {result.counts} in {result.seconds:.0f} s", flush=True)


if __name__ == "__main__":
    typer.run(build)
