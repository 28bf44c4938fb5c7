"""``sedadapt review``."""

import math
import os
import shlex
import sys
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.errors import InputError

if TYPE_CHECKING:
    from sedadapt.reviewing.round import Round


def review(
    model: Annotated[
        Path, typer.Argument(metavar="RUN", help="A folder that run wrote, a model folder or a .tflite file.")
    ],
    audio: Annotated[
        list[str] | None,
        typer.Argument(help="Recordings, or clips that listen or detect saved. By default, the run's target."),
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The page's port; 0 for any.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser, when run from a desktop.")] = True,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write clips to label in Audacity instead.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="X", help="How much audio --out gets.  [default: 2]")] = None,
    clip_seconds: Annotated[float | None, typer.Option(metavar="X", help="The length of each.  [default: 4]")] = None,
) -> None:
    """Check detections in the browser, to measure the detector and to teach it.

    Each answer is saved in RUN at once. sedadapt learn RUN then applies them all.
    """
    from sedadapt.workflows.review import run_keeping

    sizes = {
        name: size for name, size in {"minutes": minutes, "clip_seconds": clip_seconds}.items() if size is not None
    }
    if out is None and sizes:
        raise InputError("--minutes and --clip-seconds are for the clips that --out writes; add --out DIR")
    with ExitStack() as bars:
        progress = bars.enter_context(progress_bars())

        def show(address: str) -> None:
            bars.close()
            print(
                f"Open {address}",
                "Each answer is saved at once. To stop, press Finish or Ctrl-C.",
                sep="\n",
                flush=True,
            )
            if browser and _on_a_desktop():
                webbrowser.open(address)

        result = sedadapt.review(model, audio or None, out=out, port=port, show=show, progress=progress, **sizes)
    if out is None:
        lines = _summary(result)
    else:
        run = run_keeping(model)
        then = (
            f"run: sedadapt learn {shlex.quote(str(run))}"
            if run
            else f"adapt with --target-labels {shlex.quote(str(out))}"
        )
        lines = [
            f"Wrote {len(result)} clips to {out}, each with the detector's guesses as Audacity labels.",
            "Only a clip whose labels you export over its .txt will count, even if the guesses were right.",
            f"Then {then}",
        ]
    print(*map(printable, lines), sep="\n")


def _on_a_desktop() -> bool:
    """Elsewhere, a text browser could take over the terminal."""
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(has_screen) and sys.stdout.isatty()


def _summary(round: "Round") -> list[str]:
    from sedadapt.reviewing.answers import FOLDER

    new = len(round.new_answers)
    lines = [f"Saved {new} new answer{'s' * (new != 1)} in {round.run / FOLDER}, which now has {len(round.answers)}."]
    for label, each in round.precision().items():
        if each.estimate is not None:
            low, high = math.floor(100 * each.interval[0]), math.ceil(100 * each.interval[1])
            sample = f"{each.checked} of {each.detections} detections checked at random"
            lines.append(f"{label}: precision {each.estimate:.0%} (95% interval {low} to {high}%; {sample})")
    return [*lines, *round.caveats, f"To apply them: {round.command}"] if round.answers else ["No answers were given."]
