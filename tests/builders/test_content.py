"""What comes out of each builder, and what it says about a wrong layout."""

import shutil
from dataclasses import astuple

import numpy as np
import pytest
import soundfile
import tensorflow_datasets as tfds

from sedadapt.data.domain import LabelledDomain
from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError
from sedadapt.events import Mark
from sedadapt.workflows.inputs import labelled, unlabelled
from sedadapt.workflows.source_split import split_source
from tests.builders import miniatures
from tests.builders.miniatures import DEVELOPMENT, TUT_CLASSES, VOICE_CLASSES, events_of, scene
from tfds_builders.paired_devices.alignment import lag_seconds
from tfds_builders.tut_sound_events_2017.tut_sound_events_2017_dataset_builder import ARCHIVES as TUT_ARCHIVES
from tfds_builders.voice.voice_dataset_builder import ARCHIVES as VOICE_ARCHIVES


def rows(events):
    return [astuple(event)[:3] for event in events]


def names(spec):
    return set(labelled(f"tfds:{spec}").labels)


def test_tfds_load_gives_float_audio_and_events_in_seconds(data_dir):
    dataset, info = tfds.load("voice/vehicle-9db", split="test", data_dir=data_dir, with_info=True)
    [example] = tfds.as_numpy(dataset)
    assert (example["id"], example["domain"], example["sample_rate"]) == (b"vehicle_207.wav", b"vehicle-9db", 44100)
    np.testing.assert_allclose(example["audio"], scene("vehicle_207", VOICE_CLASSES, 1, 44100, 0.04), atol=1e-4)
    events = example["events"]
    labels = map(info.features["events"]["label"].int2str, events["label"])
    found = zip(events["onset_seconds"], events["offset_seconds"], labels, strict=True)
    assert list(found) == events_of("vehicle_207", VOICE_CLASSES, 1)


def test_split_expressions(data_dir):
    assert names("voice/vehicle-9db:train+validation") == names("voice/vehicle-9db:adaptation")
    first, second = names("voice/vehicle-9db:train[:1]"), names("voice/vehicle-9db:train[1:]")
    assert len(first) == 1 and first ^ second == {"vehicle_008.wav", "vehicle_014.wav"}
    assert not hasattr(unlabelled("tfds:voice/vehicle-9db:test"), "labels")


def test_voice_reads_noisy_archives_of_any_name_and_keeps_the_snrs_apart(manual_dir, tmp_path):
    miniatures.voice(tmp_path)
    for snr, name in [("3dB", "VOICe_snr_-3dB.7z"), ("9dB", "9dB/part one.zip")]:
        miniatures.pack(manual_dir / "voice" / name, tmp_path, (tmp_path / "voice" / snr).rglob("indoor*"))
    for config, noise in [("indoor-3db", 0.02), ("indoor-9db", 0.04)]:
        [recording] = labelled(f"tfds:voice/{config}:test").recordings
        np.testing.assert_allclose(
            recording.read(44100), scene("indoor_207", VOICE_CLASSES, 1, 44100, noise), atol=1e-4
        )


def test_tut_has_verified_labels_and_24_bit_audio_at_full_scale_1(data_dir, capfd):
    domain = labelled("tfds:tut_sound_events_2017/fold2:test")
    assert capfd.readouterr().out == ""
    assert sorted(domain.labels) == ["a003.wav", "b009.wav"]
    assert rows(domain.labels["a003.wav"]) == events_of("a003", TUT_CLASSES, 1)
    first = min(domain.recordings, key=lambda recording: recording.name)
    np.testing.assert_allclose(first.read(44100), scene("a003", TUT_CLASSES, 1, 44100), atol=1e-6)
    assert len(names("tut_sound_events_2017/fold2:train") - set(domain.labels)) == 6
    assert labelled("tfds:tut_sound_events_2017/acrnn:test").classes == tuple(TUT_CLASSES[1:])
    training, validation, _ = split_source("tfds:tut_sound_events_2017/evaluation:train", seed=0)
    assert len(training.recordings) + len(validation.recordings) == 8


def test_desed_keeps_empty_clips_trims_late_offsets_and_splits_by_video(data_dir):
    labels = labelled("tfds:desed/public_eval:test").labels
    assert labels["a_1_0.000_10.000.wav"] == []
    assert (0.5, 1.0, "Cat") in rows(labels["a_1_30.000_40.000.wav"])
    assert not {name[0] for name in names("desed/real:test")} & {name[0] for name in names("desed/real:adaptation")}


def test_twins_are_aligned_and_in_the_same_split(data_dir):
    for split in ("train", "validation", "test"):
        high, low = (labelled(f"tfds:paired_devices/{device}:{split}") for device in ("high", "low"))
        assert high.labels == low.labels
        for one, other in zip(high.recordings, low.recordings, strict=True):
            lag = miniatures.PAIRED_LAGS[int(one.name[5])]
            cross = np.fft.rfft(one.read(8000), 80000) * np.fft.rfft(other.read(8000), 80000).conj()
            match = np.fft.irfft(cross / np.abs(cross))
            assert min(match.argmax(), 80000 - match.argmax()) <= 0.004 * 8000
            assert one.duration_seconds == pytest.approx(other.duration_seconds, abs=1e-3)
            onset = events_of(one.name[:-4], TUT_CLASSES[1:], 5)[0][0] - max(0, -lag)
            assert high.labels[one.name][0].onset_seconds == pytest.approx(onset, abs=0.004)


def test_unpaired_configs_share_no_scene_outside_test(data_dir):
    assert not names("paired_devices/high_unpaired:adaptation") & names("paired_devices/low_unpaired:adaptation")
    assert names("paired_devices/low_unpaired:test") == names("paired_devices/high:test")


def test_rain_flag_and_given_splits(manual_dir):
    miniatures.paired_devices(manual_dir)
    (manual_dir / "paired_devices/validation.txt").write_text("scene0\nSCENE1.wav\n", encoding="utf-16")
    (manual_dir / "paired_devices/test.txt").write_text("\nscene2\nscene3\n")
    assert names("paired_devices/low_rain:validation+test") == {"scene1.wav", "scene3.wav"}
    dataset = tfds.load("paired_devices/low_rain", split="train", data_dir=manual_dir.with_name("data"))
    assert [bool(example["rain"]) for example in dataset] == [True] * 3


def test_alignment_survives_drift_and_a_room_and_refuses_strangers():
    rng = np.random.default_rng(0)
    street, other = rng.normal(0, 0.1, (2, 60 * 8000))
    room = np.r_[1, rng.normal(0, 0.03, 800) * np.linspace(1, 0, 800)]
    heard = np.convolve(street, room)[7 * 8000 :] + rng.normal(0, 0.05, 53 * 8000 + 800)
    drifting = np.interp(np.arange(50 * 8000) * (1 + 50e-6), np.arange(len(heard)), heard)
    first = memory_recording("a", street, 8000)
    assert lag_seconds(first, memory_recording("b", drifting, 8000)) == pytest.approx(-7, abs=0.008)
    for stranger in (other, np.zeros(80000), np.zeros(10)):
        with pytest.raises(InputError, match="same time"):
            lag_seconds(first, memory_recording("b", stranger, 8000))


def test_a_changed_folder_is_prepared_again(manual_dir):
    miniatures.sed_folder(manual_dir)
    assert labelled("tfds:sed_folder/garden:all").classes == ("owl", "wren")
    (manual_dir / "garden/a.txt").write_text("0.1\t0.2\tfox\n")
    for _ in range(2):
        domain = labelled("tfds:sed_folder/garden:all")
        assert rows(domain.labels["a.flac"]) == [(0.1, 0.2, "fox")]
        assert domain.recordings[0].sample_rate == 22050


def test_tfds_load_takes_any_folder_as_a_config(data_dir):
    for _ in ("prepared", "read back"):
        dataset, info = tfds.load("sed_folder/garden", split="train", data_dir=data_dir, with_info=True)
        assert len(list(dataset)) == 3 and info.features["events"]["label"].names == ["owl", "wren"]


def test_a_folder_keeps_its_own_splits(manual_dir):
    for split, name in [("train", "a"), ("test", "b")]:
        (folder := manual_dir / "mine" / split).mkdir(parents=True)
        soundfile.write(folder / f"{name}.wav", np.zeros(8000), 8000)
        (folder / f"{name}.txt").write_text("0.1\t0.2\tfox\n")
    assert names("sed_folder/mine:test") == {"b.wav"}


def test_recordings_that_share_a_name_are_all_kept(manual_dir):
    levels = {"train/a.wav": 0.25, "validation/a.wav": 0.5}
    for name, level in levels.items():
        (path := manual_dir / "mine" / name).parent.mkdir(parents=True)
        soundfile.write(path, np.full(8000, level), 8000)
        path.with_suffix(".txt").write_text(f"0\t{level}\tfox\n")
    domain = labelled("tfds:sed_folder/mine:train+validation")
    assert {recording.name: recording.read(8000)[0] for recording in domain.recordings} == levels
    assert {name: event.offset_seconds for name, (event,) in domain.labels.items()} == levels
    assert names("sed_folder/mine:train+train") == {"a.wav"}


def test_an_unlabelled_folder_is_a_target_and_no_source(manual_dir):
    (manual_dir / "site").mkdir(parents=True)
    for name in "abc":
        soundfile.write(manual_dir / f"site/{name}.wav", np.zeros(8000), 8000)
    assert len(unlabelled("tfds:sed_folder/site:train").recordings) == 3
    with pytest.raises(InputError, match="has no labels"):
        labelled("tfds:sed_folder/site:train")


def test_tags_and_other_marks_come_back_whole(manual_dir, monkeypatch):
    miniatures.sed_folder(manual_dir)
    plain = labelled(manual_dir / "garden")
    marks = {"a.flac": [Mark(label="fox", tag=True)], "b.flac": [Mark(), Mark(0.1, 0.7, "owl", 0.3)]}
    marked = LabelledDomain(plain.name, plain.recordings, plain.labels, marks)
    monkeypatch.setattr("tfds_builders.sed_folder.sed_folder_dataset_builder.labelled_folder", lambda *_, **__: marked)
    assert labelled("tfds:sed_folder/garden:all").marks == marks


def test_as_supervised_gives_audio_and_events(data_dir):
    [(audio, events)] = tfds.load("voice/vehicle-9db", split="test", data_dir=data_dir, as_supervised=True)
    assert audio.shape == (44100,)
    assert events["onset_seconds"].numpy().tolist() == [row[0] for row in events_of("vehicle_207", VOICE_CLASSES, 1)]


def test_prepared_data_needs_no_builder_and_damage_is_named(manual_dir):
    miniatures.sed_folder(manual_dir)
    known = labelled("tfds:sed_folder/garden:test")
    folder = manual_dir.with_name("data") / "sed_folder/garden/1.0.0"
    (copy := folder.parents[2] / "theirs/garden/1.0.0").mkdir(parents=True)
    for file in folder.iterdir():
        content = file.read_bytes().replace(b'"sed_folder"', b'"theirs"')
        (copy / file.name.replace("sed_folder", "theirs")).write_bytes(content)
    theirs = labelled("tfds:theirs/garden:test")
    assert theirs.labels == known.labels
    np.testing.assert_array_equal(*(each.recordings[0].read(8000) for each in (theirs, known)))
    (shard,) = copy.glob("*-test.tfrecord*")
    shard.write_bytes(shard.read_bytes()[:-99])
    with pytest.raises(InputError, match="is damaged"):
        labelled("tfds:theirs/garden:test")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("voice/clean", "expected tfds:NAME/CONFIG:SPLIT"),
        ("mnist:train", "data set among desed, .*voice"),
        ("voise:train", "data set among desed, .*voice"),
        ("voice/park:train", "config among clean, vehicle-3db"),
        ("voice:train", "config among clean"),
        ("voice/vehicle-9db:dev", "split among train, validation, test, adaptation"),
        ("voice/vehicle-9db:train[", "split among"),
        ("sed_folder/../x:train", "folder's name"),
        ("sed_folder/absent:train", "expected the folder absent/"),
    ],
)
def test_a_wrong_name_lists_the_right_ones(data_dir, spec, message):
    with pytest.raises(InputError, match=message):
        labelled(f"tfds:{spec}")


@pytest.mark.parametrize(
    ("spec", "lost", "message"),
    [
        ("voice/outdoor-9db", "voice/9dB", "expected a folder 9dB/"),
        ("voice/clean", "voice/clean/annotation/synthetic_014.txt", "one file at synthetic_014.txt, found none"),
        ("tut_sound_events_2017/fold1", f"{DEVELOPMENT}/meta", r"expected files at .*/meta/street/\*\.ann"),
        ("tut_sound_events_2017/fold1", f"{DEVELOPMENT}/audio/street/a001.wav", "audio/street/a001.wav, found none"),
        ("paired_devices/low", "paired_devices/low/scene3.flac", "both high/ and low/: scene3"),
        ("paired_devices/low", "paired_devices/rain.txt", "found no rain.txt"),
        ("urban_sed", "URBAN-SED_v2.0.0", "URBAN-SED_v2.0.0.tar.gz: could not be downloaded"),
    ],
)
def test_a_wrong_layout_says_what_was_expected(manual_dir, spec, lost, message):
    getattr(miniatures, spec.partition("/")[0])(manual_dir)
    shutil.move(manual_dir / lost, manual_dir.with_name("lost"))
    with pytest.raises(InputError, match=message):
        labelled(f"tfds:{spec}:train")


def test_an_unknown_label_is_named(manual_dir):
    miniatures.urban_sed(manual_dir)
    (manual_dir / "URBAN-SED_v2.0.0/annotations/test/soundscape_test_uniform0.txt").write_text("0\t1\tgunshot\n")
    with pytest.raises(InputError, match=r"expected labels among .* got 'gunshot'$"):
        labelled("tfds:urban_sed:train")


def test_a_wrong_hash_is_an_error(manual_dir):
    miniatures.publish(TUT_ARCHIVES, miniatures.install(manual_dir, miniatures.tut_sound_events_2017), manual_dir)
    with pytest.raises(InputError, match=r"audio\.1\.zip with MD5 6f1cd31592b8240a14be3ee513db6a23, got \w{32}"):
        labelled("tfds:tut_sound_events_2017/fold1:train")


def test_voices_unconfirmed_hash_only_warns(manual_dir, caplog):
    miniatures.publish(VOICE_ARCHIVES, miniatures.install(manual_dir, miniatures.voice), manual_dir)
    assert names("voice/clean:test") == {"synthetic_207.wav"}
    assert "511838a9a2036ebfdc430dba85700a88" in caplog.text
