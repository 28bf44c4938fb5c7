"""``sedadapt diagnose``."""

import json
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import progress_bars


def diagnose(
    source: Annotated[str, typer.Argument(help="The training audio: a file, a folder or tfds:NAME/CONFIG:SPLIT.")],
    target: Annotated[str, typer.Argument(help="Audio from the new device or site. Neither needs labels.")],
    max_hz: Annotated[float | None, typer.Option(metavar="HZ", help="Ignore what lies above this frequency.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings and their figures as JSON.")] = False,
) -> None:
    """Say how the target's audio differs from the source's."""
    with progress_bars() as progress:
        result = sedadapt.diagnose(source, target, max_hz=max_hz, progress=progress)
    if as_json:
        print(json.dumps(result.as_dict(), indent=2))
        return
    print(result.summary, end="\n\n")
    for aspect, finding in result.findings.items():
        print(f"  {aspect.capitalize():13}{'DIFFERS' if finding.differs else 'alike':9}{finding.text}")
    print(f"\n{result.basis}")
