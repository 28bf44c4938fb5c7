import numpy as np
import pytest

from sedadapt.models.crnn import CompiledGRU, ConvBlock, layers, tf


def outputs_and_gradients(function, inputs, variables):
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = function(inputs)
    upstream = tf.random.stateless_normal(outputs.shape, (1, 2))
    return [outputs, *tape.gradient(outputs, [inputs, *variables], upstream)]


def assert_all_close(got, expected):
    for a, b in zip(got, expected, strict=True):
        assert tf.norm(a - tf.convert_to_tensor(b)) < 2e-3 * tf.norm(b)


@pytest.mark.parametrize(("size", "bands", "channels"), [(3, 40, 1), (5, 40, 1), (3, 8, 4), (5, 8, 4), (5, 2, 4)])
def test_a_block_trains_as_keras_layers_do(size, bands, channels):
    images = tf.random.stateless_normal((2, 29, bands, channels), (0, 0)) + 1
    block, rng = ConvBlock(6, size, 2, 0.0), np.random.default_rng(0)
    block.build(images.shape)
    for variable in block.trainable_variables:
        variable.assign(rng.normal(size=variable.shape))
    start = block.get_weights()

    def plain(images):
        return layers.MaxPooling2D((1, 2))(layers.ReLU()(block.norm(block.convolution(images), training=True)))

    expected = [*outputs_and_gradients(plain, images, block.trainable_variables), *block.get_weights()]
    block.set_weights(start)
    got = outputs_and_gradients(lambda images: block(images, training=True), images, block.trainable_variables)
    assert_all_close([*got, *block.get_weights()], expected)


def test_a_block_drops_its_share_anew_each_time():
    block = ConvBlock(8, 3, 1, 0.25)
    first, second = (block._dropped(tf.ones((101, 99))).numpy() for _ in range(2))
    assert ((first == 0).mean(), first.mean()) == pytest.approx((0.25, 1), abs=0.02)
    assert (first != second).any()


@pytest.mark.parametrize("backwards", [False, True])
def test_the_compiled_gru_is_keras_own(backwards):
    sequences, results = tf.random.stateless_normal((3, 9, 5), (0, 0)), []
    for kind in (CompiledGRU, layers.GRU):
        gru, rng = kind(4, return_sequences=True, go_backwards=backwards, use_cudnn=False), np.random.default_rng(0)
        gru.build(sequences.shape)
        gru.set_weights([rng.normal(size=each.shape) for each in gru.get_weights()])
        results.append(outputs_and_gradients(gru, sequences, gru.trainable_variables))
    assert_all_close(*results)
