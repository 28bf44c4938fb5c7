"""``benchmark``: VOICe's protocol, on any domains."""

import logging
import os
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from sedadapt.adaptation.methods import Chain, Methods, chain_of, total_steps
from sedadapt.benchmarking.cache import OVERALL, Cell, Figures, always_on, cell, turn
from sedadapt.benchmarking.splits import Places, Splits, chosen_pairs, named_splits
from sedadapt.benchmarking.tables import Benchmark, Trial
from sedadapt.errors import InputError, OutputError
from sedadapt.models.architectures import Architecture, architecture
from sedadapt.models.detector import Detector
from sedadapt.models.store import require_loadable
from sedadapt.progress import Progress, no_progress
from sedadapt.training.loop import Job, require_steps
from sedadapt.training.supervised import TRAINING_STEPS
from sedadapt.workflows.adapt import adapt
from sedadapt.workflows.train import train

log = logging.getLogger(__name__)

ALWAYS_ON, UNADAPTED, TARGET_TRAINED = "always-on", "unadapted", "target-trained"
_MARK = ".benchmark"


def benchmark(
    domains: Places,
    *,
    out: str | Path,
    pairs: Iterable[str | tuple[str, str]] = (),
    methods: str | Sequence[Methods] | Mapping[str, Methods] = "auto",
    seeds: Iterable[int] = (0, 1, 2),
    splits: Mapping[str, str] | None = None,
    arch: str | Architecture = "compact",
    steps: int | None = None,
    adapt_steps: int | None = None,
    target_trained: bool = True,
    cache: str | Path | None = None,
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
        arch: As in :func:`train`.
        steps: Updates in source training.
        adapt_steps: Updates for each method, in place of its own number.
        target_trained: Whether to add a model that has the target's labels, and the longest method's steps.
        cache: Where models and scores are kept for later and parallel runs; by default, ``cache`` in ``out``.
        progress: Told of each recording, step and model.
    """
    require_steps(steps)
    out, chains = Path(out), _chains(methods, adapt_steps)
    if not (seeds := [Job(seed=seed).seed for seed in dict.fromkeys(seeds)]):
        raise InputError("expected at least one seed")
    if out.exists() and not (out / _MARK).exists() and (out.is_file() or any(out.iterdir())):
        raise OutputError(f"{out}: already exists and is not a benchmark's folder; choose another name")
    chosen = chosen_pairs(named_splits([domains] if isinstance(domains, str | Path) else domains, splits or {}), pairs)
    longest = max(chains, key=lambda name: total_steps(chains[name])) if target_trained else None
    protocol = _Protocol(
        Path(cache or out / "cache"), architecture(arch), steps or TRAINING_STEPS, chains, longest, progress
    )
    settings = protocol.settings() | {"seeds": ", ".join(map(str, seeds))} | _opened(chosen, target_trained)
    require_loadable(Detector.build(protocol.arch, chosen[0][0].train.classes))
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


@dataclass(frozen=True)
class _Protocol:
    """What every pair gets alike. ``longest`` names the method that target-trained follows."""

    cache: Path
    arch: Architecture
    steps: int
    chains: Mapping[str, Chain]
    longest: str | None
    progress: Progress

    def trials(self, source: Splits, target: Splits, seed: int) -> Iterator[Trial]:
        def trial(model: str, made: Cell | None, steps: int) -> Trial:
            tests = source.test, target.test
            figures: Iterable[Figures] = made.figures(*tests) if made else map(always_on, tests)
            sides = dict(zip(("source", "target"), figures, strict=True))
            return Trial(source.name, target.name, model, seed, sides, steps, made)

        yield trial(ALWAYS_ON, None, 0)
        yield trial(UNADAPTED, self.trained(source, seed), self.steps)
        for name, chain in self.chains.items():
            yield trial(name, self.adapted(source, target, chain, seed), self.steps + total_steps(chain))
        if self.longest:
            chain = self.chains[self.longest]
            yield trial(TARGET_TRAINED, self.target_trained(target, chain, seed), self.steps + total_steps(chain))

    def trained(self, domain: Splits, seed: int) -> Cell:
        data = domain.train
        options: dict = {"validation": domain.validation, "arch": self.arch, "steps": self.steps, "seed": seed}
        return cell(self.cache, [data, options], lambda: train(data, **options, progress=self.progress))

    def adapted(self, source: Splits, target: Splits, chain: Chain, seed: int) -> Cell:
        model = self.trained(source, seed).folder
        return cell(
            self.cache,
            [model.name, target.adaptation, chain],
            lambda: adapt(
                model,
                source=source.train,
                validation=source.validation,
                target=target.adaptation,
                method=chain,
                seed=seed,
                progress=self.progress,
            ),
        )

    def target_trained(self, target: Splits, chain: Chain, seed: int) -> Cell:
        """The adapted model's very recipe, with the target's labelled audio as the source.

        A method that does harm must not lower this column, so the target's validation labels may undo it.
        """
        before, after = self.trained(target, seed), self.adapted(target, target, chain, seed)
        f1 = [each.figures(target.validation)[0][OVERALL]["f1_100ms"] for each in (before, after)]
        return replace(
            replace(before, kept=UNADAPTED) if f1[0] > f1[1] else after,
            cpu_seconds=before.cpu_seconds + after.cpu_seconds,
            wall_seconds=before.wall_seconds + after.wall_seconds,
        )

    def settings(self) -> dict[str, str]:
        return {
            "architecture": f"{self.arch.name}, learning rate {self.arch.learning_rate:g}, {self.arch.front_end}",
            "training steps": str(self.steps),
            **{f"method {name}": _stages(chain) for name, chain in self.chains.items()},
            **({TARGET_TRAINED: f"the steps and augmentation of {self.longest}"} if self.longest else {}),
        }


def _stages(chain: Chain) -> str:
    stages = (_stages(each) if isinstance(each, Chain) else repr(each) for each in chain.stages)
    return " + ".join(stages) + ", guarded" * chain.guarded


def _chains(methods: str | Sequence[Methods] | Mapping[str, Methods], steps: int | None) -> dict[str, Chain]:
    """The methods by column heading."""
    if isinstance(methods, Mapping):
        named = list(methods.items())
    else:
        listed = [methods] if isinstance(methods, str) else methods
        named = [(each if isinstance(each, str) else chain_of(each).name, each) for each in listed]
    chains: dict[str, Chain] = {}
    for name, method in named:
        if name in (*chains, ALWAYS_ON, UNADAPTED, TARGET_TRAINED):
            raise InputError(f"two columns would be called {name!r}; give each method once, or methods by heading")
        chains[name] = chain_of(method, steps=steps)
    if not chains:
        raise InputError("expected at least one method")
    return chains


def _opened(pairs: Sequence[tuple[Splits, Splits]], target_trained: bool) -> dict[str, str]:
    """Open every split that is needed, so that a bad one is met before any training, and describe each."""
    described = {}
    for source, target in pairs:
        trained = [
            (domain, role) for domain in [source, target][: 1 + target_trained] for role in ("train", "validation")
        ]
        for domain, role in (*trained, (source, "test"), (target, "adaptation"), (target, "test")):
            data = getattr(domain, role)
            minutes = sum(recording.duration_seconds for recording in data.recordings) / 60
            shared = ", also scored, which flatters the scores" if role != "test" and domain.is_scored(role) else ""
            described[f"{domain.name} {role}"] = (
                f"{data.name}: {len(data.recordings)} recordings, {minutes:.1f} min{shared}"
            )
        if strangers := sorted(set(target.test.classes) - set(source.train.classes)):
            if len(strangers) == len(target.test.classes):
                raise InputError(f"{target.test.name}: has none of the classes of {source.train.name}")
            log.warning(
                "%s lacks classes of %s, which count as missed: %s", source.name, target.name, ", ".join(strangers)
            )
    return described
