"""The page in a headless browser, against ``sedadapt.detect``."""

import csv
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import sedadapt

KEEP_WHAT_IS_HEARD = """() => {
    window.heard = [];
    window.AudioWorkletNode = class extends AudioWorkletNode {
        constructor(context, ...rest) {
            super(context, ...rest);
            window.rate = context.sampleRate;
            this.port.addEventListener("message", ({ data }) => this.port.onmessage && heard.push(...data));
        }
    };
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wishes) => (window.stream = await open(wishes));
}"""


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


def python_rows(detector, audio, **options):
    sedadapt.detect(detector, audio, out=(out := audio.with_name("python.tsv")), workers=1, **options)
    found = rows(out)
    out.unlink()
    return found


def assert_same(found, expected, *, seconds=0.0, confidence=2e-4):
    assert found[0] == expected[0]
    assert [(row[0], row[3]) for row in found] == [(row[0], row[3]) for row in expected]
    numbers = [np.array([(row[1], row[2], row[4]) for row in table[1:]], float) for table in (found, expected)]
    assert (np.abs(np.subtract(*numbers)) <= (seconds, seconds, confidence)).all(), (found, expected)


def edited(detector, path, **changes):
    """A copy with other metadata, in the same number of bytes."""
    content = detector.read_bytes()
    old = re.search(rb'\{"format_version".*?\}', content)[0]
    new = json.dumps(json.loads(old) | changes, separators=",:").encode()
    assert len(new) <= len(old)
    path.write_bytes(content.replace(old, new.ljust(len(old))))
    return path


@pytest.fixture
def recording(tmp_path, tones):
    soundfile.write(path := tmp_path / "tones.wav", tones(16000), 16000)
    return path


def test_a_file_gives_pythons_table_at_any_threshold(page, tone_detector, recording):
    page.choose("Open audio", recording)
    assert page.listed() == ["low", "high", "low", "high"]
    assert_same(before := rows(page.download()), python_rows(tone_detector, recording))

    page.tab.get_by_label("Threshold for low").fill("0.96")
    page.tab.get_by_label("Threshold for high").fill("0")
    assert_same(
        after := rows(page.download()), python_rows(tone_detector, recording, thresholds={"low": 0.96, "high": 0})
    )
    assert after != before


def test_firefox_gives_pythons_table_too(firefox, address, tone_detector, tones, tmp_path):
    until = "(async () => {{ while (!({})) await new Promise((go) => setTimeout(go, 20)) }})()"
    download = """new Promise((resolve) => {
        URL.createObjectURL = (table) => resolve(table.text()) ?? "#";
        document.querySelector("#download").click();
    })"""
    firefox.goto(address)
    firefox.evaluate(until.format("document.querySelector('body.ready[aria-busy=false]')"))
    soundfile.write(path := tmp_path / "tones.wav", tones(44100), 44100)
    firefox.choose("#audio-file", path)
    firefox.evaluate(until.format("document.querySelector('#download:enabled, #error:not(:empty)')"))
    found = list(csv.reader(firefox.evaluate(download)["value"].splitlines(), delimiter="\t"))
    assert len(found) == 5
    assert_same(found, python_rows(tone_detector, path), seconds=1e-4)


def test_the_spectrogram_shows_a_tone_at_its_time_and_pitch(page, recording):
    page.choose("Open audio", recording)
    brightest = """async seconds => {
        await new Promise(requestAnimationFrame);
        const canvas = document.querySelector("#spectrogram");
        const { data } = canvas.getContext("2d").getImageData(seconds / 10 * canvas.width, 0, 1, canvas.height);
        const greens = data.filter((_, index) => index % 4 === 1);
        const most = Math.max(...greens);
        return 1 - (greens.indexOf(most) + greens.lastIndexOf(most) + 1) / 2 / canvas.height;
    }"""
    for seconds, hz in ((1.0, 500), (2.0, 3000)):
        height = np.log1p(hz / 700) / np.log1p(8000 / 700)
        assert page.tab.evaluate(brightest, seconds) == pytest.approx(height, abs=0.02)


def test_other_formats_rates_and_channels(page, tone_detector, tones, tmp_path):
    files = {"slow.wav": (2000, [1]), "fast.wav": (250_000, [1])}
    files |= {"plain.mp3": (44100, [1]), "dead.flac": (48000, [0, 1]), "inverted.wav": (22050, [1, -1])}
    for name, (rate, gains) in (files | {"hum.wav": (16000, [0, 1])}).items():
        audio = np.outer(tones(rate), gains)
        audio[:, 0] += (name == "hum.wav") * 0.5 * np.sin(2 * np.pi * 50 * np.arange(len(audio)) / rate)
        soundfile.write(path := tmp_path / name, audio, rate)
        page.choose("Open audio", path)
        assert_same(rows(page.download()), python_rows(tone_detector, path), seconds=1e-4)
        page.tab.wait_for_function("() => Math.abs(document.querySelector('audio').duration - 5) < 0.1")


@pytest.mark.parametrize(("from_rate", "to_rate"), [(48000, 16000), (44100, 16000), (8000, 16000), (48000, 44100)])
def test_resampling_matches_soxr_whatever_the_pieces(site_command, from_rate, to_rate):
    script = f"""
        import {{ Resampler }} from "./src/resampler.js";
        import fs from "node:fs";
        const resampler = new Resampler({from_rate}, {to_rate});
        const pieces = JSON.parse(fs.readFileSync(0)).map((piece) => resampler.feed(Float32Array.from(piece)));
        console.log(JSON.stringify([...pieces, resampler.finish()].flatMap((piece) => [...piece])));
    """
    random = np.random.default_rng(0)
    noise = random.normal(size=10_001).astype(np.float32)
    pieces = [piece.tolist() for piece in np.split(noise, [0, 1, *np.sort(random.integers(2, 10_000, 20))])]
    command = ["node", "--input-type=module", "--eval", script]
    output = subprocess.check_output(command, input=json.dumps(pieces), text=True, cwd=Path(site_command[1]).parent)
    expected = soxr.resample(noise, from_rate, to_rate)
    assert np.std(json.loads(output) - expected) < 0.002 * np.std(expected)


def test_a_recording_without_events_has_a_row(page, tone_detector, tmp_path):
    for samples in (100, 16000):
        soundfile.write(path := tmp_path / f"{samples}.wav", np.zeros(samples), 16000)
        page.choose("Open audio", path)
        assert rows(page.download()) == python_rows(tone_detector, path)


def test_the_default_network_carries_its_state(page, recording, tmp_path):
    """LiteRT's browser build can get a recurrent layer's state wrong without an error."""
    import keras

    from sedadapt.models.architectures import architecture
    from sedadapt.models.detector import Detector

    keras.utils.set_random_seed(0)
    detector = sedadapt.export(Detector.build(architecture("compact"), ["a", "b"]), out=tmp_path / "out").tflite
    (frames,) = sedadapt.frame_scores(detector, recording).values()
    page.drop(detector, recording)
    thresholds = dict(zip("ab", np.median(frames.scores, axis=0).astype(float).round(2).tolist(), strict=True))
    for name, threshold in thresholds.items():
        page.tab.get_by_label(f"Threshold for {name}").fill(str(threshold))
    expected = python_rows(detector, recording, thresholds=thresholds)
    assert len(expected) > 4
    assert_same(rows(page.download()), expected)


def test_the_microphone_gives_pythons_events(page, tone_detector, microphone_file, tmp_path):
    page.tab.evaluate(KEEP_WHAT_IS_HEARD)
    page.tab.get_by_role("button", name="Listen").click()
    page.tab.evaluate(
        "async () => { while (!(heard.length > 6 * window.rate)) await new Promise(requestAnimationFrame) }"
    )
    assert page.listed()
    settings = page.tab.evaluate("stream.getTracks()[0].getSettings()")
    assert not any(settings[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl"))
    page.tab.get_by_role("button", name="Stop").click()
    page.wait()
    assert not page.tab.evaluate("stream.active")

    questions, listed = [], page.listed()
    page.tab.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.choose("Open audio", microphone_file)
    assert len(questions) == 1 and page.listed() == listed

    # A busy machine leaves gaps in a fake microphone, so times are compared on the samples that reached the page.
    found = rows(page.download())
    heard, rate = page.tab.evaluate("[heard.join(), rate]")
    soundfile.write(path := tmp_path / "heard.wav", np.array(heard.split(","), float), rate, "FLOAT")
    expected = python_rows(tone_detector, path)
    expected[1:] = [[found[1][0], *row[1:]] for row in expected[1:]]
    assert_same(found, expected, seconds=1e-4)
    played = python_rows(tone_detector, microphone_file)
    for label in ("low", "high"):
        lengths = [sum(float(row[2]) - float(row[1]) for row in table if row[3] == label) for table in (found, played)]
        assert lengths[0] == pytest.approx(lengths[1], rel=0.25)


def test_a_muted_or_lost_microphone_is_reported_and_its_events_are_kept(page, recording):
    page.tab.evaluate(KEEP_WHAT_IS_HEARD)
    page.press("Listen")
    page.expect_status("Listening")
    assert page.focused() == "Stop"
    for event, status in (("mute", "Muted"), ("unmute", "Listening")):
        page.tab.evaluate(f"stream.getTracks()[0].dispatchEvent(new Event('{event}'))")
        page.expect_status(status)
    page.tab.wait_for_selector("#events tbody tr")
    page.tab.evaluate("stream.getTracks()[0].enabled = false")  # Only zeros, as from a switch on the microphone.
    page.expect_status("Muted")
    page.tab.evaluate("stream.getTracks()[0].dispatchEvent(new Event('ended'))")
    page.wait()
    assert page.error() == "Microphone: was disconnected"
    assert page.focused() == "Listen"

    questions = []
    page.tab.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    for label in ("low", "high"):
        page.tab.get_by_label(f"Threshold for {label}").fill("1")
    page.choose("Open audio", recording)
    assert len(questions) == 1 and not page.listed()
    page.press("Reset")
    assert rows(page.download())[1][3] == "low"
    page.tab.get_by_label("Threshold for low").fill("0")
    page.choose("Open audio", recording)
    assert len(questions) == 2
    page.press("Reset")
    page.choose("Open audio", recording)
    assert len(questions) == 2 and len(page.listed()) == 4


def test_stop_ends_a_pending_request_and_a_slip_keeps_the_open_recording(page, recording):
    page.choose("Open audio", recording)
    assert page.focused() == "Open audio"
    page.tab.evaluate(KEEP_WHAT_IS_HEARD)
    page.tab.get_by_role("button", name="Listen").dblclick(delay=100)
    page.wait()
    assert len(page.listed()) == 4

    page.tab.evaluate(
        """() => {
            const open = navigator.mediaDevices.getUserMedia;
            navigator.mediaDevices.getUserMedia = (wishes) =>
                new Promise((resolve) => (window.grant = async () => resolve(await open(wishes))));
        }"""
    )
    page.press("Listen")
    page.tab.wait_for_function("() => window.grant")
    page.press("Stop")
    page.wait()
    page.tab.evaluate("grant()")
    page.tab.wait_for_function("() => !stream.active")
    assert len(page.listed()) == 4 and not page.error()


def test_a_threshold_is_shown_exactly_and_can_be_returned_to(page, tone_detector, recording, tmp_path):
    header = page.tab.text_content("#detector")
    assert header.startswith("stored/detector.tflite")
    detector = edited(tone_detector, tmp_path / "detector.tflite", thresholds=[0.9649, 0.5])
    page.drop(detector, recording)
    assert header.split(" · ")[1] not in page.tab.text_content("#detector")
    slider, expected = page.tab.get_by_label("Threshold for low"), python_rows(detector, recording)
    for go_back in (lambda: slider.fill("0.96"), lambda: page.press("Reset")):
        slider.fill("0.2")
        go_back()
        assert page.tab.locator("output").all_text_contents() == ["0.9649", "0.50"]
        assert_same(rows(page.download()), expected)


def test_a_chosen_event_stops_at_its_end_and_large_text_fits_a_phone(page, recording):
    page.tab.set_viewport_size({"width": 320, "height": 640})
    page.tab.evaluate("document.documentElement.style.fontSize = '200%'")
    page.choose("Open audio", recording)
    page.tab.locator("#events button").nth(2).click()
    page.tab.wait_for_function("() => player.paused && player.currentTime > 3.1")
    assert page.tab.evaluate("player.currentTime") == pytest.approx(3.4, abs=0.05)
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 320
    assert page.tab.evaluate("[...document.querySelectorAll('button')].every((b) => b.scrollWidth <= b.clientWidth)")


def test_names_stay_text(page, tone_detector, recording, tmp_path):
    classes = ['=A1\t"é"', "<hr>"]
    detector = edited(tone_detector, tmp_path / "<hr>.tflite", classes=classes)
    recording = recording.rename(tmp_path / "@<hr>.wav")
    page.drop(recording, detector)
    assert page.listed() == classes * 2
    assert page.tab.locator("hr").count() == 0
    found = rows(page.download())
    assert found[1][::3] == ["'@<hr>.wav", f"'{classes[0]}"]
    assert_same(found, python_rows(detector, recording))


def test_bad_files_are_named_and_nothing_is_lost(page, tone_detector, recording, tmp_path):
    def file(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    model = tone_detector.read_bytes()
    soundfile.write(tmp_path / "long.wav", np.zeros(31 * 60 * 3000, np.int16), 3000, "PCM_U8")
    soundfile.write(tmp_path / "nan.wav", np.full(1600, np.nan), 16000, "FLOAT")
    soundfile.write(tmp_path / "whole.flac", *soundfile.read(recording))
    cases = [
        ("detector", recording, "is not a .tflite file"),
        ("detector", file("cut.tflite", model[:200]), "is damaged"),
        ("detector", file("other.tflite", model.replace(b"sedadapt", b"whatever")), "was not exported by sedadapt"),
        ("detector", edited(tone_detector, tmp_path / "new.tflite", format_version=2), "has format version 2"),
        ("detector", edited(tone_detector, tmp_path / "odd.tflite", state_size=5), "is damaged"),
        ("audio", file("empty.wav", b""), "is empty"),
        ("audio", file("words.mp3", b"not audio"), "is damaged, or is not audio"),
        ("audio", file("cut.wav", recording.read_bytes()[:50_000]), "is truncated"),
        ("audio", file("cut.flac", (tmp_path / "whole.flac").read_bytes()[:50_000]), "is truncated"),
        ("audio", tmp_path / "nan.wav", "holds NaN"),
        ("audio", tmp_path / "long.wav", "is over 30 minutes"),
    ]
    page.choose("Open audio", recording)
    for kind, path, cause in cases:
        page.choose(f"Open {kind}", path)
        assert page.error().startswith(f"{path.name}: {cause}")
        assert len(page.listed()) == 4


def test_out_writes_a_static_site_and_overwrites_nothing(site_command, tone_detector, tmp_path):
    command = [*site_command, tone_detector, "--out", tmp_path / "site"]
    subprocess.run(command, check=True, capture_output=True)
    again = subprocess.run(command, capture_output=True, text=True)
    assert (again.returncode, again.stderr) == (1, f"error: {tmp_path / 'site'}: exists already\n")
    assert [path.name for path in tmp_path.iterdir()] == ["site"]
    assert (tmp_path / "site" / "index.html").is_file()
    assert (tmp_path / "site" / "detector.tflite").read_bytes() == tone_detector.read_bytes()
