import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sedadapt
from sedadapt.audio import from_pcm16, resample, to_pcm16, write_wav
from sedadapt.data.domain import Domain, Recording
from sedadapt.data.sampling import excerpts
from sedadapt.diagnosis.profile import EDGES_HZ, band_power
from sedadapt.errors import InputError

RATE = 16000


def bursts(seed, seconds=60):
    """Half-second bursts of white noise at -26 dBFS, over a floor 40 dB lower."""
    rng = np.random.default_rng(seed)
    return rng.normal(0, 0.05, seconds * RATE) * np.repeat(np.where(rng.random(2 * seconds) < 0.3, 1, 0.01), RATE // 2)


def filtered(audio, gain):
    return np.fft.irfft(np.fft.rfft(audio) * gain(np.fft.rfftfreq(len(audio), 1 / RATE)))


@pytest.fixture(scope="module")
def against(domain):
    """Diagnoses a shifted recording against another of the same kind."""
    source, other = domain(bursts(0)), bursts(1)
    return lambda shift, rate=RATE, **options: sedadapt.diagnose(source, domain(shift(other), rate=rate), **options)


def test_band_power_is_a_sines_mean_square():
    sine = 0.5 * np.sin(2 * np.pi * 1050 * np.arange(1600) / RATE)
    (power,) = band_power(sine[None] + 0.3, RATE, EDGES_HZ)
    assert power.sum() == pytest.approx(0.125, rel=0.01)
    assert EDGES_HZ[power.argmax()] < 1050 < EDGES_HZ[power.argmax() + 1]


@pytest.mark.parametrize(
    ("shift", "rate"),
    [
        (lambda audio: audio, RATE),
        (lambda audio: 0.2 - audio, RATE),
        (lambda audio: from_pcm16(to_pcm16(audio)), RATE),
        (lambda audio: resample(audio, RATE, 44100), 44100),
    ],
    ids=["other audio", "offset and inverted", "16 bits", "upsampled"],
)
def test_no_shift(against, shift, rate):
    result = against(shift, rate)
    assert result.differences == []
    assert len(result.findings) == 5
    assert "does not clearly differ" in result.summary


@pytest.mark.parametrize(("db", "words"), [(-18, "18 dB quieter"), (8, "8 dB louder")])
def test_level(against, db, words):
    result = against(lambda audio: audio * 10 ** (db / 20))
    assert result.differences == ["level"]
    assert words in result.findings["level"].text
    assert result.findings["level"].figures["source_db"] == pytest.approx(-26, abs=1)


def test_bandwidth(against):
    result = against(lambda audio: filtered(audio, lambda hz: (hz > 300) & (hz < 3400)))
    assert result.differences == ["bandwidth"]
    assert result.findings["bandwidth"].figures == pytest.approx({"target_min_hz": 300, "target_max_hz": 3400}, 0.13)


def test_a_lower_sample_rate_matters_only_below_max_hz(against, domain):
    assert against(lambda audio: resample(audio, RATE, 8000), 8000).differences == ["bandwidth"]
    assert against(lambda audio: resample(audio, RATE, 8000), 8000, max_hz=3500).differences == []
    backwards = sedadapt.diagnose(domain(resample(bursts(0), RATE, 8000), rate=8000), domain(bursts(1)))
    assert "The source has next to nothing above 4 kHz" in backwards.findings["bandwidth"].text


@pytest.mark.parametrize(("low", "high", "word"), [(2.5, 0.6, "duller"), (0.25, 1.05, "brighter")])
def test_colour(against, low, high, word):
    result = against(lambda audio: filtered(audio, lambda hz: np.where(hz < 1000, low, high)))
    assert result.differences == ["colour"]
    assert word in result.findings["colour"].text
    assert result.findings["colour"].figures["spread_db"] == pytest.approx(12.4, abs=1.5)


def test_noise_floor(against):
    result = against(lambda audio: audio + np.random.default_rng(2).normal(0, 0.005, len(audio)))
    assert result.differences == ["noise floor"]
    figures = result.findings["noise floor"].figures
    assert figures["source_rise_db"] - figures["target_rise_db"] == pytest.approx(20, abs=1)
    assert "is noisier" in result.findings["noise floor"].text


def test_rumble_is_a_noise_floor_in_one_octave(against):
    rumble = filtered(np.random.default_rng(2).normal(0, 0.01, 60 * RATE), lambda hz: (hz > 90) & (hz < 200))
    finding = against(lambda audio: audio + rumble).findings["noise floor"]
    assert finding.differs
    assert 90 < finding.figures["octave_hz"] < 200


@pytest.mark.parametrize(("low", "high"), [(-0.11, 0.11), (-0.1, 1)])
def test_clipping_below_full_scale(against, low, high):
    result = against(lambda audio: np.clip(audio, low, high))
    assert result.differences == ["clipping"]
    truth = np.mean((bursts(1) <= low) | (bursts(1) >= high))
    assert result.findings["clipping"].figures == pytest.approx({"source_share": 0, "target_share": truth}, 0.05)


def test_a_steady_tone_is_not_clipped(against):
    hum = from_pcm16(to_pcm16(0.3 * np.sin(2 * np.pi * 101 * np.arange(60 * RATE) / RATE)))
    assert not against(lambda _: hum).findings["clipping"].differs


def test_silence_and_nothing(against):
    result = against(np.zeros_like)
    assert [finding.text for finding in result.findings.values()] == ["The target is digital silence."]
    with pytest.raises(InputError, match="holds no audio"):
        against(lambda audio: audio[:0])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    *[st.tuples(st.integers(1, 4000), st.sampled_from([1000, 8000, 96000]), st.sampled_from([0, 1e-8, 1e-4, 30]))] * 2
)
def test_any_audio_gives_finite_figures(domain, first, second):
    pair = [
        domain(np.random.default_rng(size).normal(0, level, size), rate=rate) for size, rate, level in (first, second)
    ]
    assert "chance" in json.dumps(sedadapt.diagnose(*pair).as_dict(), allow_nan=False)


@pytest.mark.parametrize(("files", "seconds"), [(3, 86400), (4320, 60)])
def test_days_of_audio_are_sampled_throughout_with_little_decoding(files, seconds):
    decoded, second = [], np.random.default_rng(0).normal(0, 0.1, 1000).astype(np.float32)

    def recording(number):
        def blocks(rate, start=0):
            return (decoded.append(number * seconds + time) or second for time in range(start, seconds))

        return Recording(str(number), 1000, seconds, blocks, seek=blocks)

    days = Domain("days", tuple(map(recording, range(files))))
    result = sedadapt.diagnose(days, days)
    assert len(decoded) <= 2 * 3 * 3600
    assert np.histogram(decoded, 12, (0, files * seconds))[0] == pytest.approx(len(decoded) / 12, rel=0.1)
    assert "20 min of the target's 72 h" in result.basis


def test_excerpts_are_where_they_say(domain):
    ramp = np.arange(10_500) / 1000
    everything = list(excerpts(domain(ramp, ramp[:30], rate=1000), count=99, seconds=2))
    assert np.concatenate([each.samples for each in everything]) == pytest.approx(np.append(ramp, ramp[:30]))
    some = list(excerpts(domain(ramp, rate=1000), count=2, seconds=2))
    assert [(each.start_seconds, each.samples[0], each.seconds) for each in some] == [(2, 2, 2), (8, 8, 2)]


def test_command_needs_neither_labels_nor_tensorflow(tmp_path):
    (tmp_path / "source").mkdir()
    write_wav(tmp_path / "source/a.wav", bursts(0, 20), RATE)
    write_wav(tmp_path / "b.wav", bursts(1, 20) / 4, RATE)
    code = "import sys; sys.modules['tensorflow'] = None; from sedadapt.cli import main; main()"

    def program(*arguments):
        command = [sys.executable, "-c", code, "diagnose", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert program("source", "b.wav").stdout.startswith("The target differs from the source in level.")
    assert json.loads(program("source", "b.wav", "--json").stdout)["findings"]["level"]["differs"] is True
    missing = program("source", "nowhere")
    assert missing.returncode == 1
    assert missing.stderr.startswith("error: nowhere") and missing.stderr.count("\n") == 1
