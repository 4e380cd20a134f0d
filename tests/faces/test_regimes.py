from pathlib import Path

import numpy as np
import pytest

import fidgate_ray as fg
from fidgate_ray.faces.regimes import published
from fidgate_ray.faces.regimes.view import figure_at
from tests.helpers import cli, replay


def test_every_published_figure_agrees_with_a_fresh_computation():
    draws = 4000
    study = cli("replay", "--draws", draws, "--workers", 0)
    compared = 0
    for regime in published.CASES:
        for path, expected in study[regime]["published"].items():
            value, error = figure_at(study[regime], path)
            allowed = 3 * error * np.sqrt(draws / published.DRAWS)
            assert abs(value - expected) <= allowed, (regime, path)
            compared += 1
    assert compared == 33


def test_the_numbers_are_the_same_at_any_worker_count(shared_ray):
    first, *others = (cli("replay", "--draws", 1700, "--workers", count) for count in (0, 1, 3))
    assert others == [first, first]


def test_the_vectorised_race_is_the_halving_policy():
    naive = cli("replay", "--draws", 30, "--regime", "moderate", "--seed", 4)["moderate"]["naive"]
    tables = published.CASES["moderate"].regime.draw(np.random.default_rng([4, 0]), (30, 400, 8))
    winners = [replay(table, "curve", policy="halving", gate=False).best_score for table in tables]
    assert naive["regret"] == pytest.approx(np.mean(tables[..., -1].max(axis=1) - winners))


def test_policies_and_sweeps_go_beyond_the_published_study():
    study = cli(
        "replay", "--draws", 20, "--regime", "moderate", "--policies", "--sweeps", "--out", "out"
    )
    asha, guarded = (study["moderate"]["asynchronous"][name] for name in ("asha", "guarded"))
    assert guarded["found"] > asha["found"] and guarded["cost"] > asha["cost"]
    rungs = [point["gated"]["rung"] for point in study["sweeps"]["noise"]]
    assert rungs == sorted(rungs) and (rungs[0], rungs[-1]) == (1, 8)
    assert {file.name for file in Path("out").iterdir()} == {
        "regimes.json",
        "regimes.png",
        "sweeps.png",
    }


@pytest.mark.parametrize(
    "words",
    [
        ("--draws", 0),
        ("--noise", -1),
        ("--workers", -1),
        ("--configurations", 10**7, "--rungs", 99),
        ("--draws", 10**9, "--out", "taken"),
    ],
)
def test_bad_options_are_refused_before_any_work(words):
    Path("taken").touch()
    with pytest.raises(fg.UsageError):
        cli("replay", *words)
    assert [file.name for file in Path().iterdir()] == ["taken"]
