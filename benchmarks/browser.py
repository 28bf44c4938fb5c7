"""How the detection page's table agrees with `detect`'s, and how long the page takes, in Chromium.

python benchmarks/browser.py DETECTOR.tflite AUDIO [DETECTOR.tflite AUDIO ...]
"""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import sedadapt


def places(labels):
    return {(e.label, round(e.onset_seconds, 3), round(e.offset_seconds, 3)) for each in labels.values() for e in each}


def compare(tab, address, detector, audio):
    tab.goto(address)
    for chooser, path in (("#detector-file", detector), ("#audio-file", audio)):
        began = time.perf_counter()
        tab.set_input_files(chooser, path)
        tab.wait_for_selector("body[aria-busy=false]", timeout=0)
        if error := tab.text_content("#error"):
            return error
    seconds = time.perf_counter() - began
    with tab.expect_download() as download:
        tab.click("#download")
    page, python = places(sedadapt.read_labels(download.value.path())), places(sedadapt.detect(detector, audio).labels)
    return f"page {len(page)}, Python {len(python)}, same {len(page & python)}, {seconds:.1f} s"


def main(*paths):
    command = ["node", Path(__file__).parents[1] / "export" / "web" / "site.js", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            tab = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu"]
            ).new_page()
            for detector, audio in zip(paths[::2], paths[1::2], strict=True):
                print(detector, audio, compare(tab, address, detector, audio), sep="\t", flush=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
