import io
import json
import shutil
import sys
import zipfile

import h5py
import numpy as np
import pytest

import sedadapt
from sedadapt.errors import InputError
from sedadapt.models import store

ONE_LINE = r"\A\S*model/detector\.(json|keras): [^\n]*{}[^\n]*\Z"


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")


def edit(model, member, change):
    with zipfile.ZipFile(model / "detector.keras") as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(model / "detector.keras", "w") as archive:
        for name, content in (contents | {member: change(contents.get(member))}).items():
            archive.writestr(name, content)


def with_layer(model, layer):
    """Put a layer in place of the mapping's activation."""

    def swap(entry):
        if entry.get("class_name") != "Activation":
            return entry
        return entry | layer | {"config": {"name": entry["name"]} | layer["config"]}

    edit(model, "config.json", lambda text: json.dumps(json.loads(text, object_hook=swap)))


def function(module, name):
    return {"module": module, "class_name": "function", "config": name, "registered_name": name}


def test_a_lambda_is_not_run(job, model, tmp_path):
    marker = str(tmp_path / "ran")
    code = eval(f"lambda x: (open({marker!r}, 'w').close(), x)[1]")
    with_layer(
        model, {"class_name": "Lambda", "config": {"function": job.layers.Lambda(code).get_config()["function"]}}
    )
    with pytest.raises(InputError, match=ONE_LINE.format("uses ")):
        sedadapt.load_detector(model)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "layer",
    [
        {"module": "planted", "class_name": "Layer", "config": {}},
        {"module": "keras_hub", "class_name": "Layer", "config": {}},
        {"module": "keras", "class_name": "layers.TFSMLayer", "config": {"filepath": "."}},
        {"class_name": "Lambda", "config": {"function": function("keras.utils", "get_file")}},
        {"class_name": "TFSMLayer", "config": {"filepath": "."}},
        {"class_name": "StringLookup", "config": {"vocabulary": "planted.py"}},
        {"config": {"activation": function("planted", "run")}},
        {"config": {"activation": function("keras.utils", "set_random_seed")}},
        {"config": {"activation": function("keras.config", "enable_unsafe_deserialization")}},
    ],
)
def test_nothing_but_layers_is_imported_or_called(model, tmp_path, monkeypatch, layer):
    for name in ("planted", "keras_hub"):
        (tmp_path / f"{name}.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    with_layer(model, layer)
    with pytest.raises(InputError, match=ONE_LINE.format("uses ")):
        sedadapt.load_detector(model)
    assert not {"planted", "keras_hub"} & set(sys.modules)


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_weights_are_not_read_from_other_files(model, tmp_path, kind):
    with h5py.File(tmp_path / "private.h5", "w") as private:
        private["values"] = np.ones(48, "f")

    def redirect(content):
        with h5py.File(file := io.BytesIO(content), "r+") as weights:
            del (group := weights["layers/log_mel/vars"])["0"]
            if kind == "link":
                group["0"] = h5py.ExternalLink(tmp_path / "private.h5", "values")
            elif kind == "storage":
                group.create_dataset("0", (48,), "f", external=[(tmp_path / "private.h5", 0, 192)])
            else:
                layout = h5py.VirtualLayout((48,), "f")
                layout[:] = h5py.VirtualSource(tmp_path / "private.h5", "values", (48,))
                group.create_virtual_dataset("0", layout)
        return file.getvalue()

    edit(model, "model.weights.h5", redirect)
    with pytest.raises(InputError, match=ONE_LINE.format("cannot be loaded")):
        sedadapt.load_detector(model)


def test_an_archive_cannot_write_outside_itself(model, tmp_path):
    edit(model, f"assets/{'../' * 20}{tmp_path}/escaped", lambda _: b"x")
    with pytest.raises(InputError, match=ONE_LINE.format("escaped")):
        sedadapt.load_detector(model)
    assert not (tmp_path / "escaped").exists()


def test_an_archive_that_expands_too_far_is_refused(model, monkeypatch):
    monkeypatch.setattr(store, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(InputError, match=ONE_LINE.format("expands")):
        sedadapt.load_detector(model)


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\xfd", b"[]", b"{}", b"[" * 100_000, b"PK\3\4"], ids=len)
@pytest.mark.parametrize("name", ["detector.json", "detector.keras"])
def test_a_damaged_file_is_named(model, name, content):
    (model / name).write_bytes(content)
    with pytest.raises(InputError, match=rf"\A\S*{name}: [^\n]+\Z"):
        sedadapt.load_detector(model)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"command": "x"}, "unknown setting command"),
        ({"classes": "abc"}, "different names"),
        ({"classes": ["a", "a", "b"]}, "different names"),
        ({"classes": ["a", ["b"], 1]}, "different names"),
        ({"classes": ["a"]}, "bands and classes"),
        ({"sequence_frames": 10**12}, "sequence_frames"),
        ({"look_ahead_frames": -1}, "look_ahead_frames"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"history": []}, "history"),
        ({"front_end": None}, "cannot be loaded"),
        ({"bands": 10**9}, "bands and classes"),
        ({"hop_samples": 320.5}, "hop_samples"),
        ({"mel_max_hz": 1e9}, "band range"),
    ],
)
def test_bad_settings_are_named(model, changes, cause):
    settings = json.loads((model / "detector.json").read_text())
    (settings["front_end"] if set(changes) <= set(settings["front_end"]) else settings).update(changes)
    (model / "detector.json").write_text(json.dumps(settings))
    with pytest.raises(InputError, match=ONE_LINE.format(cause)):
        sedadapt.load_detector(model)


@pytest.mark.parametrize("cause", ["a Python lambda", "Mine, which is neither"])
def test_a_network_that_could_not_be_loaded_again_is_not_trained(job, tmp_path, cause):
    class Mine(job.layers.Identity):
        pass

    def mapping(bands):
        inputs = job.keras.Input((None, bands))
        return job.keras.Model(inputs, (Mine() if "Mine" in cause else job.layers.Lambda(lambda x: 2 * x))(inputs))

    arch = sedadapt.Architecture(mapping=mapping, classifier=job.tiny().classifier)
    with pytest.raises(InputError, match=f"^the architecture custom: uses {cause}"):
        job.train(tmp_path / "out", arch=arch, progress=lambda task, *_: pytest.fail(task))
    assert not any(tmp_path.iterdir())


def test_networks_of_your_own_load_again(job, tmp_path):
    keras, layers = job.keras, job.layers

    def mapping(bands):
        inputs = keras.Input((None, bands))
        x = layers.Dense(4, keras.activations.gelu, kernel_regularizer="l2", kernel_constraint="max_norm")(inputs)
        x = keras.Sequential([layers.LayerNormalization(), layers.Dense(4, layers.LeakyReLU())])(x)
        return keras.Model(inputs, 0.5 * keras.ops.tanh(x[..., :4]) + layers.LSTM(4, return_sequences=True)(x))

    arch = sedadapt.Architecture(mapping=mapping, classifier=job.tiny().classifier)
    detector, power = sedadapt.Detector.build(arch, ["a"]), np.ones((1, 5, 48), "f")
    store.require_loadable(detector)
    store.save_detector(detector, tmp_path)
    np.testing.assert_array_equal(sedadapt.load_detector(tmp_path).logits(power), detector.logits(power))
