import importlib.util
import itertools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

WEB = Path(__file__).parents[2] / "export" / "web"


def find_program(variable, *names):
    return os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)


def lacking(needs):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"browser tests need {needs}")


CHROMIUM = find_program("CHROMIUM", "chromium", "chromium-browser", "google-chrome")
FIREFOX = find_program("FIREFOX", "firefox-esr", "firefox")


@pytest.fixture(scope="session")
def site_command():
    needs = {
        "Chromium on PATH, or its path in CHROMIUM": CHROMIUM,
        "Node.js": shutil.which("node"),
        "`npm install --prefix export/web`": (WEB / "node_modules" / "@litertjs" / "core").is_dir(),
        "`pip install playwright`": importlib.util.find_spec("playwright"),
    }
    if missing := [need for need, found in needs.items() if not found]:
        lacking("; ".join(missing))
    return ["node", str(WEB / "site.js")]


@pytest.fixture(scope="session")
def tone_detector():
    """Its class ``low`` is on while a 500 Hz tone sounds, and ``high`` while a 3 kHz one does."""
    return Path(__file__).parents[1] / "runtime" / "stored" / "detector.tflite"


@pytest.fixture(scope="session")
def tones():
    """Makes 5 s of tones that overlap, the last of which is cut off within a frame."""

    def make(sample_rate):
        time = np.arange(round(5.01 * sample_rate)) / sample_rate
        audio = np.random.default_rng(0).normal(0, 1e-3, len(time))
        for hz, onset, offset in ((500, 0.8, 1.6), (3000, 1.2, 2.4), (500, 3.0, 3.4), (3000, 4.4, 6.0)):
            audio += 0.2 * np.sin(2 * np.pi * hz * time) * ((onset <= time) & (time < offset))
        return audio

    return make


@pytest.fixture(scope="session")
def microphone_file(tmp_path_factory, tones):
    path = tmp_path_factory.mktemp("microphone") / "tones.wav"
    soundfile.write(path, np.pad(tones(48000), (0, 48000)), 48000)  # At the end, Chromium repeats the last buffer.
    return path


@pytest.fixture(scope="module")
def address(site_command, tone_detector):
    with subprocess.Popen(
        [*site_command, tone_detector.parent, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def chromium(site_command, microphone_file):
    from playwright.sync_api import sync_playwright

    flags = [
        "--disable-gpu",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone_file}%noloop",
    ]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
        yield browser.new_context()


class Firefox:
    """A tab, through WebDriver BiDi. Playwright sends commands that Debian's build does not have."""

    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self._send("session.new", capabilities={})
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def goto(self, address):
        self._send("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def evaluate(self, expression):
        reply = self._send("script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"]

    def choose(self, selector, path):
        element = self.evaluate(f"document.querySelector('{selector}')")
        self._send("input.setFiles", context=self._tab, element=element, files=[str(path)])

    def _send(self, method, **parameters):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]


@pytest.fixture
def firefox(tmp_path):
    from websockets.sync.client import connect

    if not FIREFOX:
        lacking("Firefox on PATH, or its path in FIREFOX")
    (profile := tmp_path / "firefox").mkdir()
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"HOME": profile}) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening on" in line)
            with connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


class Page:
    """The page, as a user works it."""

    def __init__(self, tab, folder):
        self.tab, self._folder = tab, folder

    def wait(self):
        self.tab.wait_for_selector("body[aria-busy=false]")

    def choose(self, button, path):
        with self.tab.expect_file_chooser() as chooser:
            self.tab.get_by_role("button", name=button).click()
        chooser.value.set_files(path)
        self.wait()

    def drop(self, *paths):
        self.tab.evaluate(
            """files => {
                const dataTransfer = new DataTransfer();
                for (const [name, hex] of files) {
                    dataTransfer.items.add(new File([Uint8Array.from(hex.match(/../g), (x) => parseInt(x, 16))], name));
                }
                document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
            }""",
            [(path.name, path.read_bytes().hex()) for path in paths],
        )
        self.wait()

    def download(self):
        with self.tab.expect_download() as download:
            self.tab.get_by_role("button", name="Download").click()
        download.value.save_as(path := self._folder / "downloaded.tsv")
        return path

    def press(self, button):
        self.tab.get_by_role("button", name=button).click()

    def expect_status(self, text):
        self.tab.wait_for_selector(f"#status:text-is('{text}')")

    def focused(self):
        return self.tab.evaluate("document.activeElement.textContent")

    def listed(self):
        return self.tab.locator("#events td:nth-child(2)").all_text_contents()

    def error(self):
        return self.tab.text_content("#error")


@pytest.fixture
def page(chromium, address, tmp_path):
    """With the tone detector open. Every test also shows that the page throws nothing and sends nothing."""
    tab, thrown, requests = chromium.new_page(), [], []
    tab.set_default_timeout(60_000)
    tab.on("pageerror", lambda error: thrown.append(error))
    tab.on("request", lambda request: requests.append((request.method, request.url.removeprefix("blob:"))))
    tab.goto(address)
    page = Page(tab, tmp_path)
    page.wait()
    yield page
    tab.close()
    assert not thrown
    assert all(method == "GET" and url.startswith(address) and "?" not in url for method, url in requests)
