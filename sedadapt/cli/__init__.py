"""The ``sedadapt`` program: argument parsing, progress and exit codes."""

import sys
from typing import Annotated

import typer

from sedadapt.cli.benchmark import benchmark
from sedadapt.cli.calibrate import calibrate
from sedadapt.cli.channel import with_channel
from sedadapt.cli.convert import convert
from sedadapt.cli.detect import detect
from sedadapt.cli.diagnose import diagnose
from sedadapt.cli.evaluate import evaluate
from sedadapt.cli.export import export
from sedadapt.cli.learn import learn
from sedadapt.cli.listen import listen
from sedadapt.cli.mix import mix
from sedadapt.cli.review import review
from sedadapt.cli.terminal import fail, show_notices
from sedadapt.cli.training import adapt, demo, run, train
from sedadapt.errors import SedadaptError

app = typer.Typer(
    help="Sound event detectors that adapt to a new microphone or site, from unlabelled audio.",
    epilog="To see it work: sedadapt demo. For a command's options: sedadapt COMMAND --help.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

COMMANDS: list = [
    demo,
    run,
    train,
    adapt,
    export,
    detect,
    listen,
    evaluate,
    diagnose,
    convert,
    review,
    learn,
    calibrate,
    mix,
    benchmark,
]
_READ_NO_SAMPLES = (demo, evaluate, convert)
for command in COMMANDS:
    app.command()(command if command in _READ_NO_SAMPLES else with_channel(command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("sedadapt"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    show_notices()
    try:
        app(prog_name="sedadapt")
    except SedadaptError as error:
        sys.exit(fail(str(error)))
    except OSError as error:
        sys.exit(fail(f"{error.filename}: {error.strerror}" if error.filename else str(error)))
