"""``sedadapt demo``, ``run``, ``train`` and ``adapt``.

TensorFlow takes seconds to load, so each command first opens what it can without it, and refuses bad paths and labels.
"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sedadapt
from sedadapt.cli.labels import reads_labels
from sedadapt.cli.learn import print_answers
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.errors import InputError
from sedadapt.label_options import USUAL, LabelOptions

if TYPE_CHECKING:
    from sedadapt.models.detector import Detector
    from sedadapt.workflows.inputs import Data

_LABELLED = "A folder of audio with labels, a folder of class folders of clips, or tfds:NAME/CONFIG:SPLIT."
Source = Annotated[str | None, typer.Option(metavar="DATA", help=f"Labelled source audio. {_LABELLED}")]
Target = Annotated[str, typer.Option(metavar="DATA", help="Audio from the new device or site. No labels are read.")]
Validation = Annotated[
    str | None,
    typer.Option(
        metavar="DATA", help="Labelled source audio on which to choose thresholds; by default, a fifth of the source."
    ),
]
ModelOut = Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to make.")]
Arch = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The network: compact, the pretrained yamnet, auto for one of those, or the papers' acrnn or voice.",
    ),
]
AudioSet = Annotated[
    list[str] | None,
    typer.Option(metavar="CLASS", help="An AudioSet class to detect with no clips, such as Dog. Can be repeated."),
]
Method = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="How to adapt: auto, remix, self-training, adversarial, wasserstein, adabn, match, fine-tuning, "
        "pasting or "
        "module:Class; join several with +.",
    ),
]
Steps = Annotated[
    int | None,
    typer.Option(metavar="N", help="Training updates; 1000 by default. More data and more classes gain from more."),
]
AdaptSteps = Annotated[
    int | None, typer.Option(metavar="N", help="Adaptation updates in all; by default, the method's own number.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same model.")]
LogDir = Annotated[Path | None, typer.Option(metavar="DIR", help="A folder for logs that TensorBoard reads.")]
SampleRate = Annotated[
    int | None, typer.Option(metavar="HZ", help="The detector's sample rate; by default, chosen from the source.")
]
FrameRate = Annotated[
    float | None, typer.Option(metavar="HZ", help="Decisions per second; by default, chosen from the labels.")
]
MinHz = Annotated[
    float | None, typer.Option(metavar="HZ", help="The lowest frequency that it hears; by default, chosen.")
]
MaxHz = Annotated[
    float | None, typer.Option(metavar="HZ", help="The highest frequency that it hears; by default, chosen.")
]


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to make; by default sedadapt-demo.")
    ] = None,
) -> None:
    """Try the whole job on synthetic sounds.

    It needs no data and no download, and takes about two minutes.
    """
    if out:
        _opened(out)
    print("All audio here is synthetic: three sounds in a studio, then at a noisy site through a poor microphone.")
    with progress_bars() as progress:
        result = sedadapt.demo(out=out, progress=progress)
    _print_stages(result.run.adapted)
    print("\nF1 on 100 ms segments of the site's test audio, whose labels were used only for this table:")
    print(f"  {'':12}{'before':>8}{'after':>8}{'always on':>11}")
    for name, after in result.after.per_class.items():
        print(f"  {name:12}{result.before.per_class[name].f1:8.2f}{after.f1:8.2f}{after.always_on_f1:11.2f}")
    means = result.before.class_mean_f1, result.after.class_mean_f1, result.after.class_mean_always_on_f1
    print("  {:12}{:8.2f}{:8.2f}{:11.2f}".format("mean", *means))
    _print_files(result.run.folder)
    print("Open report.html to see what changed. For your own audio, see: sedadapt run --help")


@reads_labels
def run(
    target: Target,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make.")],
    source: Source = None,
    audioset: AudioSet = None,
    validation: Validation = None,
    arch: Arch = "auto",
    method: Method = "auto",
    steps: Steps = None,
    adapt_steps: AdaptSteps = None,
    seed: Seed = 0,
    log_dir: LogDir = None,
    sample_rate: SampleRate = None,
    frame_rate: FrameRate = None,
    min_hz: MinHz = None,
    max_hz: MaxHz = None,
    report_audio: Annotated[bool, typer.Option(help="Put excerpts of the target's audio in report.html.")] = True,
    label_options: LabelOptions = USUAL,
) -> None:
    """Train, adapt and export: a detector for the target.

    Writes model/, saved_model/, detector.tflite and report.html. After an interruption, the same command resumes.
    """
    _require_classes(source, audioset, "--source")
    domains = _opened(out, label_options, source=source, validation=validation, target=target)
    strategy = sedadapt.find_strategy()
    chosen = sedadapt.Choice(arch, sample_rate=sample_rate, frame_rate=frame_rate, mel_min_hz=min_hz, mel_max_hz=max_hz)
    with progress_bars() as progress:
        result = sedadapt.run(
            **domains,
            out=out,
            arch=chosen,
            audioset=audioset or (),
            method=method,
            steps=steps,
            adapt_steps=adapt_steps,
            report_audio=report_audio,
            label_options=label_options,
            seed=seed,
            strategy=strategy,
            log_dir=log_dir,
            progress=progress,
        )
    _print_classes(result.unadapted)
    _print_stages(result.adapted)
    _print_files(out)
    if out.exists():
        print("Open report.html to see what changed and what to run next.")
        if report_audio:
            print("It holds excerpts of the target's audio, so share it with care; --no-report-audio leaves them out.")


@reads_labels
def train(
    out: ModelOut,
    data: Annotated[str | None, typer.Argument(metavar="DATA", help=_LABELLED)] = None,
    audioset: AudioSet = None,
    validation: Validation = None,
    arch: Arch = "auto",
    steps: Steps = None,
    seed: Seed = 0,
    log_dir: LogDir = None,
    sample_rate: SampleRate = None,
    frame_rate: FrameRate = None,
    min_hz: MinHz = None,
    max_hz: MaxHz = None,
    label_options: LabelOptions = USUAL,
) -> None:
    """Train a detector on labelled audio.

    Next, adapt or export it. After an interruption, the same command resumes.
    """
    _require_classes(data, audioset, "DATA")
    domains = _opened(out, label_options, data=data, validation=validation)
    strategy = sedadapt.find_strategy()
    chosen = sedadapt.Choice(arch, sample_rate=sample_rate, frame_rate=frame_rate, mel_min_hz=min_hz, mel_max_hz=max_hz)
    with progress_bars() as progress:
        detector = sedadapt.train(
            **domains,
            out=out,
            arch=chosen,
            audioset=audioset or (),
            steps=steps,
            label_options=label_options,
            seed=seed,
            strategy=strategy,
            log_dir=log_dir,
            progress=progress,
        )
    _print_classes(detector)
    _print_files(out)


@reads_labels
def adapt(
    model: Annotated[Path, typer.Argument(help="A model folder from train, or model/ from run.")],
    target: Target,
    out: ModelOut,
    source: Source = None,
    validation: Validation = None,
    target_labels: Annotated[
        str | None, typer.Option(metavar="DATA", help="A few labelled target clips, such as review writes.")
    ] = None,
    target_checked: Annotated[
        str | None, typer.Option(metavar="WHAT", help="As --checked, for --target-labels.")
    ] = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a class. Can be repeated.")
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="CLASS", help="Drop a class. Can be repeated.")] = None,
    method: Method = "auto",
    steps: AdaptSteps = None,
    seed: Seed = 0,
    log_dir: LogDir = None,
    label_options: LabelOptions = USUAL,
) -> None:
    """Adapt a detector to unlabelled target audio.

    --source is the audio that it was trained on. After an interruption, the same command resumes.
    """
    from sedadapt.formats.model_folder import require_model_folder

    require_model_folder(model)
    renamed = dict(map(_renaming, rename or []))
    domains = _opened(
        out,
        label_options,
        source=source,
        validation=validation,
        target=target,
        target_labels=target_labels,
        target_checked=target_checked,
    )
    strategy = sedadapt.find_strategy()
    with progress_bars() as progress:
        detector = sedadapt.adapt(
            model,
            **domains,
            out=out,
            target_checked=target_checked,
            rename=renamed,
            ignore=ignore or (),
            method=method,
            steps=steps,
            label_options=label_options,
            seed=seed,
            strategy=strategy,
            log_dir=log_dir,
            progress=progress,
        )
    _print_stages(detector)
    if target_labels:
        print_answers(detector)
    _print_files(out)


def _opened(
    out: Path, options: LabelOptions = USUAL, *, target_checked: str | None = None, **given: str | None
) -> "dict[str, Data | None]":
    from sedadapt.outputs import require_new
    from sedadapt.workflows.inputs import opened

    require_new(out)
    if given.get("validation") or given.get("target_labels"):
        options = options.for_several()
    own = {"target_labels": replace(options, checked=target_checked)}
    return {name: opened(data, labels=name != "target", options=own.get(name, options)) for name, data in given.items()}


def _require_classes(source: str | None, audioset: list[str] | None, name: str) -> None:
    if source is None and not audioset:
        raise typer.BadParameter(f"expected {name}, or --audioset CLASS, or both")


def _renaming(text: str) -> tuple[str, str]:
    old, _, new = (part.strip() for part in text.partition("="))
    if not (old and new):
        raise InputError(f"expected --rename OLD=NEW, such as gun_shot=gunshot; got {text!r}")
    return old, new


def _print_classes(detector: "Detector") -> None:
    front, frame_seconds = detector.front_end, detector.timing.seconds(1)
    print(
        f"\n{printable(detector.architecture)} hears {front.mel_min_hz:,.0f} to {front.mel_max_hz:,.0f} Hz in "
        f"{front.bands} bands, from audio at {front.sample_rate:,} Hz, and decides every {1000 * frame_seconds:.3g} ms."
    )
    learnt, spans_of = detector.history["classes"], dict(zip(detector.classes, detector.decision.spans, strict=True))
    if not learnt:
        return
    print("Minutes of events in training, F1 on the source's validation audio, and how events are cut:")
    print(f"  {'':20}{'minutes':>8}{'frame F1':>10}{'event F1':>10}{'smoothing':>11}{'bridges':>10}{'shortest':>10}")
    for name, figures in learnt.items():
        f1 = (figures[key] for key in ("validation_f1", "validation_event_f1"))
        cells = [f"{'none':>10}" if each is None else f"{each:10.2f}" for each in f1]
        cells += [" ", *(f"{1000 * frame_seconds * frames:7.3g} ms" for frames in spans_of[name])]
        print(f"  {printable(name):20}{figures['minutes']:8.1f}{''.join(cells)}")
    if tagged := [name for name, figures in detector.history["classes"].items() if figures.get("by_clips")]:
        print(printable(f"With only tags, minutes and F1 are of whole clips and not of frames: {', '.join(tagged)}."))


def _print_stages(detector: "Detector") -> None:
    record = detector.history["adaptation"]
    if record["stages"]:
        print("\nSteadiness, which ranks the stages without labels and is not accuracy:")
    for stage in record["stages"]:
        dropped = f"  dropped: {stage['dropped']}" if stage["dropped"] else ""
        print(f"  {printable(stage['name']):20}{stage['score']:6.2f}{dropped}")
    print(printable(f"Kept {record['kept']}: {record['why']}."))
    if any((likenesses := detector.history.get("likenesses", {})).values()):
        print("\nThe network's own classes that each class draws on most:")
        for name, known in likenesses.items():
            print(f"  {printable(name):20}{printable('; '.join(known[:3]))}")


def _print_files(folder: Path) -> None:
    if not folder.exists():  # Of several workers, only the chief writes.
        return
    print("\n" + printable(f"Wrote {folder}: {', '.join(sorted(path.name for path in folder.iterdir()))}"))
