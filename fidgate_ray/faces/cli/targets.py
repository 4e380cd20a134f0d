"""Turns a command's target into a Study."""

import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import numpy as np
from ray import cloudpickle

from fidgate_ray.faces.study import Study
from fidgate_ray.objectives.synthetic import CONFIGURATIONS, REGIMES, RUNGS, read_row
from fidgate_ray.records.errors import UsageError, one_of

_MODULE = "fidgate_study"


def load_study(target: str) -> Study:
    if target.startswith("synthetic:"):
        return _synthetic(target.removeprefix("synthetic:"))
    file = Path(target).resolve()
    if not file.is_file() or file.suffix != ".py":
        raise UsageError(
            f"{target} is not a Python file. Give one that defines `study`, or "
            f"synthetic:{'|'.join(REGIMES)}."
        )
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(file)
    sys.path.insert(0, str(file.parent))
    SourceFileLoader(_MODULE, str(file)).exec_module(module)
    # Workers get its functions as values, and so do not load the file and its data again.
    cloudpickle.register_pickle_by_value(module)
    study = getattr(module, "study", None)
    if not isinstance(study, Study):
        raise UsageError(f"{target} must define `study = fidgate_ray.Study(...)` at its top level.")
    return study


def _synthetic(name: str) -> Study:
    regime = REGIMES[one_of("The synthetic regime", name, REGIMES)]
    table = regime.draw(np.random.default_rng(0), (CONFIGURATIONS, RUNGS))
    space = {"row": range(CONFIGURATIONS)}
    return Study(read_row, space, steps=RUNGS, mode="max", data=table, name=name)
