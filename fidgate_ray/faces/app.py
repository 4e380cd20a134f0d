"""The `fidgate` command. Each command imports what it needs, so that --help is quick."""

import sys
from typing import Annotated

import typer

from fidgate_ray import __version__
from fidgate_ray.faces.cli import analysis, regimes, search
from fidgate_ray.faces.cluster import commands as cluster
from fidgate_ray.records.errors import FidgateError, UsageError

app = typer.Typer(
    help="Tuning on Ray that measures whether early stopping is safe before it prunes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (search.tune, search.calibrate, regimes.replay, analysis.audit, analysis.report):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    cluster.submit
)
for operation in (cluster.status, cluster.logs, cluster.stop, cluster.fetch):
    app.command()(operation)


@app.callback(invoke_without_command=True)
def _version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"fidgate {__version__}")
        raise typer.Exit


def main() -> None:
    try:
        app(prog_name="fidgate")
    except FidgateError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
