"""The product as users start it: in a process of its own, with a Ray of its own."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import nbformat
import psutil
import pytest
from nbclient import NotebookClient

import fidgate_ray as fg
from tests.helpers import FIDGATE, cli, eventually, shell, spent_so_far

STUDY = """
import time
from ray import tune
import fidgate_ray as fg
from neighbour import noise

print("loading")

def objective(config, fold):
    print("evaluating")
    time.sleep(0.01)
    with open("calls", "a") as log:
        print(config["x"], fold, file=log)
    return config["x"] + noise()

study = fg.Study(objective, {"x": tune.uniform(0, 1)}, folds=8, mode="max")
"""


@pytest.fixture
def study_file():
    Path("my study").mkdir()
    Path("my study/neighbour.py").write_text(
        "import random\ndef noise(): return random.gauss(0, 0.1)"
    )
    Path("my study/study.py").write_text(STUDY)
    return "my study/study.py"


def as_a_new_user():
    private = ("RAY_AUTH", "RAY_ENABLE")
    return {name: value for name, value in os.environ.items() if not name.startswith(private)}


def test_embedded_ray_is_private_and_quiet_and_ctrl_c_leaves_a_run_to_resume(study_file):
    command = [*FIDGATE, "tune", study_file, "--num-samples", "150", "--run-dir", "run", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    driver = subprocess.Popen(command, env=as_a_new_user(), start_new_session=True, **pipes)
    eventually(lambda: spent_so_far("run"))
    family = psutil.Process(driver.pid).children(recursive=True)
    pids = {driver.pid, *(process.pid for process in family)}
    listening = {
        c.laddr.ip for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"
    }
    os.killpg(driver.pid, signal.SIGINT)
    out, err = driver.communicate()
    assert listening and listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert (driver.returncode, out) == (130, "")
    assert "To resume, use run_dir run" in err and "Traceback" not in err
    assert eventually(lambda: all(not p.is_running() or p.status() == "zombie" for p in family))
    assert fg.load("run").state == "interrupted"

    resumed = subprocess.run(command, env=as_a_new_user(), **pipes)
    assert json.loads(resumed.stdout)["full_cost"] == 1200
    expected = ("loading", "starting", "waiting", "calibrating", "searching", "done")
    assert all(line.startswith(expected) for line in resumed.stderr.splitlines()), resumed.stderr


def test_a_driver_killed_in_calibration_and_in_the_search_repeats_no_recorded_fold(study_file):
    words = ["tune", study_file, "--num-samples", "150", "--run-dir", "run", "--workers", "0"]
    for enough, has_gate in [(10, False), (300, True)]:
        driver = subprocess.Popen(
            [*FIDGATE, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        eventually(lambda enough=enough: spent_so_far("run") >= enough)
        driver.kill()
        driver.wait()
        assert (fg.load("run").gate.verdict != "pending") == has_gate
    stored = fg.load("run")
    recorded = {
        f"{x} {f}"
        for x, rung in stored.trials[["config/x", "rung"]].values
        for f in range(int(rung))
    }
    unsaved = len(Path("calls").read_text().splitlines()) - stored.spent
    Path("calls").unlink()
    final = json.loads(shell(*words, "--json").stdout)
    repeated = Counter(Path("calls").read_text().splitlines())
    assert not recorded & set(repeated)
    assert final["spent"] == stored.spent + repeated.total()
    assert final["gate"] == stored.gate.to_dict()
    assert unsaved <= 2 * 100  # A second of work for each kill.


def test_a_notebook_that_imported_ray_first_and_restarts_it_stays_on_loopback():
    cell = """
import psutil, ray, fidgate_ray as fg
study = fg.Study(lambda c, f: c["n"], {"n": range(50)}, folds=3, mode="max")
study.tune(workers=1)
ray.shutdown()
result = study.tune()
family = {process.pid for process in psutil.Process().children(recursive=True)}
hosts = {c.laddr.ip for c in psutil.net_connections() if c.pid in family and c.status == "LISTEN"}
assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}, hosts
result
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    NotebookClient(notebook).execute(env=as_a_new_user())
    assert (
        "The best of 50 configurations scores 49" in notebook.cells[0].outputs[-1].data["text/html"]
    )


def test_help_loads_neither_ray_nor_scikit_learn():
    code = (
        "import sys, fidgate_ray.faces.app; print({'ray', 'sklearn', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_errors_are_one_line_and_a_failing_status():
    outcome = shell("status", "nowhere")
    assert outcome.returncode == 1
    assert outcome.stderr == "error: nowhere holds no run: it has no run.sqlite. Check the path.\n"


def test_calibrate_tune_status_and_report_share_a_run():
    options = ["synthetic:good", "--workers", 0, "--run-dir", "fidgate_runs/good"]
    calibrated = cli("calibrate", *options)
    tuned = cli("tune", *options, "--risk", 0.02)
    assert tuned["gate"] == calibrated["gate"]
    assert calibrated["spent"] < tuned["spent"] < tuned["full_cost"] == 3200
    assert cli("status")["runs"][0]["best_score"] == tuned["best_score"]
    assert Path(cli("report", "fidgate_runs/good")["report"]).exists()


@pytest.mark.hungry
def test_a_worker_that_rays_memory_monitor_kills_fails_only_its_trial():
    script = """
import time
import numpy as np, ray
from ray._common.utils import get_system_memory
from ray._private.utils import get_used_memory
import fidgate_ray as fg

threshold = (get_used_memory() + 2e9) / get_system_memory()
monitor = {"memory_usage_threshold": threshold, "memory_monitor_refresh_ms": 50}
ray.init(address="local", include_dashboard=False, _system_config=monitor)

def objective(config, fold):
    hoard = [np.ones(25_000_000) for _ in range(20 * (config["n"] == 3))]
    time.sleep(5 * bool(hoard))
    return config["n"]

fg.Study(objective, {"n": range(6)}, folds=2, mode="max").tune(run_dir="run", workers=1)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    result = fg.load("run")
    assert result.counts == {"complete": 5, "failed": 1}
    assert "{'n': 3} failed at fold 0" in result.trials.reason.iloc[-1]
    assert "ran out of memory" in result.trials.reason.iloc[-1]
