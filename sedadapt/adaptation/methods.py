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
from sedadapt.adaptation.guard import judge
from sedadapt.adaptation.problem import Method, Problem
from sedadapt.adaptation.remix import Remix
from sedadapt.adaptation.self_training import SelfTraining
from sedadapt.adaptation.statistics import AdaBN, Match
from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.training.loop import Job, require_steps

log = logging.getLogger(__name__)

_BEST = ("no stage beat its label-free score without losing a class", "it has the best label-free score")


@dataclass(frozen=True)
class Chain:
    """Methods one after another, each adapting the result of the one before.

    Attributes:
        stages: The methods.
        guarded: Keep the stage that scores best without target labels, which may be the unadapted detector, and not
            simply the last.
    """

    stages: Sequence[Method]
    guarded: bool = False

    @property
    def name(self) -> str:
        return "+".join(stage.name for stage in self.stages)

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        """The result's ``history["adaptation"]`` has each stage's label-free scores, and which was kept and why."""
        names, candidates = ["unadapted"], [detector]
        if problem.target.silent:
            log.warning("the target is digital silence, so there is nothing to adapt to")
            return detector.copy().noting(adaptation={"kept": "unadapted", "why": "the target is silent", "stages": []})
        for stage in self.stages:
            names.append(stage.name if stage.name not in names else f"{stage.name} {len(names)}")
            candidates.append(stage(candidates[-1], problem, job.named(f"{job.task}: {names[-1]}")))
        flattered = [index for index, stage in enumerate(self.stages, 1) if getattr(stage, "remix", False)]
        verdict = judge(candidates, problem.probe, flattered=flattered)
        kept = verdict.kept if self.guarded else len(candidates) - 1
        if problem.labelled_target is None and verdict.scores[kept].mean() < verdict.scores[0].mean():
            log.warning("%s has a lower label-free score than the unadapted detector, and may do harm", self.name)
        record = {
            "kept": names[kept],
            "why": _BEST[kept > 0] if self.guarded else "it was asked for",
            "density": verdict.density.tolist(),
            "stages": [
                {"name": name, "score": float(scores.mean()), "class_scores": scores.tolist(), "fired": fired.tolist()}
                for name, scores, fired in zip(names, verdict.scores, verdict.fired, strict=True)
            ],
        }
        return candidates[kept].noting(adaptation=record, curves=candidates[-1].history.get("curves", []))


def auto() -> Chain:
    """The default: remix, then self-train; the guard keeps the best."""
    return Chain((Remix(), SelfTraining()), guarded=True)


METHODS: dict[str, Callable[[], Method]] = {
    "auto": auto,
    **{method.name: method for method in (Remix, SelfTraining, Adversarial, Wasserstein, AdaBN, Match, FineTuning)},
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


def ignores_target_labels(method: Method) -> bool:
    """Whether a method is made only of those here that never look at labelled target clips."""
    if isinstance(method, Chain):
        return all(map(ignores_target_labels, method.stages))
    return isinstance(method, Adversarial | AdaBN | Match)


def total_steps(method: Method) -> int:
    return sum(map(total_steps, method.stages)) if isinstance(method, Chain) else getattr(method, "steps", 0)


def _scaled(method: Any, factor: float) -> Any:
    if isinstance(method, Chain):
        return replace(method, stages=tuple(_scaled(stage, factor) for stage in method.stages))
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
