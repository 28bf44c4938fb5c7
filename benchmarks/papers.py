"""Train a paper's network until validation stops improving, then apply the papers' method to each target.

    python benchmarks/papers.py acrnn meditron littmann jabes microphone --out papers --middles \\
        --sample-rate 2000 --frame-rate 50 --min-hz 20
    python benchmarks/papers.py voice clean outdoor --out papers
    python benchmarks/papers.py voice vehicle indoor --out papers

Each domain is a folder of splits, as for `sedadapt benchmark`. The learning rate decays over a whole training, so the
network is trained afresh with twice the steps until that gains little F1 on the source's validation audio. The same
command resumes after an interruption. To tune, add `--scored validation`, and a `--method` for each setting.
"""

import argparse
import zlib
from pathlib import Path

from accuracy import f1

import sedadapt
from sedadapt.adaptation.methods import chain_of
from sedadapt.benchmarking.splits import Readers, named_splits
from sedadapt.toolkit import labelled, unlabelled


def made(folder, make, *arguments, **options):
    """The model in a folder, which is finished first if it is not there."""
    if not folder.exists():
        make(*arguments, out=folder, **options)
    return sedadapt.load_detector(folder)


def converged(source, choice, given):
    """The folder of the source's best model."""
    steps, best, options = given.first_steps, (-1, None), {"validation": source.validation, "seed": given.seed}
    while steps <= given.most_steps:
        folder = given.out / f"{choice.arch}-{source.name}-{steps}-{settings_key(choice, given.seed)}"
        detector = made(folder, sedadapt.train, source.train, arch=choice, steps=steps, **options)
        scores = [each["validation_f1"] or 0 for each in detector.history["classes"].values()]
        mean = sum(scores) / len(scores)
        print(f"{steps} steps: F1 {mean:.3f} by frames on {source.name}'s validation audio", flush=True)
        gain, best, steps = mean - best[0], max(best, (mean, folder)), 2 * steps
        if gain < given.least_gain:
            return best[1]
    print("It stopped at --most-steps, and may not have finished improving.")
    return best[1]


def settings_key(*settings):
    """Unlike the benchmark's keys, this outlasts an edit to sedadapt, as these models take hours."""
    return f"{zlib.crc32(repr(settings).encode()):08x}"


def figure(model, domain, by_middles):
    """The model's F1. Its detections are kept beside it."""
    found = model.with_name(f"{model.name}-on-{domain.name}-{domain.split('test')}.tsv")
    if not found.exists():
        sedadapt.write_labels(found, sedadapt.detect(model, domain.test.unlabelled()).labels)
    return f1(domain.test, sedadapt.read_labels(found), by_middles)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("arch", choices=("acrnn", "voice"))
    parser.add_argument("source")
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="keeps the models; use a new one for other audio")
    parser.add_argument("--method", action="append", help="as in adapt; by default adversarial")
    parser.add_argument("--scored", choices=("test", "validation"), default="test")
    parser.add_argument("--middles", action="store_true", help="score as accuracy.py does with it")
    parser.add_argument("--first-steps", type=int, default=500)
    parser.add_argument("--most-steps", type=int, default=16000)
    parser.add_argument("--least-gain", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample-rate", type=int)
    parser.add_argument("--frame-rate", type=float)
    parser.add_argument("--min-hz", type=float)
    given = parser.parse_args()
    splits = {"test": "validation"} if given.scored == "validation" else {}
    source, *targets = named_splits([given.source, *given.targets], splits, Readers(labelled, unlabelled)).values()
    front_end = {"sample_rate": given.sample_rate, "frame_rate": given.frame_rate, "mel_min_hz": given.min_hz}
    model = converged(source, sedadapt.Choice(given.arch, **front_end), given)

    def row(target, name, model):
        cells = [f"{figure(model, domain, given.middles):.3f}" for domain in (source, target)]
        print("|", " | ".join([f"{source.name} → {target.name}", name, *cells]), "|", flush=True)

    print("\n| Pair | Model | Source F1 | Target F1 |\n|---|---|---|---|")
    for target in targets:
        row(target, "unadapted", model)
        data = {"source": source.train, "validation": source.validation, "target": target.adaptation}
        for method in given.method or ["adversarial"]:
            key = settings_key(chain_of(method), target.split("adaptation"))
            adapted = Path(f"{model}-{target.name}-{key}")
            made(adapted, sedadapt.adapt, model, method=method, seed=given.seed, **data)
            row(target, method, adapted)


if __name__ == "__main__":
    main()
