"""VOICe's protocol: the models that a pair of domains gets, and what each is scored on."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sedadapt.adaptation.methods import Chain, Methods, chain_of, total_steps
from sedadapt.benchmarking.cache import OVERALL, Cell, Figures, Finder, always_on, cell
from sedadapt.benchmarking.splits import Splits
from sedadapt.benchmarking.tables import Trial
from sedadapt.errors import InputError
from sedadapt.models.architectures import Architecture
from sedadapt.models.detector import Detector
from sedadapt.training.tailoring import Choice

log = logging.getLogger(__name__)

ALWAYS_ON, UNADAPTED, TARGET_TRAINED = "always-on", "unadapted", "target-trained"


@dataclass(frozen=True)
class Protocol:
    """What every pair gets alike.

    Attributes:
        cache: The folder of models and scores.
        arch, steps: Of source training.
        chains: The methods, by heading.
        longest: The heading of the method that target-trained follows, if that column is wanted.
        train, adapt: As the commands of those names.
        load: Opens a model folder for detection.
    """

    cache: Path
    arch: Choice | Architecture
    steps: int | None
    chains: Mapping[str, Chain]
    longest: str | None
    train: Callable[..., Detector]
    adapt: Callable[..., Detector]
    load: Callable[[Path], Finder]

    def trials(self, source: Splits, target: Splits, seed: int) -> Iterator[Trial]:
        def trial(model: str, made: Cell | None = None, added_steps: int = 0) -> Trial:
            tests = source.test, target.test
            figures: Iterable[Figures] = made.figures(self.load, *tests) if made else map(always_on, tests)
            sides = dict(zip(("source", "target"), figures, strict=True))
            steps = made.source_steps + added_steps if made else 0
            return Trial(source.name, target.name, model, seed, sides, steps, made)

        yield trial(ALWAYS_ON)
        yield trial(UNADAPTED, self.trained(source, seed))
        for name, chain in self.chains.items():
            yield trial(name, self.adapted(source, target, chain, seed), total_steps(chain))
        if self.longest:
            chain = self.chains[self.longest]
            yield trial(TARGET_TRAINED, self.target_trained(target, chain, seed), total_steps(chain))

    def trained(self, domain: Splits, seed: int) -> Cell:
        data = domain.train
        options: dict = {"validation": domain.validation, "arch": self.arch, "steps": self.steps, "seed": seed}
        return cell(self.cache, [data, options], lambda: self.train(data, **options))

    def adapted(self, source: Splits, target: Splits, chain: Chain, seed: int) -> Cell:
        model = self.trained(source, seed).folder
        return cell(
            self.cache,
            [model.name, target.adaptation, chain],
            lambda: self.adapt(
                model,
                source=source.train,
                validation=source.validation,
                target=target.adaptation,
                method=chain,
                seed=seed,
            ),
        )

    def target_trained(self, target: Splits, chain: Chain, seed: int) -> Cell:
        """The adapted model's very recipe, with the target's labelled audio as the source.

        A method that does harm must not lower this column, so the target's validation labels may undo it.
        """
        before, after = self.trained(target, seed), self.adapted(target, target, chain, seed)
        f1 = [each.figures(self.load, target.validation)[0][OVERALL]["f1_100ms"] for each in (before, after)]
        return replace(
            replace(before, kept=UNADAPTED) if f1[0] > f1[1] else after,
            cpu_seconds=before.cpu_seconds + after.cpu_seconds,
            wall_seconds=before.wall_seconds + after.wall_seconds,
        )

    def settings(self) -> dict[str, str]:
        return {
            "architecture": _described(self.arch),
            "training steps": str(self.steps or "the default"),
            **{f"method {name}": _stages(chain) for name, chain in self.chains.items()},
            **({TARGET_TRAINED: f"the steps and augmentation of {self.longest}"} if self.longest else {}),
        }


def _described(arch: Choice | Architecture) -> str:
    if isinstance(arch, Choice):
        return ", ".join([arch.arch, *(f"{k} {v:g}" for k, v in vars(arch).items() if isinstance(v, int | float))])
    return f"{arch.name}, learning rate {arch.learning_rate:g}, {arch.front_end}"


def _stages(chain: Chain) -> str:
    stages = (_stages(each) if isinstance(each, Chain) else repr(each) for each in chain.stages)
    return " + ".join(stages) + ", guarded" * chain.guarded


def chains_by_heading(methods: str | Sequence[Methods] | Mapping[str, Methods], steps: int | None) -> dict[str, Chain]:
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


def open_splits(pairs: Sequence[tuple[Splits, Splits]], target_trained: bool) -> dict[str, str]:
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
