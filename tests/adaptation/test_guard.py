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


@pytest.mark.parametrize(
    ("first", "second", "passed"),
    [
        ((0.79, 0.7), (0.7, 0.5), ["first"]),
        ((0.79, 0.7), (0.9, 0.5), ["second"]),
        ((0.79, 0.5), (0.7, 0.5), []),
        ((0.7, 0.9), (0.7, 0.5), []),
    ],
)
def test_the_probe_breaks_a_tie_only_if_no_alternative_is_steadier(
    tone_detector, problem, monkeypatch, first, second, passed
):
    figures = {"unadapted": (0.8, 0.6), "first": first, "second": second}

    def signals(detector, problem):
        steadiness, probe_f1 = (np.full(2, each) for each in figures[detector.history.get("by", "unadapted")])
        return Signals(steadiness, np.full(2, 0.1), np.ones(2, bool), np.ones(2), probe_f1)

    def stage(name):
        def noted(detector, problem, job):
            return detector.noting(by=name)

        noted.name = name
        return noted

    monkeypatch.setattr(Signals, "of", signals)
    result = Chain([stage("first"), stage("second")], guarded=True, alternatives=2)(tone_detector, problem, Job())
    record = result.history["adaptation"]
    assert [each["name"] for each in record["stages"][1:] if not each["dropped"]] == passed
    assert result.history.get("by", "unadapted") == record["kept"] == (passed or ["unadapted"])[0]
