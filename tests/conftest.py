"""Keeps Ray on loopback and away from the real home directory, and shares one cluster."""

import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Short, because Ray's socket paths have a length limit. Ray reads most of these at import.
SCRATCH = Path(tempfile.mkdtemp(prefix="fg", dir="/tmp"))
# Without this file, a Ray head asks cloud metadata addresses who hosts it.
(SCRATCH / "ray_bootstrap_config.yaml").write_text("{}")
for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "FIDGATE_RUN_DIR", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(name, None)
os.environ.update(
    HOME=str(SCRATCH),
    RAY_TMPDIR=str(SCRATCH),
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN=secrets.token_hex(32),
    AWS_EC2_METADATA_DISABLED="true",
    # A job's command is `python`, which has to be this one.
    PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


def pytest_unconfigure():
    if "ray" in sys.modules:
        sys.modules["ray"].shutdown()
    shutil.rmtree(SCRATCH, ignore_errors=True)


@pytest.fixture(autouse=True)
def in_a_fresh_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_ray():
    from fidgate_ray.backends import runtime

    runtime.connect()
