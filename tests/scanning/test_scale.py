import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import sedadapt
from sedadapt.audio import open_audio, write_wav
from sedadapt.data.domain import Domain, Recording
from sedadapt.errors import InputError, OutputError
from sedadapt.formats import read_scores
from sedadapt.runtime.lite import load_lite
from sedadapt.scanning import parts
from sedadapt.scanning import workers as batch

KILLED_MIDWAY = """import os, sys, sedadapt
model, audio, out, workers = sys.argv[1:]
kill = lambda task, done, total: done > 0.45 * total and os.kill(os.getpid(), 9)
sedadapt.detect(model, audio, out=f"{out}/e.tsv", scores=f"{out}/scores", workers=int(workers), progress=kill)"""


def written(tflite, folder, out, **options):
    sedadapt.detect(tflite, folder, out=out / "e.tsv", scores=out / "scores", **options)
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def killed_midway(*arguments):
    # Capturing waits for the workers too, which must leave when their parent dies.
    result = subprocess.run([sys.executable, "-c", KILLED_MIDWAY, *arguments], capture_output=True, timeout=60)
    assert result.returncode == -signal.SIGKILL


@pytest.fixture
def long_file(folder, tones, monkeypatch):
    """A file that is cut in four, with one event across a cut, one across a whole part and one up to its end."""
    monkeypatch.setattr(parts, "SHORTEST_SECONDS", 15)
    events = (14, 17, "low"), (30, 50, "high"), (63, 65, "low")
    write_wav(folder / "long.wav", tones(64.01, *events, rate=11025), 11025)
    return folder / "long.wav"


def test_several_processes_write_what_one_does(tmp_path, tflite, folder, long_file):
    assert written(tflite, folder, tmp_path / "a", workers=2) == written(tflite, folder, tmp_path / "b", workers=1)


def test_parts_join_without_a_seam(tmp_path, tflite, long_file, assert_finds):
    with open_audio(long_file) as audio:
        assert len(parts.parts_of(audio, load_lite(tflite).spec)) == 4
    events = sedadapt.detect(tflite, long_file, scores=tmp_path / "scores", workers=2).labels["long.wav"]
    assert_finds(events, (14, 17, "low"), (30, 50, "high"), (63, 64.01, "low"))
    uncut = sedadapt.frame_scores(tflite, long_file)["long.wav"].scores
    np.testing.assert_allclose(read_scores(tmp_path / "scores/long.tsv").scores, uncut, atol=1e-4)


def test_work_left_by_a_kill_past_the_last_rename_is_cleared(tmp_path, tflite, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        written(tflite, folder / "00.wav", tmp_path / "a")
    assert len(list(tmp_path.glob("a/*.partial"))) == 2
    with pytest.raises(OutputError, match="already exists"):
        written(tflite, folder / "00.wav", tmp_path / "a")
    assert sorted(path.name for path in (tmp_path / "a").iterdir()) == ["e.tsv", "scores"]


def test_resumes_after_a_kill(tmp_path, tflite, folder, caplog):
    killed_midway(tflite, folder, tmp_path / "a", "2")
    assert sorted(path.name for path in (tmp_path / "a").iterdir()) == ["e.tsv.partial", "scores.partial"]
    with caplog.at_level("INFO", "sedadapt"):
        assert written(tflite, folder, tmp_path / "a") == written(tflite, folder, tmp_path / "b")
    assert caplog.messages in (["Resuming: 5 of 12 recordings are done"], ["Resuming: 6 of 12 recordings are done"])


@pytest.mark.parametrize("thresholds", [None, {"low": 0.8}])
def test_resuming_keeps_nothing_stale(tmp_path, tflite, folder, tones, thresholds):
    killed_midway(tflite, folder, tmp_path / "a", "1")
    write_wav(folder / "00.wav", tones(3, (1, 2, "high")), 16000)
    (folder / "01.wav").unlink()
    resumed, fresh = (written(tflite, folder, tmp_path / name, thresholds=thresholds) for name in "ab")
    assert resumed == fresh


@pytest.mark.parametrize("size", [400, 1000])
def test_a_full_disk_leaves_no_table(tmp_path, tflite, folder, program, monkeypatch, size):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    options = ["--scores", tmp_path / "a/scores"] * (size > 500)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # The limit would cut Python's own cache files short.
    result = program("detect", tflite, folder, "--out", tmp_path / "a/e.tsv", *options, preexec_fn=fill, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].endswith("File too large")
    assert all(path.suffix == ".partial" for path in (tmp_path / "a").iterdir())
    assert written(tflite, folder, tmp_path / "a") == written(tflite, folder, tmp_path / "b")


def test_memory_does_not_grow_with_length(tflite):
    def peak_bytes(seconds):
        recording = Recording(
            "a", 16000, seconds, lambda rate: (np.zeros(10 * rate, "f") for _ in range(seconds // 10))
        )
        tracemalloc.start()
        sedadapt.detect(tflite, Domain("memory", (recording,)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    short = peak_bytes(100)
    assert peak_bytes(1000) < short + 1_500_000  # The extra audio is 58 MB.


def test_dask_survives_the_death_of_a_worker(tmp_path, tflite, folder, long_file, tones):
    from distributed import Client, LocalCluster

    for index in range(10):
        write_wav(folder / f"long{index}.wav", tones(30, (index, index + 1, "high")), 16000)
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=2, local_directory=tmp_path / "dask", **here) as cluster:
        with Client(cluster) as client:
            victims = list(client.run(os.getpid).values())[:1]

        def kill(task, done, total):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)

        spread = written(tflite, folder, tmp_path / "a", scheduler=cluster.scheduler_address, progress=kill)
    assert not victims
    assert spread == written(tflite, folder, tmp_path / "b", workers=1)


def test_a_scheduler_that_does_not_answer(tflite, folder, monkeypatch):
    monkeypatch.setattr(batch, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(InputError, match="cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        sedadapt.detect(tflite, folder, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
