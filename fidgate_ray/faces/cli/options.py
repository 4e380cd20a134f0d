"""The options that several commands share. One that is left out is None, as in Python."""

from typing import Annotated

from typer import Argument, Option

Target = Annotated[
    str, Argument(help="A Python file that defines `study`, or synthetic:good|moderate|degraded.")
]
NumSamples = Annotated[int | None, Option(help="Configurations to try, calibration included.")]
Threshold = Annotated[float | None, Option(help="The rho that a rung needs. [default: 0.5]")]
Eta = Annotated[float | None, Option(help="ASHA and halving keep 1 in ETA. [default: 3]")]
Risk = Annotated[float | None, Option(help="Lower is safer and costs more. [default: 0.01]")]
Calibration = Annotated[int | None, Option(help="A fixed calibration size. [default: adaptive]")]
Seed = Annotated[int | None, Option(help="[default: 0]")]
Workers = Annotated[
    int | None, Option(help="0 runs in this process. [default: what the cluster fits]")
]
RunDir = Annotated[
    str | None,
    Option(envvar="FIDGATE_RUN_DIR", help="A directory or storage URI. An existing run resumes."),
]
Timeout = Annotated[float | None, Option(help="Seconds allowed for one evaluation.")]
TimeBudget = Annotated[float | None, Option(help="Seconds after which the run stops.")]
AssumeUnchanged = Annotated[
    bool, Option("--assume-unchanged", help="Resume although the objective or data was edited.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document, and nothing else.")]
Mode = Annotated[str | None, Option(help="max or min: whether a higher or lower score is better.")]
Kind = Annotated[str | None, Option(help="folds, or curve for the score at each epoch.")]
Metric = Annotated[str | None, Option(help="Which score to read, if there are several.")]
Address = Annotated[
    str | None, Option(help="The cluster's dashboard. [default: $RAY_API_SERVER_ADDRESS]")
]
