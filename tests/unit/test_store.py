import pickle
import resource
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import fidgate_ray as fg
from tests.helpers import ROOT, UNIT, here, noisy_study

FILE = Path("run/run.sqlite")


def test_a_loaded_run_equals_the_live_one_and_outlasts_its_directory():
    space = UNIT | {"shape": [(1, 2), None, "é\ud800"], "nested": {"flag": [True, False]}}
    live = here(noisy_study(space=space, mode="min"), 80, run_dir="a b?#%/run")
    loaded = fg.load("a b?#%/run")
    shutil.rmtree("a b?#%")
    for other in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert other.to_dict() == live.to_dict()
        pd.testing.assert_frame_equal(other.trials, live.trials)


def test_a_run_in_format_1_still_opens():
    result = fg.load(ROOT / "tests/fixtures/format-1")
    assert result.best_config == {"n": 38, "shape": (2, 3), "scale": 1.0}
    assert result.best_score == pytest.approx(38.0)
    assert result.counts == {"complete": 20, "failed": 1, "pruned": 19}
    assert (result.gate.rung, len(result.trials), result.full_cost) == (1, 40, 160)
    assert "gave nan" in result.trials.reason.iloc[-1]


def test_a_run_can_be_read_while_a_second_driver_is_refused():
    seen = []

    def objective(config, fold):
        seen.append(fg.load("run").state)
        with pytest.raises(fg.StoreError, match="Another driver"):
            here(noisy_study(), 5, run_dir="run")
        return 1

    assert here(fg.Study(objective, {}, folds=1, mode="max"), run_dir="run").best_score == 1
    assert seen == ["running"]


def newer(content):
    return content[:60] + (99).to_bytes(4) + content[64:]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "damaged"),
        (lambda content: b"not a database" * 99, "damaged"),
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: content[:-4096] + b"\xff" * 4096, "damaged"),
        (lambda content: content.replace(b'"policy"', b'"pol}cy"'), "damaged"),
        (newer, "Upgrade fidgate_ray"),
    ],
)
def test_an_unreadable_store_is_named_and_left_as_it_was(damage, message):
    here(noisy_study(), 300, run_dir="run")
    FILE.write_bytes(content := damage(FILE.read_bytes()))
    with pytest.raises(fg.StoreError, match=message):
        fg.load("run")
    with pytest.raises(fg.StoreError, match=message):
        here(noisy_study(), 400, run_dir="run")
    assert FILE.read_bytes() == content


def test_a_full_disk_keeps_what_was_stored():
    before = here(noisy_study(), 50, run_dir="run")
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(fg.StoreError, match="What was stored is intact"):
            here(noisy_study(), 20_000, run_dir="run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert fg.load("run").spent >= before.spent
    assert len(here(noisy_study(), 3000, run_dir="run").trials) >= 3000


def test_the_store_holds_no_pickle():
    here(noisy_study(space=UNIT | {"model": [Path("a"), len]}), 5, run_dir="run")
    with closing(sqlite3.connect(FILE)) as connection:
        template = connection.execute("SELECT value FROM facts WHERE name = 'study'").fetchone()[0]
    assert '{"repr": "<built-in function len>"}' in template
    assert {file.name for file in FILE.parent.iterdir()} <= {"run.sqlite", "driver.lock"}
