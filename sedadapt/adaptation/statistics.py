"""Methods that change stored statistics and train nothing."""

from dataclasses import dataclass
from typing import ClassVar

import keras
import numpy as np

from sedadapt.adaptation.problem import Problem
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import band_statistics
from sedadapt.training.augment import crops
from sedadapt.training.loop import Job


@dataclass(frozen=True)
class Match:
    """Gives each band of the target the source's mean and deviation (Mezza et al., arXiv 2005.00145)."""

    name: ClassVar[str] = "match"

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted = detector.copy()
        stored = adapted.log_mel
        (source_mean, source_deviation), (target_mean, target_deviation) = (
            band_statistics(stored.logs(crops(each, np.random.default_rng(0), 256, detector.sequence_frames).power))
            for each in (problem.source, problem.target)
        )
        scale = target_deviation / source_deviation
        stored.mean.assign(target_mean + (stored.mean.numpy() - source_mean) * scale)
        stored.deviation.assign(stored.deviation.numpy() * scale)
        return adapted


@dataclass(frozen=True, kw_only=True)
class AdaBN:
    """Takes the mapping's batch-norm statistics from ``steps`` batches of the target (Li et al., 2016)."""

    name: ClassVar[str] = "adabn"

    steps: int = 32

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, rng = detector.copy(), np.random.default_rng(job.seed)
        layers = adapted.mapping._flatten_layers()
        momenta = {layer: layer.momentum for layer in layers if isinstance(layer, keras.layers.BatchNormalization)}
        for step in range(self.steps):
            for layer in momenta:
                layer.momentum = step / (step + 1)  # A running mean.
            batch = crops(problem.target, rng, 16, detector.sequence_frames)
            adapted.mapping(adapted.log_mel(batch.power), training=True)
            job.progress(job.task, step + 1, self.steps)
        for layer, momentum in momenta.items():
            layer.momentum = momentum
        return adapted
