"""``run``: train, adapt and export in one go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from sedadapt.adaptation.methods import Methods, chain_of, require_fit
from sedadapt.adaptation.pasting import Pasting
from sedadapt.audio import chosen_channel
from sedadapt.deploy import export_detector
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector
from sedadapt.progress import Progress, no_progress
from sedadapt.report.page import REPORT_FILE, Report
from sedadapt.training.callbacks import Callback
from sedadapt.training.distribution import Strategy, distributed
from sedadapt.training.loop import Job, require_steps
from sedadapt.training.resuming import resumable
from sedadapt.training.supervised import fit_source
from sedadapt.training.tailoring import Choice
from sedadapt.workflows.adapt import problem_of, with_bandwidth
from sedadapt.workflows.inputs import Data, unlabelled
from sedadapt.workflows.run_folder import RunRecord, place_of
from sedadapt.workflows.source_split import is_clips, split_source
from sedadapt.workflows.train import Arch, stepwise_options, untrained


@dataclass(frozen=True)
class Run:
    """The detector before and after adaptation, the folder that holds the second, and what its report shows."""

    unadapted: Detector
    adapted: Detector
    folder: Path
    _report: Callable[[], Report]

    @property
    def report(self) -> Report:
        """Workers other than the chief measure it only if asked."""
        return self._report()

    @property
    def tflite(self) -> Path:
        return self.folder / "detector.tflite"


def run(
    *,
    source: Data | None = None,
    target: Data,
    out: str | Path,
    validation: Data | None = None,
    arch: Arch = "auto",
    audioset: Sequence[str] = (),
    method: Methods = "auto",
    steps: int | None = None,
    adapt_steps: int | None = None,
    label_options: LabelOptions = USUAL,
    seed: int = 0,
    report_audio: bool = True,
    strategy: Strategy | None = None,
    callbacks: Sequence[Callback] = (),
    log_dir: str | Path | None = None,
    progress: Progress = no_progress,
) -> Run:
    """Turn labelled source audio and unlabelled target audio into a detector for the target.

    ``out`` gets ``model/``, ``saved_model/``, ``detector.tflite``, ``report.html`` and ``run.json``, and the same call
    resumes after an interruption. The other arguments are those of :func:`train` and :func:`adapt`, whose ``steps`` is
    ``adapt_steps`` here. The report holds excerpts of the target's audio, unless ``report_audio`` is false.
    """
    require_steps(steps)
    job = Job(seed=seed, progress=progress, strategy=strategy, callbacks=callbacks, log_dir=log_dir)
    chain = chain_of(method, steps=adapt_steps)
    require_fit(chain, target_labels=False)
    *domains, record = split_source(source, validation, seed=seed, options=label_options, named=bool(audioset))
    audio = unlabelled(target)
    if arch in ("auto", Choice()) and not audioset and chain.if_pretrained is None and chain.name != Pasting.name:
        stepwise = f"--method {chain.name}"
    else:
        stepwise = stepwise_options(job)
    clips = is_clips(source, label_options)
    detector = untrained(
        domains[0], arch, seed=seed, audioset=audioset, clips=clips, stepwise=stepwise, progress=progress
    )
    with resumable(out, job, detector, *domains, audio, steps, chain, audioset) as (folder, job):
        problem = problem_of(detector, audio, *domains, progress=progress)
        detector = distributed(fit_source, strategy)(detector, problem.source, problem.validation, job, steps=steps)
        detector = detector.noting(split=record)
        adapted = with_bandwidth(distributed(chain, strategy)(detector, problem, job.named("Adapting")), audio)
        heard = None if source is None else domains[0].unlabelled()
        report = cache(partial(Report.of, detector, adapted, heard, audio, out=out, audio=report_audio))
        if folder:
            RunRecord(
                source=place_of(source),
                target=place_of(target),
                validation=place_of(validation),
                audioset=tuple(audioset),
                label_options=label_options,
                channel=chosen_channel(),
                seed=seed,
                report_audio=report_audio,
            ).write(folder)
            save_detector(adapted, folder / "model")
            export_detector(adapted, folder, progress=progress)
            progress("Reporting", 0, 1)
            report().write(folder / REPORT_FILE)
            progress("Reporting", 1, 1)
    return Run(detector, adapted, Path(out), report)
