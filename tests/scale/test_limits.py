import os
import struct
import subprocess
import sys
import zipfile

import pytest

import sedadapt
from sedadapt.data.domain import LabelledDomain, Recording
from sedadapt.errors import InputError

CAPPED = """
import resource
from pathlib import Path

import sedadapt
from tfds_builders.archives import unpack

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for attempt in (
    lambda: sedadapt.diagnose("fast.wav", "fast.wav"),
    lambda: sedadapt.diagnose("wide.wav", "wide.wav"),
    lambda: sedadapt.convert("huge.tsv", out="out.tsv"),
    lambda: sedadapt.evaluate("classes.tsv", "classes.tsv"),
    lambda: unpack(Path("bomb.zip"), Path("out")),
):
    try:
        attempt()
    except sedadapt.SedadaptError as error:
        print(error)
"""


def test_input_far_past_the_limits_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    for name, rate, channels in (("fast.wav", 10**9, 1), ("wide.wav", 8000, 500)):
        form = struct.pack("<HHIIHH", 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
        chunks = struct.pack("<4sI16s4sI4000x", b"fmt ", 16, form, b"data", 4000)
        (tmp_path / name).write_bytes(struct.pack("<4sI4s", b"RIFF", 4 + len(chunks), b"WAVE") + chunks)
    with (tmp_path / "huge.tsv").open("wb") as sparse:
        sparse.truncate(4 << 30)
    (tmp_path / "classes.tsv").write_text("".join(f"{n}.wav\t0\t1\tclass{n}\n" for n in range(8000)))
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as archive:
        archive.writestr("zeros", b"\0")
        archive.getinfo("zeros").file_size = 1 << 40
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Each thread's buffer counts against the cap.
    done = subprocess.run([sys.executable, "-c", CAPPED], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    causes = ["sample rate", "64 channels", "64 MiB", "2,000 classes", "expand past"]
    for cause, line in zip(causes, done.stdout.splitlines(), strict=True):
        assert cause in line
    assert not list(tmp_path.glob("out*"))


def test_too_many_classes_are_refused_before_any_audio_is_read():
    events = [sedadapt.Event(0, 1, str(number)) for number in range(1001)]
    domain = LabelledDomain("many", (Recording("a", 16000, 1, None),), {"a": events})
    with pytest.raises(InputError, match="1 to 1000 classes, got 1001"):
        sedadapt.train(domain, validation=domain)
