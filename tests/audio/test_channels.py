import numpy as np
import pytest
import soundfile

import sedadapt
from sedadapt.audio import read_audio, resample, using_channel, watch_bandwidth
from sedadapt.data.folders import file_recording
from sedadapt.errors import InputError

TIMES = np.arange(4 * 16000) / 16000
NOISE = np.random.default_rng(1).normal(0, 1, len(TIMES))
FAULTS = {
    "hum": 0.4 * np.sin(2 * np.pi * 50 * TIMES),
    "drifting hum and a floor": 0.5 * np.sin(2 * np.pi * 59.9 * TIMES) + 3e-3 * NOISE,
    "buzz": 0.6 * (TIMES * 60 % 1 - 0.5),
    "hiss": 0.2 * NOISE,
    "offset": 0.5 + 1e-3 * NOISE,
    "zeros": 0 * TIMES,
}


@pytest.mark.parametrize("good", [0, 1])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_loud_fault_does_not_displace_a_quiet_channel(tmp_path, tones, caplog, fault, good):
    sound = 0.05 * tones(4, (1, 2, "high"))
    soundfile.write(tmp_path / "a.wav", np.column_stack([sound, FAULTS[fault]][:: 1 - 2 * good]), 16000, "FLOAT")
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav", 16000), sound)
    assert f"channel {2 - good} is left out" in caplog.text


def test_a_channel_that_hears_something_is_kept_however_quiet(tmp_path, tones):
    sound, hum = 0.05 * tones(4, (1, 2, "high")), FAULTS["hum"] * (TIMES > 2.5)
    soundfile.write(tmp_path / "a.wav", np.column_stack([hum, sound]), 16000, "FLOAT")
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", 16000), (sound + hum) / 2, atol=1e-6)


def test_a_change_of_mix_does_not_click(tmp_path, tones):
    hum = 0.4 * np.cos(2 * np.pi * 50 * np.arange(12 * 16000) / 16000)
    soundfile.write(tmp_path / "a.wav", np.column_stack([hum, sound := tones(12, (10, 11, "low"))]), 16000, "FLOAT")
    mono = read_audio(tmp_path / "a.wav", 16000)
    assert np.abs(np.diff(mono[: 10 * 16000])).max() < 0.02
    np.testing.assert_array_equal(mono[9 * 16000 :], sound[9 * 16000 :])


def test_a_chosen_channel_stays_with_its_recording(tmp_path, tones, caplog):
    soundfile.write(path := tmp_path / "a.wav", np.column_stack([tones(4), FAULTS["hum"]]), 16000, "FLOAT")
    soundfile.write(mono := tmp_path / "mono.wav", tones(1), 16000, "FLOAT")
    with using_channel(2):
        recording = file_recording(path, "a")
        np.testing.assert_array_equal(read_audio(mono, 16000), tones(1))
    assert "mono.wav: has one channel" in caplog.text
    np.testing.assert_allclose(recording.read(16000), FAULTS["hum"], atol=1e-6)
    assert recording.fingerprint != file_recording(path, "a").fingerprint
    with pytest.raises(InputError, match="has 2 channels, so there is no channel 3"):
        read_audio(path, 16000, channel=3)


def test_the_channel_reaches_workers_and_their_notices_come_back(tmp_path, tflite, tones, program):
    for name, rate in (("a.wav", 16000), ("b.wav", 8000)):
        stereo = np.column_stack([tones(3, (1, 2, label), rate=rate) for label in ("low", "high")])
        soundfile.write(tmp_path / name, stereo, rate)
    done = program("detect", tflite, tmp_path, "--channel", 2, "--workers", 2, "--out", out := tmp_path / "e.tsv")
    assert [[event.label for event in events] for events in sedadapt.read_labels(out).values()] == [["high"]] * 2
    assert f"warning: {tmp_path / 'b.wav'}: holds nothing above about 4 kHz" in done.stderr.decode()
    assert "a.wav" not in done.stderr.decode()


@pytest.mark.parametrize(
    ("slope", "passed_rate", "stored_rate", "edge"),
    [(0, 8000, 8000, 4), (1, 8000, 44100, 4), (1, 11025, 48000, 5.5), (1, 14000, 14000, 0), (2, 16000, 16000, 0)],
)
def test_audio_that_lacks_much_of_the_band_is_named(caplog, slope, passed_rate, stored_rate, edge):
    coloured = np.fft.irfft(np.fft.rfft(NOISE) / np.maximum(np.arange(32001), 400) ** slope)
    audio = resample(resample(0.03 * coloured / coloured.std(), 16000, passed_rate), passed_rate, 16000)
    blocks = np.split(np.round(audio * 32768) / 32768, [100, 9000, 30000])
    assert len(list(watch_bandwidth(iter(blocks), "a", stored_rate, 16000, None))) == 4
    assert [float(text.split()[5]) for text in caplog.messages] == pytest.approx([edge] if edge else [], abs=0.5)
