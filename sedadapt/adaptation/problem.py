"""What every adaptation method is given, and what it must be."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from sedadapt.adaptation.probe import Probe
from sedadapt.adaptation.shift import Channel, quiet_stretches
from sedadapt.models.detector import Detector
from sedadapt.training.features import LabelledTape, Tape
from sedadapt.training.loop import Job


@dataclass(frozen=True, eq=False)
class Problem:
    """The audio that a method may use.

    Attributes:
        source: Labelled, for training.
        validation: Labelled source audio, for selection.
        target: Its type has no labels.
        labelled_target: Only if the user gave a few labelled target clips.
    """

    source: LabelledTape
    validation: LabelledTape
    target: Tape
    labelled_target: LabelledTape | None = None

    @cached_property
    def channel(self) -> Channel:
        return Channel.between(self.source, self.target)

    @cached_property
    def background(self) -> Tape:
        """The stretches of the target that are least likely to hold events."""
        return quiet_stretches(self.target)

    @cached_property
    def source_events(self) -> LabelledTape:
        return self.channel.isolated(self.source)

    @cached_property
    def probe(self) -> Probe:
        return Probe.mixed(self.channel.isolated(self.validation), self.channel, self.background, self.target)


class Method(Protocol):
    """A way to adapt. It returns a new detector, and leaves the one that it is given as it was."""

    @property
    def name(self) -> str: ...

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector: ...
