"""Networks that tell source features from target features, ``[batch, frames, features]``."""

import keras
from keras import layers

from sedadapt.models.crnn import CompiledGRU


def voice_discriminator(features: int) -> keras.Model:
    """VOICe's two-layer discriminator: one logit per frame, high for the source."""
    inputs = keras.Input((None, features))
    return keras.Model(inputs, layers.Dense(1)(layers.Dense(256, "relu")(inputs)), name="discriminator")


def acrnn_discriminator(features: int) -> keras.Model:
    """A-CRNN's recurrent discriminator: one logit per sequence, high for the source."""
    inputs = keras.Input((None, features))
    x = inputs
    for layer in range(3):
        x = CompiledGRU(32, return_sequences=layer < 2)(x)
    for units in (64, 64, 16):
        x = layers.Dense(units, "relu")(x)
    return keras.Model(inputs, layers.Dense(1)(x), name="discriminator")


def context_discriminator(features: int) -> keras.Model:
    """One logit for each run of five frames, high for the source."""
    inputs = keras.Input((None, features))
    x = layers.Conv1D(64, 5, 2, "same", activation="relu")(inputs)
    return keras.Model(inputs, layers.Dense(1)(layers.Dense(64, "relu")(x)), name="discriminator")
