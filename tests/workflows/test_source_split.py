"""A model is never validated on audio that it was trained on."""

import json
import shutil

import numpy as np
import pytest

import sedadapt
from sedadapt.audio import write_wav
from sedadapt.errors import InputError
from sedadapt.label_options import LabelOptions
from sedadapt.workflows.source_split import split_source

RATE = 4000


def add(folder, *numbers, seconds=10):
    """Noise of its own for each number, with an event every two seconds."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        noise = np.random.default_rng(number).normal(0, 0.1, seconds * RATE)
        write_wav(folder / f"{number}.wav", noise.astype(np.float32), RATE)
        (folder / f"{number}.txt").write_text("".join(f"{t}\t{t + 1}\tdog\n" for t in range(0, seconds, 2)))
    return folder


def history(split):
    return json.loads(json.dumps({"split": split.record}))


def sounds(domain):
    return {each.read(RATE).tobytes() for each in domain.recordings}


@pytest.mark.parametrize("files", [1, 10], ids=["cut", "whole"])
def test_files_may_be_added_renamed_and_moved(tmp_path, files):
    source = add(tmp_path / "a", *range(10, 10 + files))
    first = split_source(source, seed=0)
    trained, held_out = sounds(first.training), sounds(first.validation)
    moved = add(source.rename(tmp_path / "b"), 1, 2, 3)
    for file in moved.glob("1?.*"):
        file.rename(moved / f"x{file.name}")
    again = split_source(moved, seed=5, history=history(first))
    assert sounds(again.validation) == held_out
    assert len(sounds(again.training) - trained) == 3
    assert sounds(split_source(moved, seed=6, history=history(again)).validation) == held_out


def test_audio_that_was_encoded_again_is_known_by_its_name(tmp_path):
    first = split_source(source := add(tmp_path, *range(10)), seed=0)
    for each in (*first.training.recordings, *first.validation.recordings):
        write_wav(source / each.name, each.read(RATE) / 2, RATE)
    assert split_source(source, seed=1, history=history(first)).validation.labels == first.validation.labels


def test_without_the_audio_that_was_set_aside_only_new_audio_can_stand_in(tmp_path):
    first = split_source(source := add(tmp_path, *range(10)), seed=0)
    for name in first.validation.labels:
        (source / name).unlink()
        (source / name).with_suffix(".txt").unlink()
    with pytest.raises(InputError, match=r"lacks the audio that was set aside.*--validation"):
        split_source(source, seed=0, history=history(first))
    again = split_source(add(source, *range(20, 25)), seed=0, history=history(first))
    assert sounds(again.validation).isdisjoint(sounds(first.training))


def test_validation_data_of_its_own_is_found_again_or_asked_for(tmp_path):
    first = split_source(add(tmp_path / "a/train", 1, 2), add(tmp_path / "a/validation", 3), seed=0)
    assert str(tmp_path) not in json.dumps(first.record)
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert list(split_source(moved / "train", seed=0, history=history(first)).validation.labels) == ["3.wav"]
    shutil.rmtree(moved / "validation")
    with pytest.raises(InputError, match="give --validation"):
        split_source(moved / "train", seed=0, history=history(first))
    other = split_source(moved / "train", add(tmp_path / "other", 2, 4), seed=0, history=history(first))
    assert list(other.validation.labels) == ["4.wav"]


def test_clips_keep_their_sides(tmp_path):
    def clips(*numbers):
        for file in add(tmp_path / "dog", *numbers, seconds=1).glob("*.txt"):
            file.unlink()
        return tmp_path

    first = split_source(clips(*range(10, 20)), seed=0)
    again = split_source(clips(1, 2, 3), seed=0, history=history(first))
    assert again.record["held_out"] == first.record["held_out"] != split_source(tmp_path, seed=0).record["held_out"]
    assert set(again.record["trained"].split()).isdisjoint(again.record["held_out"])


def test_a_source_must_show_where_its_classes_are_absent(tmp_path):
    with pytest.raises(InputError, match="nothing shows where a class is absent"):
        split_source(add(tmp_path, 1, 2), seed=0, options=LabelOptions(checked="events"))


def test_adapt_validates_on_what_train_set_aside(tmp_path, small_architecture, monkeypatch):
    source = add(tmp_path / "source", *range(10, 15))
    sedadapt.train(source, out=tmp_path / "model", arch=small_architecture, steps=1)
    set_aside = split_source(source, seed=0).validation

    def stop(detector, target, source, validation, **_):
        raise LookupError(validation)

    monkeypatch.setattr("sedadapt.workflows.adapt.problem_of", stop)
    with pytest.raises(LookupError) as stopped:
        sedadapt.adapt(tmp_path / "model", source=add(source, 1, 2, 3), target=source)
    assert stopped.value.args[0].labels == set_aside.labels != split_source(source, seed=0).validation.labels
