import numpy as np
import pytest

from sedadapt.adaptation.adversarial import Adversarial
from sedadapt.adaptation.guard import Signals
from sedadapt.adaptation.methods import Chain
from sedadapt.training.loop import Job


def biased(*change):
    def damage(detector, problem):
        damaged = detector.copy()
        damaged.classifier.layers[-1].bias.assign_add(np.float32(change))
        return damaged

    return damage


def threshold(value):
    def damage(detector, problem):
        damaged = detector.copy()
        damaged.decision.thresholds.assign([value, value])
        return damaged

    return damage


def diverged(detector, problem):
    return Adversarial(steps=30, learning_rate=1.0, label_weight=0.0)(detector, problem, Job())


DAMAGE = {
    "always on": biased(100, 100),
    "always off": biased(-100, -100),
    "one class lost": biased(0, -100),
    "one class stuck on": biased(100, 0),
    "not a number": biased(np.nan, np.nan),
    "thresholds at 0": threshold(0),
    "diverged adversarial run": diverged,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_candidate_is_rejected(adapted, problem, damage):
    damaged = DAMAGE[damage](adapted, problem)
    assert Signals.of(damaged, problem).objection(Signals.of(adapted, problem))


def test_a_harmful_stage_leaves_the_detector_unadapted(adapted, problem):
    def stage(detector, problem, job):
        return DAMAGE["one class lost"](detector, problem)

    stage.name = "harm"
    result = Chain([stage], guarded=True)(adapted, problem, Job())
    assert result.history["adaptation"]["kept"] == "unadapted"
    assert result.classifier.get_weights()[-1].tolist() == adapted.classifier.get_weights()[-1].tolist()
