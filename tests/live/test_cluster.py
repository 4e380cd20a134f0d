"""A real multi-node Ray on loopback, with token auth on, through the real Jobs API."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import boto3
import pytest
import ray
import yaml
from moto.server import ThreadedMotoServer
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.util.state import list_actors

import fidgate_ray as fg
from experiments.loopback import free_port, loopback_cluster
from tests.helpers import FIDGATE, ROOT, cli, eventually, here, noisy_study, shell, spent_so_far

# The label is the one that an autoscaler gives its nodes.
NODE = {"num_gpus": 1, "resources": {"licence": 1}, "labels": {"ray.io/node-group": "spot"}}
STUDY = """
import os, time
from pathlib import Path
import ray
import fidgate_ray as fg

def objective(config, fold):
    from neighbour import OFFSET
    held = ray.get_runtime_context().get_assigned_resources()
    assert len(ray.get_gpu_ids()) == held.get("licence", 0) == held.get("GPU", 0)
    Path({notes!r}, ray.get_runtime_context().get_node_id()).touch()
    time.sleep(0.2 if Path({notes!r}).with_name("slow").exists() else 0)
    return config["n"] + OFFSET + (config["n"] * fold) % 3

offset_file = Path("offset.csv").read_text()
needs = {{"gpu": 1, "licence": 1}} if "RAY_ADDRESS" in os.environ else None
study = fg.Study(objective, {{"n": range(300)}}, folds=4, mode="max", resources=needs)
"""


@pytest.fixture(scope="module")
def head():
    with loopback_cluster(nodes=0) as running:
        yield running


@pytest.fixture
def cluster(head):
    while head.node_count() < 2:
        head.add_node(**NODE)
    return head


@pytest.fixture
def study_file(tmp_path):
    folder = tmp_path / 'it\'s "my" study'
    folder.mkdir()
    (tmp_path / "nodes").mkdir()
    (folder / "a $tudy.py").write_text(STUDY.format(notes=str(tmp_path / "nodes")))
    (folder / "neighbour.py").write_text("OFFSET = int(open('offset.csv').read())")
    (folder / "offset.csv").write_text("1000")
    (folder / ".gitignore").write_text("*.csv")
    return folder / "a $tudy.py"


@pytest.fixture(scope="module")
def bucket():
    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    keys = {"aws_access_key_id": "key", "aws_secret_access_key": "hush", "region_name": "us-east-1"}
    boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", **keys).create_bucket(Bucket="runs")
    yield f"s3://key:hush@runs/{{}}?scheme=http&endpoint_override=127.0.0.1:{port}&region=us-east-1".format
    server.stop()


def nodes_used():
    return len(list(Path("nodes").iterdir()))


def test_requirements_are_installed_for_the_job(head, tmp_path):
    """First, while the head is alone: each node takes many seconds to build an environment."""
    wheel = tmp_path / "answer-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("answer.py", "VALUE = 42")
        archive.writestr(
            "answer-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1\n"
        )
        archive.writestr(
            "answer-1.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        )
        archive.writestr("answer-1.dist-info/RECORD", "")
    Path("study").mkdir()
    Path("study/requirements.txt").write_text(f"--no-index\n{wheel}\n")
    Path("study/s.py").write_text(
        "import answer, fidgate_ray as fg\nassert 'py_modules' in fg.__file__\n"
        "study = fg.Study(lambda c, f: answer.VALUE, {}, folds=1, mode='max')"
    )
    client = fg.Cluster(head.dashboard)
    run = client.submit("tune", "study/s.py", workers=0)
    client.wait(run)
    assert fg.load(client.fetch(run)).best_score == 42


def test_calibrate_then_tune_then_fetch_as_jobs(cluster, study_file):
    at = ["--address", cluster.dashboard]
    name = "a 'quoted' run"
    assert cli("submit", "calibrate", study_file, "--run-dir", name, "--wait", *at) == {
        "run_dir": name
    }
    calibrated = fg.load(cli("fetch", name, "here", *at)["run_dir"])
    cli("submit", *at, "tune", study_file, "--run-dir", name, "--risk", 0.02, "--wait")
    result = fg.load(cli("fetch", name, "here", *at)["run_dir"])
    assert result.best_config == {"n": 299}
    assert (result.gate, result.settings.risk) == (calibrated.gate, 0.02)
    status = cli("status", name, *at)
    assert (status["job_status"], status["spent"]) == ("SUCCEEDED", result.spent)
    assert [run["run_dir"] for run in cli("status", *at)["runs"]].count(name) == 1
    logs = cli("logs", name, *at)["logs"]
    assert "Winner" in logs
    assert (
        os.environ["RAY_AUTH_TOKEN"].encode()
        not in logs.encode() + Path("here/run.sqlite").read_bytes()
    )

    here(noisy_study(), 5, run_dir="mine")
    with pytest.raises(fg.UsageError, match="holds trials that the fetched run lacks"):
        fg.Cluster(cluster.dashboard).fetch(name, "mine")


def test_a_stopped_job_resumes_from_storage_on_another_machine(
    cluster, study_file, bucket, monkeypatch
):
    client, uri = fg.Cluster(cluster.dashboard), bucket("stopped")
    Path("slow").touch()
    client.submit("tune", study_file, run_dir=uri)
    eventually(lambda: spent_so_far(uri))
    with pytest.raises(fg.ClusterError, match="already running"):
        client.submit("tune", study_file, run_dir=uri)
    elsewhere = {"cwd": study_file.parent, "env": os.environ | {"HOME": str(Path.cwd())}}
    resume = ["tune", study_file, "--run-dir", uri, "--workers", 0, "--json"]
    assert "Another driver" in shell(*resume, **elsewhere).stderr
    client.stop(uri)
    status = client.status(uri)
    assert (status["job_status"], status["state"]) == ("STOPPED", "interrupted")
    assert "hush" not in client.logs(uri) + json.dumps(status)

    Path("slow").unlink()
    Path("ray_bootstrap_config.yaml").write_text("{}")
    finished = json.loads(shell(*resume[:-3], "--json", **elsewhere).stdout)
    assert finished["best_config"] == {"n": 299}
    assert fg.load(client.fetch(uri)).spent == finished["spent"] > status["spent"]


def test_the_regime_study_runs_as_a_job(cluster):
    client = fg.Cluster(cluster.dashboard)
    run = client.submit("replay", draws=120, workers=2, noise=[2.0])
    client.wait(run)
    remote = json.loads((client.fetch(run) / "regimes.json").read_text())
    assert remote == cli("replay", "--draws", 120, "--noise", 2, "--workers", 0)


def test_a_wrong_address_or_token_gets_one_line(cluster):
    wrong = os.environ | {"RAY_AUTH_TOKEN": "not-the-token"}
    refused = shell("status", "--address", cluster.dashboard, env=wrong)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1)
    assert "refused the token" in refused.stderr and "not-the-token" not in refused.stderr
    with pytest.raises(fg.ClusterError, match="No Ray cluster answers"):
        fg.Cluster(f"127.0.0.1:{free_port()}")


def test_studies_share_the_cluster_and_outlive_its_nodes(cluster, study_file):
    def start(run_dir):
        command = [
            *FIDGATE,
            "tune",
            study_file,
            "--run-dir",
            Path(run_dir).resolve(),
            "--policy",
            "full",
        ]
        return subprocess.Popen(
            command, env=cluster.environment, cwd=study_file.parent, stdout=sys.stderr
        )

    Path("slow").touch()
    drivers = [start("first")]
    try:
        eventually(lambda: nodes_used() == 2)
        waiting = [("state", "=", "PENDING_CREATION")]
        assert eventually(lambda: len(list_actors(cluster.dashboard, waiting)) == 2)
        drivers.append(start("second"))
        eventually(lambda: spent_so_far("second"))
        cluster.kill_node()
        cluster.kill_node()
        cluster.add_node(**NODE)
        eventually(lambda: nodes_used() == 3)
        Path("slow").unlink()
        assert [driver.wait(120) for driver in drivers] == [0, 0]
    finally:
        for driver in drivers:
            driver.kill()
    for run_dir in ("first", "second"):
        result = fg.load(run_dir)
        assert (result.counts, result.spent) == ({"complete": 300}, 1200)


def test_the_cluster_file_is_valid_and_closed_to_the_outside():
    config = prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))
    validate_config(config)
    node_types = config["available_node_types"]
    assert node_types.pop(config["head_node_type"])["resources"] == {"CPU": 0}
    assert all(
        t["node_config"]["InstanceMarketOptions"]["MarketType"] == "spot"
        for t in node_types.values()
    )
    setup = " ".join(config["head_setup_commands"] + config["worker_setup_commands"])
    assert f"=={ray.__version__}" in setup and "latest" not in setup
    head, worker = config["head_start_ray_commands"][-1], config["worker_start_ray_commands"][-1]
    assert "--dashboard-host=127.0.0.1" in head
    assert "RAY_AUTH_MODE=token" in head and "RAY_AUTH_MODE=token" in worker
