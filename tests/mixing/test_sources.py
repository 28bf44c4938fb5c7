"""Clips and backgrounds, in plain folders and in the published layouts."""

import numpy as np
import pytest

from sedadapt.data.splitting import SPLIT_SHARES
from sedadapt.errors import InputError
from sedadapt.mixing.backgrounds import find_backgrounds, split_backgrounds
from sedadapt.mixing.clips import find_clips, isolate, read_clips, split_clips
from sedadapt.mixing.mixer import Recipe

RATE = 8000


def bursts(spans, seconds=6, noise=0.0):
    time = np.arange(seconds * RATE) / RATE
    on = sum((start <= time) & (time < end) for start, end in spans)
    return 0.3 * np.sin(2 * np.pi * 700 * time) * on + np.random.default_rng(0).normal(0, noise, len(time))


@pytest.mark.parametrize("noise", [0, 0.001, 0.02])
@pytest.mark.parametrize("offset", [0, 0.2])
def test_events_are_isolated_and_short_pauses_bridged(noise, offset):
    spans = isolate(bursts([(0.5, 1), (1.2, 1.5), (4, 4.05)], noise=noise) + offset, RATE)
    np.testing.assert_allclose(np.array(spans) / RATE, [(0.5, 1.5), (4, 4.05)], atol=0.011)


def test_a_clip_that_is_all_event_stays_whole_and_silence_holds_none():
    assert isolate(bursts([(0, 6)]), RATE) == [(0, 6 * RATE)]
    assert isolate(bursts([(0, 1)], 1) * np.logspace(0, -1.25, RATE), RATE) == [(0, RATE)]
    assert isolate(np.zeros(999), RATE) == isolate(np.zeros(0), RATE) == []


@pytest.mark.parametrize("pattern", ["{s}_{p}", "rec-{s}-{p}", "1-{s}-{P}-0", "{s}-6-{p}-{p}"])
def test_a_source_recording_stays_in_one_split(tmp_path, wav, pattern):
    homes = {}
    for source in range(100, 105):
        for part in range(2):
            name = pattern.format(s=source, p=part, P="AB"[part])
            homes[str(wav(tmp_path / f"dog/{name}.wav", bursts([(0, 0.2), (1, 1.2)], 2)))] = source
    splits = split_clips(read_clips(find_clips(tmp_path), RATE), SPLIT_SHARES, seed=0)
    assert [len(clips) for clips in splits.values()] == [12, 4, 4]
    assert [len({homes[clip.audio.name] for clip in clips}) for clips in splits.values()] == [3, 1, 1]


def test_numbered_files_are_split_by_file_and_silent_ones_are_named(tmp_path, wav, caplog):
    for index in range(6):
        wav(tmp_path / f"dog/dog_{index}.wav", bursts([(0, 0.2)], 1) * (index > 0))
    splits = split_clips(read_clips(find_clips(tmp_path), RATE), SPLIT_SHARES, seed=0)
    assert [len(clips) for clips in splits.values()] == [3, 1, 1]
    assert "dog_0.wav: holds no event" in caplog.text and "split by file" in caplog.text


def test_tut_rare_layout(tmp_path, wav):
    data = tmp_path / "TUT-rare-sound-events-2017-development/data/source_data"
    sidecar = wav(data / "events/babycry/31527.wav", bursts([(0, 6)])).with_suffix(".yaml")
    sidecar.write_text(
        "author: !!python/unicode 'a'\r\nvalid_segments:\r\n- [0.5, 1.5]\r\n- !!python/tuple [3, 3.25]\r\n"
    )
    background = wav(data / "bgs/audio/a001_0_30.wav", bursts([]))
    clips = read_clips(find_clips(tmp_path), RATE)
    assert [(c.label, c.source, c.audio.duration_seconds) for c in clips] == [
        ("babycry", "31527", s) for s in (1, 0.25)
    ]
    assert find_backgrounds(tmp_path) == {"background": [background]}
    for text in (
        "valid_segments: [[9, 10]]",
        "valid_segments: [[1]]",
        "valid_segments: [",
        "valid_segments: [[1, .inf]]",
    ):
        sidecar.write_text(text)
        with pytest.raises(InputError, match=r"31527\.yaml"):
            read_clips(find_clips(tmp_path), RATE)


def times(splits):
    """With each sample holding its own time in hundreds of seconds: the times in each split."""
    return [np.concatenate([each.read(RATE) for each in own]) * 100 for own in splits.values()]


def test_tau_segments_are_joined_in_numeric_order_and_split_in_time(tmp_path, wav):
    clock = np.arange(10 * RATE) / RATE / 100
    for index, segment in enumerate(np.split(clock, 5)):
        for scene in ("metro", "metro_station"):
            wav(tmp_path / f"TAU/audio/{scene}-lyon-7-{98 + index}-a.wav", segment)
    categories = find_backgrounds(tmp_path)
    assert {name: {path.name.split("-")[0] for path in paths} for name, paths in categories.items()} == {
        "indoor": {"metro_station"},
        "vehicle": {"metro"},
    }
    splits = split_backgrounds(categories["vehicle"], SPLIT_SHARES, Recipe(RATE), minutes=5, seed=0)
    for found, expected in zip(times(splits), np.split(clock * 100, [6 * RATE, 8 * RATE]), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_only_the_needed_stretches_of_a_long_background_are_kept(tmp_path, wav):
    path = wav(tmp_path / "day.wav", np.arange(100 * RATE) / RATE / 100)
    train, validation, test = times(split_backgrounds([path], SPLIT_SHARES, Recipe(RATE, 2), minutes=0.5, seed=0))
    assert train.max() < 60 <= validation.min() + 1e-4 and validation.max() < 80 <= test.min() + 1e-4
    assert len(np.unique(train)) / RATE == pytest.approx(18, abs=1)
