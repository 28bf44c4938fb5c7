"""The default for a pretrained network: undo the target's channel, and learn the source's sounds among its own."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sedadapt.adaptation.problem import Problem
from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.training.features import LabelledFeatures
from sedadapt.training.loop import Job
from sedadapt.training.pasting import Site, flattening, limited
from sedadapt.training.pretrained import Lesson, solved, source_sounds
from sedadapt.training.supervised import BATCH_EXAMPLES


@dataclass(frozen=True, kw_only=True)
class Pasting:
    """Equalises the target, and solves the classifier again on sounds pasted into it.

    Attributes:
        steps: Batches of the source's events. As many patches of the target are used.
        known_share: The trust in the classes that the network knows, against that in its features, from 0 to 1.
    """

    name: ClassVar[str] = "pasting"

    steps: int = 320
    known_share: float = 0.3

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        if not detector.pretrained:
            raise InputError(f"{self.name} needs a pretrained network, such as --arch yamnet")
        flat, answers = flattening(problem.target, detector.front_end), problem.labelled_target
        gains = limited(flat, detector.front_end)
        site = Site(problem.target, gains, gains / flat, detector.backbone.patch_hops)
        events, others = source_sounds(detector, _joined(problem.source, problem.validation))
        if answers is not None:  # A class that is only in the target's labels is pasted from there.
            named = detector.history.get("named", {})
            events = {k: v for k, v in source_sounds(detector, answers)[0].items() if k not in named} | events
        lesson = Lesson(
            site=site,
            events=events,
            others=[site.loud_sounds(), *others],
            examples=self.steps * BATCH_EXAMPLES,
            known_share=min(self.known_share, 1),
        )
        adapted = solved(detector, lesson, job)
        adapted.log_mel.set_gains(gains)
        return adapted


def _joined(first: LabelledFeatures, second: LabelledFeatures) -> LabelledFeatures:
    power, active = np.concatenate([first.power, second.power]), np.concatenate([first.active, second.active])
    return LabelledFeatures(power, np.append(first.edges, len(first) + second.edges[1:]), first.timing, active)
