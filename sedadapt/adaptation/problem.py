"""What every adaptation method is given, and what it must be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from sedadapt.adaptation.channel import Channel, quiet_stretches
from sedadapt.adaptation.probe import Probe
from sedadapt.models.detector import Detector
from sedadapt.training.augment import through_other_devices
from sedadapt.training.features import TAGGED, Features, LabelledFeatures
from sedadapt.training.loop import Job
from sedadapt.training.scoring import scores_of


@dataclass(frozen=True, eq=False)
class Problem:
    """The audio that a method may use.

    Attributes:
        source: Labelled, for training.
        validation: Labelled source audio, for selection.
        target: Its type has no labels.
        labelled_target: Only if the user gave a few labelled target clips.
        preference: What others, held out, say of a new detector against an old: 1 for, -1 against, or 0.
    """

    source: LabelledFeatures
    validation: LabelledFeatures
    target: Features
    labelled_target: LabelledFeatures | None = None
    preference: Callable[[Detector, Detector], int] | None = None

    def timed_by(self, detector: Detector) -> Self:
        """The same, with the source's tags replaced by the frames in which a detector hears their classes."""
        if not (self.source.active == TAGGED).any():
            return self
        source, validation = (
            each.labelled(np.where(each.active == TAGGED, scores_of(detector, each) > detector.thresholds, each.active))
            for each in (self.source, self.validation)
        )
        return replace(self, source=source, validation=validation)

    @cached_property
    def recoloured(self) -> Features:
        """The target as slightly different devices would have heard it."""
        return through_other_devices(self.target, seed=0)

    @cached_property
    def channel(self) -> Channel:
        return Channel.between(self.source, self.target)

    @cached_property
    def background(self) -> Features:
        """The stretches of the target that are least likely to hold events."""
        return quiet_stretches(self.target)

    @cached_property
    def source_events(self) -> LabelledFeatures:
        return self.channel.isolated(self.source)

    @cached_property
    def probe(self) -> Probe:
        return Probe.mixed(self.channel.isolated(self.validation), self.channel, self.background, self.target)


class Method(Protocol):
    """A way to adapt. It returns a new detector, and leaves the one that it is given as it was."""

    @property
    def name(self) -> str: ...

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector: ...
