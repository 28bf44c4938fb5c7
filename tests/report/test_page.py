import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import sedadapt
from sedadapt.audio import read_audio
from sedadapt.events import Event
from sedadapt.metrics import segment_scores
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
    style = next(style for style in page.values("i", "style") if style.startswith("left"))
    assert list(map(float, re.findall(r"[\d.]+", style))) == pytest.approx([20, 40], abs=0.6)
    (tmp_path / "a.mp3").write_bytes(b64decode(page.values("audio", "src")[0].partition(",")[2]))
    heard = read_audio(tmp_path / "a.mp3", 16000)
    assert np.corrcoef(heard[: 15 * 16000], tone(15, 3, 9))[0, 1] > 0.99


def test_it_is_self_contained_and_names_stay_text(page):
    addresses = [value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")]
    assert len(addresses) == 1 + 3 * 2 + 1
    assert all(address.startswith("data:") for address in addresses)
    assert len(page.values("script", "src")) == 1 and not page.values("u", "id")
    assert f"{NAMES[0]} 1.25 0.91 {NAMES[1]} 0.50 no events there" in page.text["training"]
    assert "12 dB quieter" in page.text["diagnosis"]


def test_a_label_free_score_is_not_shown_as_accuracy(page):
    assert [section for section, text in page.text.items() if "0.876" in text] == ["stages"]
    assert "Label-free score (not accuracy) unadapted 0.123 <u>mine kept 0.876" in page.text["stages"]
    assert "F1" not in page.text["stages"]
    assert "test" not in page.text and "synthetic" not in page.text["top"]


def test_the_demos_page(report):
    truth = {"a": [Event(0, 4, "dog")]}
    scores = [segment_scores(truth, {"a": [Event(0, end, "dog")]}, durations={"a": 12}) for end in (1, 4)]
    page = Page(replace(report, synthetic=True, test_scores=tuple(scores)).html())
    assert "All audio here is synthetic" in page.text["top"]
    assert "Always on Before After dog 0.50 0.40 1.00" in page.text["test"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_silent_target_shorter_than_a_frame(stored, tone, domain):
    record = {"kept": "unadapted", "why": "the target is silent", "stages": []}
    detector = sedadapt.load_detector(stored / "model").noting(adaptation=record)
    page = Page(Report.of(detector, detector, domain(tone(2, 0, 1)), domain(np.zeros(100))).html())
    assert "The target is digital silence" in page.text["diagnosis"]
    assert "Nothing is detected here" in page.text["examples"]
    assert page.text["stages"] == "Which stage was kept unadapted : the target is silent."
