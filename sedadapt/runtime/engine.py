"""An engine is whatever can run a detector one chunk at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sedadapt.runtime.spec import Spec

Step = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Waveform ``[samples]``, state and thresholds to scores, active (both ``[frames, classes]``) and state."""

LONG_CHUNKS = 3
"""The chunks that a long step takes. Fewer cost more calls; more make the file larger and overflow the CPU's cache."""

STREAM, STREAM_LONG, WHOLE_CLIP = "stream", "stream_long", "whole_clip"
STEP_INPUTS, STEP_OUTPUTS = ("waveform", "state", "thresholds"), ("scores", "active", "next_state")


@dataclass(frozen=True)
class Engine:
    """A detector's description and its step, which Keras, a SavedModel or LiteRT provides.

    ``digest`` changes with the weights; resuming compares it. ``long_step``, if there is one, does the work of
    ``LONG_CHUNKS`` steps in less time.
    """

    spec: Spec
    step: Step
    digest: str = ""
    long_step: Step | None = None

    def with_thresholds(self, thresholds: Mapping[str, float] | None) -> Self:
        return replace(self, spec=self.spec.with_thresholds(thresholds))
