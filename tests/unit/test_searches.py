import math

import numpy as np
import pytest
from ray import tune
from ray.tune.search import ConcurrencyLimiter, Searcher
from ray.tune.search.optuna import OptunaSearch
from scipy import stats

import fidgate_ray as fg
from tests.helpers import UNIT, decisions, here, noisy_study

MIXED = {
    "x": tune.uniform(-5, 5),
    "rate": tune.loguniform(1e-5, 1),
    "model": {"depth": tune.randint(1, 20), "kind": ["a", "b", "c"]},
    "decay": stats.expon(),
    "fixed": 7,
}


def bowl(config, fold):
    model = config["model"]
    distance = (
        (config["x"] - 1) ** 2 + (math.log10(config["rate"]) + 3) ** 2 + abs(model["depth"] - 6) / 3
    )
    return distance + (model["kind"] != "b") + config["decay"] + 0.05 * np.random.normal()


def configs(space, count=None, **options):
    seen = []
    here(fg.Study(lambda c, f: seen.append(c) or 0, space, folds=1, mode="max"), count, **options)
    return seen


@pytest.mark.parametrize("search", ["random", "grid", "hill", "genetic"])
def test_a_small_space_is_run_once_each(search):
    seen = configs({"a": [1, 2], "b": tune.grid_search(["x", "y", "z"])}, 100, search=search)
    assert sorted((c["a"], c["b"]) for c in seen) == [(a, b) for a in (1, 2) for b in "xyz"]


def test_each_kind_of_domain_keeps_its_type_and_bounds():
    space = MIXED | {
        "q": tune.qrandint(0, 10, 5),
        "n": stats.randint(3, 6),
        "layers": [[64, 64], [128]],
        "twice": tune.sample_from(lambda config: 2 * config["model"]["depth"]),
        "old": tune.sample_from(lambda spec: spec.config.twice + 1),
    }
    for config in configs(space, 60):
        assert type(config["model"]["depth"]) is int and 1e-5 <= config["rate"] <= 1
        assert config["q"] in (0, 5, 10) and config["n"] in (3, 4, 5) and config["fixed"] == 7
        assert config["layers"] in ([64, 64], [128])
        assert config["old"] == config["twice"] + 1 == 2 * config["model"]["depth"] + 1


def test_options_can_have_parameters_of_their_own():
    space = {"model": tune.choice([{"k": tune.randint(1, 4)}, {"c": tune.choice([0.1, 1])}])}
    assert len({str(config) for config in configs(space)}) == 5


def test_a_sorted_grid_is_calibrated_on_a_seeded_random_sample():
    space = {"n": tune.grid_search(range(1000))}
    first = [config["n"] for config in configs(space, search="grid")]
    assert sorted(first) == list(range(1000))
    assert 300 < np.mean(first[:20]) < 700
    assert first[:20] != [config["n"] for config in configs(space, 20, seed=1)]


def test_objects_come_back_live_and_are_stored_as_text():
    study = fg.Study(lambda c, f: c["f"]([1, 5]), {"f": [min, max]}, folds=2, mode="max")
    assert here(study, run_dir="run").best_config == {"f": max}
    assert repr(fg.load("run").best_config["f"]) == "<built-in function max>"


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"a": []}, "nothing to choose"),
        ({"a": {1, 2}}, "is a set"),
        ({"a": tune.uniform(2, 1)}, "bounds"),
        (3, "must be a dict"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(fg.UsageError, match=message):
        noisy_study(space=space)


@pytest.mark.parametrize("search", ["hill", "genetic"])
def test_local_searches_beat_random_on_a_smooth_bowl(search):
    study = fg.Study(bowl, MIXED, folds=6, mode="min")
    result = here(study, 400, search=search)
    assert result.best_score < here(study, 400).best_score - 0.3
    assert result.spent < 0.8 * result.full_cost
    assert set(result.trials.rung[result.trials.status == "pruned"]) <= set(
        result.gate.pruning_rungs
    )
    assert decisions(result).equals(decisions(here(study, 400, search=search)))
    finals = [study.evaluate(config) for config in trial_configs(result)]
    assert min(finals) == result.best_score


def trial_configs(result):
    for row in result.trials.to_dict("records"):
        model = {"depth": row["config/model/depth"], "kind": row["config/model/kind"]}
        yield {name: model if name == "model" else row[f"config/{name}"] for name in MIXED}


def test_hill_climbing_restarts_at_a_local_optimum():
    study = fg.Study(lambda c, f: -abs(c["x"] - 0.5), UNIT, folds=2, mode="max")
    late = here(study, 400, search="hill", batch=5).trials.sort_values("trial")["config/x"][200:]
    assert (abs(late - 0.5) > 0.4).any()


def test_optuna_hears_the_calibration_and_no_partial_score_as_a_final_one():
    searcher = OptunaSearch(seed=0)
    result = here(fg.Study(bowl, MIXED, folds=6, mode="min"), 90, search=searcher)
    told = searcher._ot_study.trials
    finals = sorted(trial.value for trial in told if trial.state.name == "COMPLETE")
    assert finals == pytest.approx(sorted(result.trials.score[result.trials.status == "complete"]))
    assert sum(trial.state.name == "PRUNED" for trial in told) == result.counts["pruned"] > 0


def test_a_new_searcher_is_told_the_stored_results():
    here(noisy_study(), 40, search=OptunaSearch(seed=0), run_dir="run")
    with pytest.raises(fg.UsageError, match="Pass a new one"):
        here(noisy_study(), 50, run_dir="run")
    searcher = OptunaSearch(seed=1)
    assert len(here(noisy_study(), 50, search=searcher, run_dir="run").trials) == 50
    assert len(searcher._ot_study.trials) == 50


def test_a_searcher_that_cannot_take_results_says_so():
    class Forgetful(Searcher):
        def suggest(self, trial_id):
            return {"x": np.random.default_rng(list(trial_id.encode())).random()}

        def on_trial_complete(self, trial_id, result=None, error=False):
            self.last = trial_id

    with pytest.warns(UserWarning, match="cannot take earlier results"):
        result = here(noisy_study(), 100, search=ConcurrencyLimiter(Forgetful(), 1))
    assert len(result.trials) == 100
