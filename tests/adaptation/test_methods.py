from dataclasses import replace

import numpy as np
import pytest

import sedadapt
from sedadapt.adaptation.channel import Channel, quiet_stretches
from sedadapt.data.domain import Domain
from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError
from sedadapt.events import Timing
from sedadapt.training.features import Features, labelled_features
from sedadapt.training.loop import Job
from sedadapt.training.scoring import class_f1


@pytest.fixture(scope="module")
def test_features(tone_domain, tone_detector):
    return labelled_features(tone_domain("test", seed=7, noise=0.03, gain=0.01, gap=(2, 8)), tone_detector)


@pytest.fixture(scope="module")
def adapt(tone_detector, tone_data):
    return lambda **options: sedadapt.adapt(tone_detector, **tone_data | options)


def weights(detector):
    return np.concatenate([array.ravel() for array in detector.model.get_weights()])


def bursts(rng, share, gain=1.0):
    """Unit noise, with loud frames in runs of ten."""
    loud = np.repeat(rng.random(600) < share, 10)[:, None, None]
    power = rng.gamma(4, 0.25, (6000, 2, 24)) * (1 + 1000 * loud) * gain * 1e-5
    return Features(power.astype(np.float32), np.array([0, 6000]), Timing(8000, 320))


def test_auto_gains_on_the_target_and_keeps_the_source(tone_detector, adapted, problem, test_features):
    assert class_f1(adapted, test_features).mean() > max(0.85, class_f1(tone_detector, test_features).mean() + 0.1)
    assert class_f1(adapted, problem.validation).mean() > class_f1(tone_detector, problem.validation).mean() - 0.05
    record = adapted.history["adaptation"]
    assert [stage["name"] for stage in record["stages"]] == ["unadapted", "remix", "self-training"]
    assert record["kept"] != "unadapted"


def test_the_targets_labels_change_nothing(adapt, tone_data):
    target = tone_data["target"]
    wrong = replace(target, labels={name: [sedadapt.Event(0, 15, "low")] for name in target.labels})
    first, second = (adapt(target=each, method="self-training", steps=4) for each in (target, wrong))
    np.testing.assert_array_equal(weights(first), weights(second))


def test_a_silent_target_leaves_the_detector_as_it_was(adapt, tone_detector):
    result = adapt(target=Domain("silence", (memory_recording("a.wav", np.zeros(80000), 8000),)))
    assert result.history["adaptation"]["kept"] == "unadapted"
    np.testing.assert_array_equal(weights(result), weights(tone_detector))


def test_a_target_shorter_than_a_frame_is_no_crash(adapt):
    blip = Domain("blip", (memory_recording("a.wav", np.random.default_rng(0).normal(0, 0.01, 100), 8000),))
    assert np.isfinite(weights(adapt(target=blip, method="self-training", steps=2))).all()


def test_the_channel_recovers_a_filter_though_events_are_rarer():
    rng, response = np.random.default_rng(0), 10 ** np.linspace(-1, -3, 24)
    channel = Channel.between(bursts(rng, 0.5), bursts(rng, 0.05, response))
    assert np.abs(10 * np.log10(channel.boost * channel.loss * channel.gain / response)).max() < 2


def test_bands_that_the_source_lacks_are_borrowed_and_not_amplified():
    rng = np.random.default_rng(0)
    channel = Channel.between(bursts(rng, 0.5, np.where(np.arange(24) < 18, 1, 1e-6)), bursts(rng, 0.5))
    assert channel.origins.tolist() == [*range(18), *[17] * 6]


def test_quiet_stretches_hold_no_events():
    assert quiet_stretches(bursts(np.random.default_rng(0), 0.3)).power.max() < 1e-4


def test_match_undoes_a_filter_exactly(tone_detector, problem):
    loud = replace(problem.source, power=problem.source.power + 1e-6)
    filtered = replace(loud, power=loud.power * np.geomspace(0.1, 10, 24, dtype=np.float32))
    matched = sedadapt.Match()(tone_detector, replace(problem, source=loud, target=filtered), Job())
    np.testing.assert_allclose(matched.log_mel(filtered.power), tone_detector.log_mel(loud.power), atol=0.01)


def test_adabn_takes_the_targets_statistics_and_nothing_else(tone_detector, problem):
    result = sedadapt.AdaBN()(tone_detector, problem, Job())
    _, past, convolution, norm, _ = result.mapping.layers
    outputs = convolution(past(result.log_mel(problem.target.power.reshape(2, -1, 24)))).numpy()
    np.testing.assert_allclose(norm.moving_mean, outputs.mean((0, 1)), rtol=0.03, atol=0.05)
    for new, old in zip(result.model.trainable_weights, tone_detector.model.trainable_weights, strict=True):
        np.testing.assert_array_equal(new, old)


def test_a_users_method_chains_with_ours(adapt):
    class Strict:
        name = "strict"

        def __call__(self, detector, problem, job):
            result = detector.copy()
            result.decision.thresholds.assign([0.75, 0.75])
            return result

    result = adapt(method=[Strict(), "match", sedadapt.Wasserstein(steps=1)])
    assert result.thresholds.tolist() == [0.75, 0.75]
    assert result.history["adaptation"]["kept"] == "wasserstein"


def test_target_labels_rename_drop_and_add_classes(adapt, tone_domain):
    def site(seed):
        return tone_domain("clips", seed=seed, noise=0.03, gain=0.01, tones={"hum": 500, "beep": 1200})

    options = {"rename": {"low": "hum"}, "ignore": ["high"], "method": "remix", "steps": 200}
    result = adapt(target=site(3), target_labels=site(4), **options)
    assert result.classes == ("hum", "beep")
    assert class_f1(result, labelled_features(site(5), result)).min() > 0.8


def test_fine_tuning_learns_from_the_clips(adapt, tone_data, test_features):
    result = adapt(target_labels=tone_data["target"], method="fine-tuning(steps=100, learning_rate=0.01)")
    assert class_f1(result, test_features).mean() > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "among auto"),
        ({"method": "fine-tuning"}, "needs --target-labels"),
        ({"ignore": ["lo"]}, "ignore lo:"),
        ({"ignore": ["low", "high"]}, "every class"),
        ({"method": "match", "target_labels": "clips"}, "does not use"),
        ({"steps": 0}, "steps"),
    ],
)
def test_unusable_options_are_refused(adapt, options, message):
    with pytest.raises(InputError, match=message):
        adapt(**options)


@pytest.mark.parametrize(("frames", "lookalike"), [(400, np.nan), (4000, 0)])
def test_a_weak_detection_is_background_only_where_events_are_rare(frames, lookalike):
    logits = np.full((frames, 1), -5.0)
    logits[50:130, 0], logits[250:280, 0] = np.linspace(9, 2, 80), 1
    labels = sedadapt.SelfTraining()._by_rank(logits, np.array([100 / frames]))[:, 0]
    assert (labels[50:115] == 1).all() and np.isnan(labels[130:140]).all() and not labels[320:].any()
    np.testing.assert_array_equal(labels[250:280], lookalike)
