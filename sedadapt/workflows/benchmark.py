"""``benchmark``: VOICe's protocol, on any domains."""

import logging
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path

from sedadapt.adaptation.methods import Methods, total_steps
from sedadapt.benchmarking.cache import OVERALL, Finder, turn
from sedadapt.benchmarking.protocol import Protocol, chains_by_heading, open_splits
from sedadapt.benchmarking.splits import Places, Readers, chosen_pairs, named_splits
from sedadapt.benchmarking.tables import Benchmark, Trial
from sedadapt.errors import InputError, OutputError
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.models.architectures import Architecture
from sedadapt.models.store import require_loadable
from sedadapt.outputs import STANDARD_OUTPUT, require_name
from sedadapt.progress import Progress, no_progress
from sedadapt.training.loop import Job, require_steps
from sedadapt.training.tailoring import Choice
from sedadapt.workflows.adapt import adapt
from sedadapt.workflows.detect import detect
from sedadapt.workflows.inputs import engine_of, labelled, unlabelled
from sedadapt.workflows.train import train, untrained

log = logging.getLogger(__name__)

_MARK = ".benchmark"


def benchmark(
    domains: Places,
    *,
    out: str | Path,
    pairs: Iterable[str | tuple[str, str]] = (),
    methods: str | Sequence[Methods] | Mapping[str, Methods] = "auto",
    seeds: Iterable[int] = (0, 1, 2),
    splits: Mapping[str, str] | None = None,
    arch: str | Choice | Architecture = "auto",
    steps: int | None = None,
    adapt_steps: int | None = None,
    target_trained: bool = True,
    cache: str | Path | None = None,
    label_options: LabelOptions = USUAL,
    progress: Progress = no_progress,
) -> Benchmark:
    """Train on each source, adapt to its targets without their labels, and score on the test audio of both.

    Args:
        domains: Folders with a sub-folder for each split, or ``tfds:NAME/CONFIG``; in a list, or by name.
        out: The folder for the tables. Those of an earlier benchmark there are replaced.
        pairs: ``SOURCE:TARGET``, by the domains' names. By default, each domain with every other.
        methods: A column for each: in a list, or by heading. Every pair gets the same settings.
        seeds: Each trains and adapts anew.
        splits: The split for ``train``, ``validation``, ``adaptation`` or ``test``, or for ``DOMAIN.ROLE``.
        arch: As in :func:`train`. What it leaves open follows each source.
        steps: Updates in source training, in place of the default number.
        adapt_steps: Updates for each method, in place of its own number.
        target_trained: Whether to add a model that has the target's labels, and the longest method's steps.
        cache: Where models and scores are kept for later and parallel runs; by default, ``cache`` in ``out``.
        label_options: How to read the labels.
        progress: Told of each recording, step and model.
    """
    require_steps(steps)
    out, chains = Path(out), chains_by_heading(methods, adapt_steps)
    if not (seeds := [Job(seed=seed).seed for seed in dict.fromkeys(seeds)]):
        raise InputError("expected at least one seed")
    if out == STANDARD_OUTPUT:
        require_name(out)
    if out.exists() and not (out / _MARK).exists() and (out.is_file() or any(out.iterdir())):
        raise OutputError(f"{out}: already exists and is not a benchmark's folder; choose another name")
    places = [domains] if isinstance(domains, str | Path) else domains
    readers = Readers(partial(labelled, options=label_options.for_several()), unlabelled)
    chosen = chosen_pairs(named_splits(places, splits or {}, readers), pairs)
    longest = max(chains, key=lambda name: total_steps(chains[name])) if target_trained else None
    protocol = Protocol(
        cache=Path(cache or out / "cache"),
        arch=Choice(arch) if isinstance(arch, str) else arch,
        steps=steps,
        chains=chains,
        longest=longest,
        train=partial(train, progress=progress),
        adapt=partial(adapt, progress=progress),
        load=_finder,
    )
    settings = protocol.settings() | {"seeds": ", ".join(map(str, seeds))} | open_splits(chosen, target_trained)
    require_loadable(untrained(chosen[0][0].train, protocol.arch, seed=0))
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()
    protocol.cache.mkdir(parents=True, exist_ok=True)

    trials: list[Trial] = []
    total = len(seeds) * len(chosen) * (2 + len(chains) + target_trained)
    for seed, (source, target) in product(seeds, chosen):
        for trial in protocol.trials(source, target, seed):
            trials.append(trial)
            progress("Benchmark", len(trials), total)
            if trial.cell:
                f1 = trial.figures["target"][OVERALL]["f1_100ms"]
                log.info("%s → %s, seed %d, %s: F1 %.3f", source.name, target.name, seed, trial.model, f1)
    settings["versions"] = "; ".join(sorted({trial.cell.versions for trial in trials if trial.cell}))
    settings["machine"] = f"Python {platform.python_version()}, {platform.platform()}, {os.cpu_count()} cores"
    result = Benchmark(tuple(trials), settings, out)
    with turn(out / "results"):
        result.write()
    return result


def _finder(model: Path) -> Finder:
    engine = engine_of(model)
    return lambda audio: detect(engine, audio).labels
