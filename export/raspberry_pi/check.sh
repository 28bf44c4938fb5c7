#!/bin/sh
# Prove that install.sh gives a `listen` and a `detect` that work without TensorFlow. Needs no microphone.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$here/install.sh" "$work/venv"
cd "$work"
venv/bin/python - "$here/../../tests/runtime/stored/detector.tflite" <<'PYTHON'
import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from sedadapt.audio import write_wav

for name in ("tensorflow", "keras", "scipy"):
    assert importlib.util.find_spec(name) is None, f"{name} is installed"
assert importlib.util.find_spec("paho"), "--mqtt would not work"

seconds = np.arange(3 * 48000) / 48000
write_wav("tone.wav", 0.2 * np.sin(2 * np.pi * 500 * seconds) * (abs(seconds - 1.5) < 0.5), 48000)
command = ["venv/bin/sedadapt", "listen", sys.argv[1], "-", "--rate", "48000", "--clips", "clips"]
output = subprocess.check_output(command, input=Path("tone.wav").read_bytes()[44:])
start, end = map(json.loads, output.splitlines())
assert (start["type"], end["type"], end["event_label"]) == ("start", "end", "low"), output
assert abs(end["onset"] - 1) < 0.05 and abs(end["offset"] - 2) < 0.05 and Path(end["clip"]).exists(), output

subprocess.check_call(["venv/bin/sedadapt", "detect", sys.argv[1], "tone.wav", "--out", "events.jsonl"])
found = json.loads(Path("events.jsonl").read_text())
assert (found["onset"], found["offset"]) == (end["onset"], end["offset"]), found
print("listen and detect work without TensorFlow")
PYTHON
