"""``sedadapt review``'s page in headless Chromium, and its server."""

import json
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import soundfile

from sedadapt.reviewing.answers import load_answers

KEEP_WHAT_IS_PLAYED = """
    window.played = [];
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function (when, from, seconds) {
        played.push([from, seconds]);
        start.call(this, when, from, seconds);
    };
"""


class Review:
    """The command, on a run whose target has four detections."""

    def __init__(self, run):
        self.run = run
        command = [sys.executable, "-m", "sedadapt", "review", run]
        interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=interruptible)
        self.address = re.search(r"http://127\.0\.0\.1:\d+/\S+", self.process.stdout.readline())[0]

    def said(self):
        return [(each.verdict, each.instead) for each in load_answers(self.run)]


@pytest.fixture
def review(tmp_path, tone_detector, tones):
    (run := tmp_path / "run").mkdir()
    shutil.copy(tone_detector, run)
    soundfile.write(target := tmp_path / "<hr>.wav", tones(16000), 16000)
    (run / "run.json").write_text(json.dumps({"target": str(target)}))
    with (review := Review(run)).process:
        yield review
        review.process.kill()


@pytest.fixture
def open_tab(chromium, review):
    """Every test also shows that the page throws nothing, and asks nothing of any other address."""
    contexts, thrown, requests = [], [], []

    def open_tab(**options):
        contexts.append(chromium.browser.new_context(**options))
        tab = contexts[-1].new_page()
        tab.on("pageerror", lambda error: thrown.append(error))
        tab.on("request", lambda request: requests.append(request.url))
        tab.add_init_script(KEEP_WHAT_IS_PLAYED)
        tab.goto(review.address)
        return settled(tab)

    yield open_tab
    for context in contexts:
        context.close()
    assert not thrown
    assert all(url.startswith((review.address, "blob:")) for url in requests)


def settled(tab):
    tab.wait_for_selector("body[aria-busy=false]")
    return tab


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)
        settled(tab)


def test_the_keyboard_does_everything_and_a_kill_loses_nothing(review, open_tab):
    tab = open_tab()
    stale, first = open_tab(), tab.text_content("#place")
    assert first.startswith("<hr>.wav") and not tab.locator("hr").count()
    press(tab, "Space", "y", "u")
    assert tab.text_content("#place") == first and not review.said()
    press(tab, "n", "s")
    key, other = {"low": ("2", "high"), "high": ("1", "low")}[tab.text_content("#label")]
    press(tab, "m", "Tab", "ArrowRight", "Tab", "ArrowLeft", "Enter", key)
    expected = [("no", None), ("unsure", None), ("yes", None), ("no", other)]
    assert review.said() == expected
    asked, _, missed, _ = (answer.question for answer in load_answers(review.run))
    assert (missed.pick, missed.span_in_clip) == ("missed", pytest.approx((0.05, 0.95)))
    start, seconds = tab.evaluate("played[0]")
    assert start <= asked.span_in_clip[0] and asked.span_in_clip[1] <= start + seconds + 1e-3
    assert seconds < asked.offset_seconds - asked.onset_seconds + 1

    press(stale, "y")
    assert "Not saved: another tab" in stale.text_content("#error")
    review.process.kill()
    review.process.wait()
    press(tab, "u")
    assert tab.text_content("#error").startswith("Not saved")
    assert review.said() == expected


def test_a_phone_shows_each_detection_centred_and_ends_with_the_precision(review, open_tab):
    tab = open_tab(viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)
    for _ in range(4):
        plot, stretch, no = (tab.locator(name).bounding_box() for name in ("#plot", "#stretch", "#no"))
        assert stretch["x"] + stretch["width"] / 2 == pytest.approx(plot["x"] + plot["width"] / 2, abs=1)
        assert no["y"] + no["height"] < 640 and tab.evaluate("document.documentElement.scrollWidth") == 360
        tab.wait_for_function("() => picture.naturalWidth > 100")
        tab.wait_for_timeout(700)  # Any sooner, and the page would take it for the second half of a double tap.
        tab.tap("#yes" if tab.text_content("#label") == "low" else "#no")
        settled(tab)
    assert tab.locator("#precision td").all_text_contents() == [
        *("low", "2 of 2", "100%", "15 to 100%"),
        *("high", "2 of 2", "0%", "0 to 85%"),
    ]
    tab.tap("#finish")
    summary = review.process.communicate(timeout=60)[0]
    assert review.process.returncode == 0
    assert "low: precision 100% (95% interval 15 to 100%" in summary and f"sedadapt learn {review.run}" in summary


def test_the_server_gives_only_its_clip_and_takes_answers_only_from_its_page(review):
    address = urlsplit(review.address)

    def ask(path, body=None, **headers):
        connection = HTTPConnection(address.hostname, address.port)
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        with connection.getresponse() as reply:
            return reply.status, reply.read()

    state, own = f"{address.path}state", f"http://{address.netloc}"
    question = json.loads(ask(state)[1])["question"]
    assert ask(f"{address.path}{question['id']}.wav")[1][:4] == b"RIFF"
    assert [ask(path)[0] for path in ("/", "/state", f"{address.path}../run.json")] == [403, 403, 404]
    assert ask(state, Host="other.example")[0] == 403
    yes = {"do": "answer", "verdict": "yes", "turn": 0}
    assert ask(state, yes)[0] == ask(state, yes, Origin="http://other.example")[0] == 403
    missed = {"do": "missed", "label": "low", "stretch": [1, 99], "turn": 0}
    for bad in (yes | {"verdict": "maybe"}, yes | {"verdict": "no", "instead": "cat"}, missed, [1]):
        assert ask(state, bad, Origin=own)[0] == 400
    assert not review.said()
    assert [ask(state, yes, Origin=own)[0] for _ in range(2)] == [200, 409]
    review.process.send_signal(signal.SIGINT)
    assert "1 new answer" in review.process.communicate(timeout=60)[0]
    assert review.process.returncode == 0
