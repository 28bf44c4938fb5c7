import json
import zipfile

import numpy as np
import pytest

import sedadapt
from sedadapt.errors import InputError


@pytest.fixture(scope="module")
def several(scenario):
    return scenario("several")


@pytest.fixture(scope="module")
def alone(job, trained):
    return {"trained": sedadapt.load_detector(trained), "adapted": job.adapt(trained, None)}


@pytest.mark.parametrize("stage", ["trained", "adapted"])
@pytest.mark.parametrize("devices", ["mirrored", "worker0"])
def test_two_replicas_learn_what_one_does(several, alone, devices, stage):
    """The workers were also interrupted, and only the chief had a checkpoint."""
    shared, single = sedadapt.load_detector(several[0] / devices / stage), alone[stage]
    for got, expected in zip(shared.model.get_weights(), single.model.get_weights(), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4, rtol=1e-4)
    for got, expected in zip(*(each.history["curves"][-1]["rounds"] for each in (shared, single)), strict=True):
        assert got == pytest.approx(expected, rel=1e-3)


def test_adaptation_moved_the_weights_further_than_that(alone):
    before, after = (alone[stage].mapping.get_weights()[0] for stage in ("trained", "adapted"))
    assert np.abs(after - before).max() > 0.01


def test_a_batch_need_not_divide_evenly(several, alone):
    losses = [
        [each["loss"] for each in detector.history["curves"][0]["rounds"]]
        for detector in (sedadapt.load_detector(several[0] / "uneven"), alone["trained"])
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.2)


def test_only_the_chief_writes(several):
    assert sorted(path.name for path in (several[0] / "worker0").iterdir()) == ["adapted", "trained"]
    assert not (several[0] / "worker1").exists()


def test_the_chief_stops_when_a_worker_is_terminated(several):
    assert several[1] == [0, 0, 3, -15]


def test_a_saved_model_keeps_no_trace_of_the_strategy(several):
    config = zipfile.ZipFile(several[0] / "mirrored/adapted/detector.keras").read("config.json")
    assert b'"synchronized": false' in config and b'"synchronized": true' not in config


@pytest.mark.parametrize(
    "config", ["{", "[]", "{}", json.dumps({"cluster": {"worker": []}, "task": {"type": "worker", "index": 0}})]
)
def test_a_bad_cluster_is_named(monkeypatch, config):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(InputError, match=r"^TF_CONFIG: [^\n]*$"):
        sedadapt.find_strategy()


def test_a_scope_is_not_taken_for_the_argument(job):
    with job.tf.distribute.OneDeviceStrategy("CPU:0").scope(), pytest.raises(InputError, match="strategy="):
        job.train(None)
