import re
import shlex
import shutil
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import sedadapt
from sedadapt.audio import read_audio
from sedadapt.data.domain import Domain
from sedadapt.events import Event
from sedadapt.metrics import segment_scores
from sedadapt.report.conclusion import Paths
from sedadapt.report.page import Report

NAMES = ("<script>alert(1)</script>", r'"><img src=x> $\nosuch{$ {{ 7 * 7 }}')
STAGES = [{"name": "unadapted", "score": 0.123}, {"name": "<u>mine", "score": 0.876}]
HISTORY = {
    "classes": {NAMES[0]: {"minutes": 1.25, "validation_f1": 0.91}, NAMES[1]: {"minutes": 0.5, "validation_f1": None}},
    "curves": [{"name": "<u>mine", "rounds": [{"step": 1, r"$\x{$": 1.0}, {"step": 2, r"$\x{$": float("nan")}]}],
    "adaptation": {"kept": "<u>mine", "why": "it was asked for", "stages": STAGES},
}


class Page(HTMLParser):
    """Each tag with its attributes, and the text of each section."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self._section = [], {}, "top"
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._section = dict(attributes).get("id", self._section)

    def handle_data(self, data):
        self.text[self._section] = " ".join([self.text.get(self._section, ""), *data.split()]).strip()

    def values(self, tag, attribute):
        return [attributes.get(attribute) for name, attributes in self.tags if name == tag]


@pytest.fixture(scope="module")
def report(stored, tone, domain):
    """A minute with two low tones and a high one. Before adaptation, the detector is deaf to the low."""
    after = replace(sedadapt.load_detector(stored / "model"), classes=NAMES, history=HISTORY)
    before = after.copy()
    before.decision.thresholds.assign([1, after.thresholds[1]])
    target = domain(tone(15, 3, 9), tone(30, 20, 23), tone(10, 2, 5, hz=3000), tone(5, 0, 0), name="<u>site\udcff")
    return Report.of(before, after, domain(tone(15, 3, 9) * 4), target)


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    report.write(path := tmp_path_factory.mktemp("page") / "report.html")
    assert path.stat().st_size < 2e6
    return Page(path.read_text(encoding="utf-8"))


def test_events_per_hour(report, page):
    assert report.comparison.per_hour.tolist() == [[0, 60], [120, 60]]
    assert report.comparison.shares == pytest.approx(np.array([[0, 0.05], [0.15, 0.05]]), abs=0.004)
    assert f"{NAMES[0]} 0 on 0% of the time 120 on 15% of the time" in page.text["rates"]


def test_the_first_example_is_the_most_changed_with_its_events_and_audio(page, tone, tmp_path):
    assert "Where most changed <u>site?0.wav" in page.text["examples"]
    style = next(style for style in page.values("i", "style") if style and style.startswith("left"))
    assert list(map(float, re.findall(r"[\d.]+", style))) == pytest.approx([20, 40], abs=0.6)
    (tmp_path / "a.mp3").write_bytes(b64decode(page.values("audio", "src")[0].partition(",")[2]))
    heard = read_audio(tmp_path / "a.mp3", 16000)
    assert np.corrcoef(heard[: 15 * 16000], tone(15, 3, 9))[0, 1] > 0.99


def test_it_is_self_contained_and_names_stay_text(page):
    addresses = [value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")]
    assert len(addresses) == 1 + 2 * len(page.values("audio", "src")) + 1
    assert all(address.startswith("data:") for address in addresses)
    assert len(page.values("script", "src")) == 1 and not page.values("u", "id")
    assert f"{NAMES[0]} 1.25 0.91 {NAMES[1]} 0.50 no events there" in page.text["training"]
    assert "12 dB quieter" in page.text["diagnosis"]


def test_a_label_free_score_is_not_shown_as_accuracy(page):
    assert [section for section, text in page.text.items() if "0.876" in text] == ["stages"]
    assert re.search(r"Label-free score \(not accuracy\) unadapted .* 0.123 <u>mine kept 0.876", page.text["stages"])
    assert "F1" not in page.text["stages"]
    assert "test" not in page.text and "synthetic" not in page.text["top"]


def test_the_demos_page(report):
    truth = {"a": [Event(0, 4, "dog")]}
    scores = [segment_scores(truth, {"a": [Event(0, end, "dog")]}, durations={"a": 12}) for end in (1, 4)]
    page = Page(replace(report, synthetic=True, test_scores=tuple(scores)).html())
    assert "All audio here is synthetic" in page.text["top"]
    assert "F1 went from 0.40 to 1.00" in page.text["conclusion"]
    assert "Always on Before After dog 0.50 0.40 1.00" in page.text["test"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_silent_target_shorter_than_a_frame(stored, tone, domain):
    record = {"kept": "unadapted", "why": "the target is silent", "stages": []}
    detector = sedadapt.load_detector(stored / "model").noting(adaptation=record)
    page = Page(Report.of(detector, detector, domain(tone(2, 0, 1)), domain(np.zeros(100))).html())
    assert "The target is digital silence" in page.text["diagnosis"]
    assert "Nothing is detected here" in page.text["examples"]
    assert "The detector was left as it was trained" in page.text["top"]
    assert "Nothing: the target is silent." in page.text["conclusion"]
    assert "Never detected, so either rare here or not recognised: low, high." in page.text["conclusion"]
    assert page.text["examples"].count("Never detected; this came closest") == 2


def test_it_opens_with_what_changed_and_how_sure_that_is(report, page):
    assert "The detector was adapted to your audio" in page.text["top"]
    assert f"now makes 3 detections, against 1 before. By class: {NAMES[0]} from 0 to 2." in page.text["conclusion"]
    assert "their accuracy is unknown" in page.text["conclusion"]
    assert report.conclusion.steadiness is None  # HISTORY is as 0.2.0 stored it.
    assert report.conclusion.cautions == [f"Never checked, as the source's validation audio has none: {NAMES[1]}."]


@pytest.mark.parametrize(("score", "sign"), [(0.9, "a good sign"), (0.3, "a bad sign")])
def test_steadiness_is_a_sign_either_way(report, score, sign):
    rows = ("unadapted", 0.5, None), ("remix", score, None), ("adversarial", 0.1, "it has lost a class")
    stages = [{"name": name, "score": score, "dropped": why, "source_f1": [1, 1]} for name, score, why in rows]
    history = {"adaptation": {"kept": "remix", "why": "it was asked for", "stages": stages}}
    page = Page(replace(report, history=history, audio=False).html())
    assert f"from 0.50 to {score:.2f} out of 1, which is {sign}" in page.text["conclusion"]
    assert "adversarial dropped it has lost a class" in page.text["stages"]


def test_the_commands_have_the_runs_own_paths(report, tmp_path):
    (site := tmp_path / "it's $(a) <b>").mkdir()
    paths = Paths.of("-my run", Domain(str(site), ()))
    assert list(map(shlex.split, paths.commands.values())) == [
        ["sedadapt", "detect", "./-my run/detector.tflite", str(site), "--out", "./-my run/events.csv"],
        ["sedadapt", "review", "./-my run", str(site)],
        ["sedadapt", "learn", "./-my run"],
    ]
    text = Page(replace(report, paths=paths, audio=False).html()).text["conclusion"]
    assert all(command in text for command in paths.commands.values())


def test_each_class_has_excerpts_of_its_own_detections(report, page):
    low, high = report.comparison.examples
    assert {example.excerpt.name[-5:] for example in low.values()} == {"0.wav", "1.wav"}
    assert [example.excerpt.name[-5:] for example in high.values()] == ["2.wav"]
    for column, chosen in enumerate((low, high)):
        assert all(example.active[1, :, column].any() and example.excerpt.seconds == 5 for example in chosen.values())
    assert len(page.values("audio", "src")) == 1 + len(low) + len(high)


def test_without_audio_it_has_no_sound_and_no_spectrogram(report):
    html = replace(report, audio=False).html()
    assert set(re.findall(r"data:([\w/+]+);", html)) == {"image/svg+xml"}
    assert "This report holds no audio" in Page(html).text["examples"]


def test_ultrasound_is_slowed_until_it_can_be_heard(report, tmp_path):
    overview = report.comparison.overview
    bat = np.sin(2 * np.pi * 48_000 * np.arange(64_000) / 256_000).astype(np.float32)
    overview = replace(overview, excerpt=replace(overview.excerpt, samples=bat, sample_rate=256_000))
    page = Page(replace(report, comparison=replace(report.comparison, overview=overview)).html())
    assert "played 8 times slower" in page.text["examples"]
    (tmp_path / "a.mp3").write_bytes(b64decode(page.values("audio", "src")[0].partition(",")[2]))
    assert np.abs(np.fft.rfft(read_audio(tmp_path / "a.mp3", 16000)[:16000])).argmax() == 6000


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_one_excerpt_plays_at_a_time(report, tmp_path):
    from playwright.sync_api import sync_playwright

    report.write(tmp_path / "report.html")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto((tmp_path / "report.html").as_uri())
        # Both are chosen before either's play event arrives, and the page is read before and after those events.
        at_once, later = tab.evaluate("""async () => {
            const audios = [...document.querySelectorAll("audio")];
            const playing = () => audios.flatMap((audio, number) => (audio.paused ? [] : [number]));
            const announced = new Promise((resolve) => audios[1].addEventListener("play", resolve));
            for (const audio of audios.slice(0, 2)) audio.parentElement.querySelector(".timeline").click();
            const atOnce = playing();
            await announced;
            return [atOnce, playing()];
        }""")
    assert at_once == later == [1]
