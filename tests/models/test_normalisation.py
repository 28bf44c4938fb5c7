import numpy as np
import pytest

from sedadapt.models.normalisation import FusedNorm, keras, tf


@pytest.mark.parametrize("shape", [(3, 5, 4), (2, 3, 6, 4)])
def test_it_learns_and_answers_as_keras_does(shape):
    inputs, upstream = tf.constant(np.random.default_rng(0).normal(1, 2, (2, *shape)), tf.float32)

    def outcome(layer):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = layer(inputs, training=True)
        gradients = tape.gradient(outputs, [inputs, *layer.trainable_variables], upstream)
        return [outputs, *gradients, *layer.get_weights(), layer(inputs)]

    pairs = zip(outcome(FusedNorm(0.5)), outcome(keras.layers.BatchNormalization(momentum=0.5)), strict=True)
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
