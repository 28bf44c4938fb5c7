import numpy as np
import pytest
from scipy.special import expit

from sedadapt.adaptation.adversarial import AdversarialModel, WassersteinModel, keras, tf
from sedadapt.models.discriminators import voice_discriminator
from sedadapt.training.augment import crops


@pytest.fixture(scope="module")
def batch(problem):
    rng = np.random.default_rng(0)
    source = crops(problem.source, rng, 3, 16)
    return {"source": source.power, "active": source.active, "target": crops(problem.target, rng, 5, 16).power}


def trainer(detector, mapping_rate, discriminator_rate, model=AdversarialModel):
    keras.utils.set_random_seed(0)
    made = model(detector, voice_discriminator(detector.mapping.output_shape[-1]))
    made.compile(keras.optimizers.SGD(mapping_rate), keras.optimizers.SGD(discriminator_rate))
    return made


def fit(model, batch, steps=1):
    return model.fit(tf.data.Dataset.from_tensors(batch).repeat(steps), shuffle=False, verbose=0).history


def same(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_losses_are_equations_2_and_3_with_the_discriminator_updated_first(tone_detector, batch):
    model = trainer(tone_detector, 0.1, 0.1)
    before = model.discriminator.get_weights()
    logs = fit(model, batch)

    def d(features, weights):
        return expit(np.maximum(features @ weights[0] + weights[1], 0) @ weights[2] + weights[3])

    source, target = (tone_detector.log_mel(batch[name]) for name in ("source", "target"))
    frozen = tone_detector.copy().mapping(source, training=True).numpy().astype(float)
    mapped = tone_detector.copy().mapping(np.concatenate([source, target]), training=True).numpy().astype(float)
    c, y = expit(tone_detector.classifier(mapped[:3]).numpy().astype(float)), batch["active"]
    assert {name: value for name, (value,) in logs.items()} == pytest.approx(
        {
            "discriminator_loss": -np.log(d(frozen, before)).mean() - np.log(1 - d(mapped[3:], before)).mean(),
            "confusion_loss": -np.log(d(mapped[3:], model.discriminator.get_weights())).mean(),
            "label_loss": -np.log(np.where(y, c, 1 - c)).sum(2).mean(),
        },
        rel=1e-3,
    )


def test_frozen_weights_and_their_statistics_do_not_move(tone_detector, batch):
    before, model = tone_detector.model.get_weights(), trainer(tone_detector, 0.1, 0.1)
    assert same(model.target_mapping.get_weights(), tone_detector.mapping.get_weights())
    fit(model, batch, 3)
    assert same(tone_detector.model.get_weights(), before)
    assert same(model.adapted.classifier.get_weights(), tone_detector.classifier.get_weights())
    assert not same(model.target_mapping.get_weights()[:1], tone_detector.mapping.get_weights()[:1])


def test_the_discriminators_loss_never_reaches_the_mapping(tone_detector, batch):
    class Loud(AdversarialModel):
        def discriminator_loss(self, *logits):
            return 1000 * super().discriminator_loss(*logits)

    plain, loud = trainer(tone_detector, 0.1, 0.0), trainer(tone_detector, 0.1, 0.0, Loud)
    before = plain.discriminator.get_weights()
    assert fit(loud, batch, 2)["discriminator_loss"][0] > 999 * fit(plain, batch, 2)["discriminator_loss"][0]
    assert same(plain.target_mapping.get_weights(), loud.target_mapping.get_weights())
    assert same(plain.discriminator.get_weights(), before)


def test_the_critic_is_clipped_and_takes_four_steps(tone_detector, batch):
    model = trainer(tone_detector, 0.1, 0.1, WassersteinModel)
    fit(model, batch)
    assert max(np.abs(weights).max() for weights in model.discriminator.get_weights()) == pytest.approx(0.01)
    assert (model.discriminator_optimizer.iterations.numpy(), model.optimizer.iterations.numpy()) == (4, 1)
    assert float(model.discriminator_loss(tf.constant([[1.0, 3.0]]), tf.constant([[0.5, 0.5]]))) == -1.5
