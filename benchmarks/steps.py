"""CPU seconds for a training step of the papers' networks, beside the same networks in Keras's stock layers.

python benchmarks/steps.py
"""

import time
from dataclasses import replace

import numpy as np

import sedadapt
from sedadapt.toolkit import Supervised, acrnn_discriminator, voice_discriminator

# isort: split
import keras
import tensorflow as tf
from keras import layers


def stock(model):
    """The same network with none of sedadapt's layers."""

    def twin(layer):
        if isinstance(layer, layers.Bidirectional):
            return layers.Bidirectional(twin(layer.forward_layer), merge_mode=layer.merge_mode)
        if isinstance(layer, layers.GRU):
            return layers.GRU(layer.units, return_sequences=layer.return_sequences)
        if isinstance(layer, layers.BatchNormalization):
            return layers.BatchNormalization(momentum=layer.momentum)
        if hasattr(layer, "convolution"):
            parts = [twin(layer.convolution), twin(layer.norm), layers.ReLU(), layers.MaxPooling2D((1, layer.pool))]
            return keras.Sequential([*parts, layers.Dropout(layer.rate)])
        return type(layer).from_config(layer.get_config())

    return keras.models.clone_model(model, clone_function=twin)


def trainers(architecture, discriminator):
    """The supervised and the adversarial trainer, each with a batch."""
    detector, rng = sedadapt.Detector.build(architecture, ["a", "b", "c"]), np.random.default_rng(0)
    power, active = (rng.random((16, detector.sequence_frames, size), "f") for size in (detector.front_end.bands, 3))
    yield "supervised", Supervised(detector, learning_rate=1e-3, steps=100), {"power": power, "active": active}
    trainer = sedadapt.AdversarialModel(detector, discriminator(detector.mapping.output_shape[-1]))
    trainer.compile(keras.optimizers.Adam(), keras.optimizers.Adam())
    yield "adversarial", trainer, {"source": power[:8], "active": active[:8], "target": power[8:]}


def seconds(trainer, batch, steps=3):
    times = []
    clock = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: times.append(time.process_time()))
    trainer.fit(tf.data.Dataset.from_tensors(batch).repeat(steps), shuffle=False, verbose=0, callbacks=[clock])
    return np.diff(times).min()


def main():
    print("| Network | Step | Stock layers | sedadapt | Times as fast |\n|---|---|---|---|---|")
    for name, discriminator in (("acrnn", acrnn_discriminator), ("voice", voice_discriminator)):
        ours = sedadapt.architecture(name)
        mapping, classifier, judge = (
            lambda *sizes, build=build: stock(build(*sizes)) for build in (ours.mapping, ours.classifier, discriminator)
        )
        theirs = trainers(replace(ours, mapping=mapping, classifier=classifier), judge)
        for (step, *slow), (_, *quick) in zip(theirs, trainers(ours, discriminator), strict=True):
            before, after = seconds(*slow), seconds(*quick)
            print(f"| `{name}` | {step} | {before:.2f} | {after:.2f} | {before / after:.1f} |", flush=True)


if __name__ == "__main__":
    main()
