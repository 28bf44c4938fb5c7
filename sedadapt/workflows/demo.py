"""``demo``: the whole job on synthetic sounds, with no download."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from sedadapt.audio import held_notices
from sedadapt.metrics import Scores, segment_scores
from sedadapt.mixing.synthetic import synthetic_domain
from sedadapt.outputs import require_new
from sedadapt.progress import Progress, no_progress
from sedadapt.report.page import REPORT_FILE
from sedadapt.workflows.detect import detect
from sedadapt.workflows.run import Run, run


@dataclass(frozen=True)
class Demo:
    """A run, and its scores on 100 ms segments of the site's test audio, which nothing was trained or chosen on."""

    run: Run
    before: Scores
    after: Scores


def demo(*, out: str | Path | None = None, steps: int = 400, seed: int = 0, progress: Progress = no_progress) -> Demo:
    """Train on synthetic studio sounds, adapt to a synthetic site without its labels, export, and score.

    Args:
        out: The folder to make; by default ``sedadapt-demo``, with a number if that is taken.
        steps: Updates in training. Adaptation gets half as many again.
        seed: Changes the sounds and the training.
        progress: Told of each recording and step.
    """
    names = (Path("sedadapt-demo" + f"-{number}" * (number > 1)) for number in count(1))
    out = next(name for name in names if not name.exists()) if out is None else Path(out)
    require_new(out)
    result = run(
        source=synthetic_domain("studio", "train", minutes=8, seed=seed),
        validation=synthetic_domain("studio", "validation", minutes=2, seed=seed),
        target=synthetic_domain("site", "train", minutes=8, seed=seed).unlabelled(),
        out=out,
        arch="compact",
        steps=steps,
        adapt_steps=steps * 3 // 2,
        seed=seed,
        progress=progress,
    )
    test = synthetic_domain("site", "test", minutes=3, seed=seed)
    with held_notices():  # The site's microphone lacks the high bands by design.
        found = [detect(model, test.unlabelled()) for model in (result.unadapted, result.tflite)]
    before, after = (
        segment_scores(test.labels, each.labels, durations=each.durations_seconds, segment_seconds=0.1)
        for each in found
    )
    report = replace(result.report, synthetic=True, test_scores=(before, after))
    report.write(out / REPORT_FILE, replace=True)
    return Demo(replace(result, _report=lambda: report), before, after)
