"""Options as command-line words and back, checked here so that a job does not fail on a typo."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import typer

from fidgate_ray.faces.cli import regimes, search
from fidgate_ray.records.errors import UsageError, one_of
from fidgate_ray.records.settings import Settings, checked_options

_JOBS: dict[str, Callable[..., None]] = {
    "tune": search.tune,
    "calibrate": search.calibrate,
    "replay": regimes.replay,
}


def _command(name: str) -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(_JOBS[one_of("The command to submit", name, _JOBS)])
    return typer.main.get_command(app)


def parsed_options(command: str, words: Sequence[str]) -> dict[str, Any]:
    """The options that `words` give a value, with the target."""
    context = _command(command).make_context(f"fidgate submit {command}", list(words))
    source = context.get_parameter_source
    return {name: v for name, v in context.params.items() if source(name).name == "COMMANDLINE"}


def checked_arguments(command: str, target: str | None, options: Mapping[str, Any]) -> list[str]:
    known = {parameter.name: parameter for parameter in _command(command).params}
    if ("target" in known) != bool(target):
        raise UsageError(
            f"{command} takes {'no target' if target else 'a study file as its target'}."
        )
    if unknown := set(options) - set(known):
        raise UsageError(
            f"{command} has no option {unknown.pop()!r}. Choose from {', '.join(known)}."
        )
    checked_options({each.name: options.get(each.name) for each in fields(Settings)})
    words = [command, *filter(None, [target])]
    for name, value in options.items():
        parameter = known[name]
        if isinstance(value, bool):
            words += parameter.opts[:1] if value else parameter.secondary_opts[:1]
        elif value is not None:
            values = value if isinstance(value, list | tuple) else [value]
            words += [f"{parameter.opts[0]}={each}" for each in values]
    return words
