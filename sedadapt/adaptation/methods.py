"""Methods by name, and the chain that puts them together."""

import ast
import logging
import math
import pkgutil
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, TypeAlias

from sedadapt.adaptation.adversarial import Adversarial, Wasserstein
from sedadapt.adaptation.fine_tuning import FineTuning
from sedadapt.adaptation.guard import LEAST_TARGET_SECONDS, Signals
from sedadapt.adaptation.pasting import Pasting
from sedadapt.adaptation.problem import Method, Problem
from sedadapt.adaptation.remix import Remix
from sedadapt.adaptation.self_training import SelfTraining
from sedadapt.adaptation.statistics import AdaBN, Match
from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.training.loop import Job, require_steps
from sedadapt.training.scoring import with_event_scores

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chain:
    """Methods one after another, each adapting the result of the one before.

    Attributes:
        stages: The methods.
        guarded: Drop each stage that the guard objects to, and go on from the detector before it.
        if_pretrained: What a detector with a pretrained network gets in place of the stages.
        alternatives: So many first stages are alternatives: once one has passed, the others are not tried.
            If none does, the first that wins a tie with the unadapted detector is taken.
    """

    stages: Sequence[Method]
    guarded: bool = False
    if_pretrained: Method | None = None
    alternatives: int = 0

    @property
    def name(self) -> str:
        return "+".join(stage.name for stage in self.stages)

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        """The result's ``history["adaptation"]`` has each stage's label-free signals, and which was kept and why."""
        seconds = problem.target.timing.seconds(len(problem.target))
        if lack := self._lack(problem, seconds):
            log.warning("%s, so the detector is left as it was", lack)
            return detector.copy().noting(adaptation={"kept": "unadapted", "why": lack, "stages": []})
        if (method := self.if_pretrained) and detector.pretrained:
            why = "a pretrained network is fitted to the target in one stage"
            record = {"kept": method.name, "why": why, "target_seconds": seconds, "stages": []}
            return method(detector, problem, job.named(f"{job.task}: {method.name}")).noting(adaptation=record)
        problem = problem.timed_by(detector)
        first = best = Signals.of(detector, problem)
        kept, curves, stages = "unadapted", detector.history.get("curves", []), {"unadapted": _entry(first, None)}
        tied = []
        for index, stage in enumerate(self.stages):
            if index < self.alternatives and kept != "unadapted":
                continue
            name = stage.name if stage.name not in stages else f"{stage.name} {len(stages)}"
            candidate = stage(detector.noting(curves=curves), problem, job.named(f"{job.task}: {name}"))
            signals, curves = Signals.of(candidate, problem), candidate.history.get("curves", [])
            preference = problem.preference(candidate, detector) if self.guarded and problem.preference else 0
            objection = signals.objection(best, preference) if self.guarded else None
            stages[name] = _entry(signals, objection)
            if not objection:
                kept, detector, best = name, candidate, signals
            elif not preference and signals.wins_a_tie(first):
                tied.append((name, candidate, signals))
            if index == self.alternatives - 1 and kept == "unadapted" and tied:
                kept, detector, best = tied[0]
                stages[kept] = _entry(best, None)
        if not self.guarded and problem.labelled_target is None and (doubt := best.objection(first)):
            log.warning("%s is kept as asked, but the guard of auto would have dropped it: %s", self.name, doubt)
        why = "it is the last stage that the guard passed" if kept != "unadapted" else "the guard passed no stage"
        why += ", heeding held-out target labels first" * bool(problem.preference)
        record = {
            "kept": kept,
            "why": why if self.guarded else "it was asked for",
            "target_seconds": seconds,
            "stages": [{"name": name, **entry} for name, entry in stages.items()],
        }
        return with_event_scores(detector, problem.probe.features).noting(adaptation=record, curves=curves)

    def _lack(self, problem: Problem, seconds: float) -> str | None:
        if problem.target.silent:
            return "the target is digital silence"
        if self.guarded and seconds < LEAST_TARGET_SECONDS and problem.labelled_target is None:
            return f"the target has {seconds:.0f} s of audio, and it takes {LEAST_TARGET_SECONDS} s to judge a stage"
        return None


def _entry(signals: Signals, objection: str | None) -> dict[str, Any]:
    return {
        "score": signals.score,
        "class_scores": signals.steadiness.tolist(),
        "fired": signals.fired.tolist(),
        "source_f1": signals.source_f1.tolist(),
        "probe_f1": signals.probe_f1.tolist(),
        "dropped": objection,
    }


def auto() -> Chain:
    """The default: remixing or else the adversarial stage, then self-training, each only if the guard passes it."""
    adversarial = Adversarial(
        steps=300, shared=True, learning_rate=1e-3, discriminator_learning_rate=1e-3, label_weight=3.0
    )
    return Chain((Remix(), adversarial, SelfTraining()), guarded=True, alternatives=2, if_pretrained=Pasting())


METHODS: dict[str, Callable[[], Method]] = {
    "auto": auto,
    **{
        method.name: method
        for method in (Remix, SelfTraining, Adversarial, Wasserstein, AdaBN, Match, FineTuning, Pasting)
    },
}

Methods: TypeAlias = str | Method | Sequence[str | Method]
"""A method, a name, ``module:Class`` for your own, or several of these in a list or joined by ``+``.

Settings may follow a name, as in ``adversarial(learning_rate=1e-5, label_weight=10)``."""


def chain_of(methods: Methods, *, steps: int | None = None) -> Chain:
    """The chain that ``methods`` stands for. ``steps`` is shared among its stages in their usual proportions."""
    parts = re.split(r"\+(?!\d)", methods) if isinstance(methods, str) else methods  # Not the + of 1e+3.
    parts = parts if isinstance(parts, Sequence) else [parts]
    stages = [_named(part.strip()) if isinstance(part, str) else part for part in parts]
    if not stages:
        raise InputError("expected at least one method")
    chain = stages[0] if len(stages) == 1 and isinstance(stages[0], Chain) else Chain(stages)
    if steps is None:
        return chain
    require_steps(steps)
    return _scaled(chain, steps / max(total_steps(chain), 1))


def require_fit(chain: Chain, *, target_labels: bool) -> None:
    """Refuse target labels that no stage would use, and a stage that needs some and has none."""
    methods = _flattened(chain)
    if target_labels and all(isinstance(method, Adversarial | AdaBN | Match) for method in methods):
        raise InputError(f"{chain.name} does not use --target-labels; use auto, remix, self-training or fine-tuning")
    if not target_labels and any(isinstance(method, FineTuning) for method in methods):
        raise InputError("fine-tuning needs --target-labels, which adapt takes")


def _flattened(method: Method) -> list[Method]:
    return [each for stage in method.stages for each in _flattened(stage)] if isinstance(method, Chain) else [method]


def total_steps(method: Method) -> int:
    return sum(getattr(each, "steps", 0) for each in _flattened(method))


def _scaled(method: Any, factor: float) -> Any:
    if isinstance(method, Chain):
        stages = tuple(_scaled(stage, factor) for stage in method.stages)
        return replace(method, stages=stages, if_pretrained=_scaled(method.if_pretrained, factor))
    if (steps := total_steps(method)) and is_dataclass(method) and not isinstance(method, type):
        return replace(method, steps=max(1, round(steps * factor)))
    return method


def _named(text: str) -> Method:
    name, bracket, rest = text.partition("(")
    name = name.strip()
    if name not in METHODS and ":" not in name:
        raise InputError(f"expected a method among {', '.join(METHODS)}, or module:Class; got {name!r}")
    settings = _settings(name, rest) if bracket else {}
    try:
        return (METHODS.get(name) or pkgutil.resolve_name(name))(**settings)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"{text}: cannot be loaded as a method: {error}") from error


def _settings(name: str, text: str) -> dict[str, Any]:
    """What follows a name's opening bracket, read as literals and never run. Ours are held to their defaults' types."""
    try:
        call: Any = ast.parse(f"f({text}", mode="eval").body
        settings = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
        if call.args or call.func.id != "f" or None in settings or len(settings) < len(call.keywords):
            raise ValueError
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{name}({text}: expected settings as NAME(key=value, ...), with plain values") from None
    if name not in METHODS:
        return settings
    kinds = {bool: "True or False", int: "a whole number from 1", float: "a number from 0"}
    known = {key: type(value) for key, value in vars(METHODS[name]()).items() if type(value) in kinds}
    known = {} if name == "auto" else known
    for key, value in settings.items():
        if key not in known:
            raise InputError(f"{name} has no setting {key!r}; it has {', '.join(known) or 'none'}")
        kind = known[key]
        if type(value) not in (kind, int if kind is float else kind) or not (kind is int) <= value < math.inf:
            raise InputError(f"{name}: expected {kinds[kind]} for {key}, got {value!r}")
    return settings
