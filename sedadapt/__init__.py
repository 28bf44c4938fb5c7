"""Sound event detectors that adapt to a new microphone or site, from unlabelled audio.

Each command of the ``sedadapt`` program is the function of the same name here. Names load on first use, so that
importing the package does not import TensorFlow.
"""

import sys
from importlib import import_module
from typing import Any

_HOMES = {
    "AdaBN": "adaptation.statistics",
    "Adversarial": "adaptation.adversarial",
    "AdversarialModel": "adaptation.adversarial",
    "Architecture": "models.architectures",
    "Backbone": "models.backbone",
    "Chain": "adaptation.methods",
    "Choice": "training.tailoring",
    "Detector": "models.detector",
    "Event": "events",
    "FineTuning": "adaptation.fine_tuning",
    "FrontEnd": "models.frontend",
    "LabelOptions": "label_options",
    "HomeAssistant": "live.home_assistant",
    "Listener": "workflows.listen",
    "Match": "adaptation.statistics",
    "Method": "adaptation.problem",
    "Pasting": "adaptation.pasting",
    "Problem": "adaptation.problem",
    "Remix": "adaptation.remix",
    "SedadaptError": "errors",
    "SelfTraining": "adaptation.self_training",
    "Wasserstein": "adaptation.adversarial",
    "adapt": "workflows.adapt",
    "architecture": "models.architectures",
    "benchmark": "workflows.benchmark",
    "calibrate": "workflows.calibrate",
    "convert": "workflows.convert",
    "dataset": "workflows.dataset",
    "demo": "workflows.demo",
    "detect": "workflows.detect",
    "diagnose": "workflows.diagnose",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "find_strategy": "training.distribution",
    "frame_scores": "workflows.detect",
    "learn": "workflows.learn",
    "listen": "workflows.listen",
    "load_detector": "models.store",
    "mix": "workflows.mix",
    "progress_bars": "cli.terminal",
    "read_labels": "formats",
    "review": "workflows.review",
    "review_round": "workflows.review",
    "run": "workflows.run",
    "save_detector": "models.store",
    "train": "workflows.train",
    "using_channel": "audio",
    "write_labels": "formats",
}
__all__ = list(_HOMES)

if "keras" in sys.modules:  # So that keras.models.load_model knows our layers.
    import_module("sedadapt.models.store")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sedadapt' has no attribute {name!r}")
    return getattr(import_module(f"sedadapt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
