"""What a policy may ask of a searcher."""

from fidgate_ray.records.trial import Point, Trial


class Searcher:
    def ask(self, trial_id: int, known: Point | None) -> Point | None:
        """The next point, or None if there is none until more trials have ended.

        `known` is the point that this id already has, as it does when a run resumes.
        """
        raise NotImplementedError

    def tell(self, trial: Trial) -> None:
        """Hear of a trial that ended, including those of the calibration."""

    def rival(self, finishers: list[Trial]) -> Trial | None:
        """The finished trial that a batch must beat to matter, given the batch's own finishers."""
        return max(finishers, key=final_score, default=None)


def final_score(trial: Trial) -> float:
    return trial.curve[-1]
