import resource
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

import sedadapt
from sedadapt.errors import InputError, OutputError
from sedadapt.models.store import save_detector
from sedadapt.outputs import new_folder


def assert_same(first, second):
    for got, expected in zip(first.model.get_weights(), second.model.get_weights(), strict=True):
        np.testing.assert_array_equal(got, expected)
    assert first.history["curves"] == second.history["curves"]


def steps_of(work):
    steps = []
    return work(lambda task, done, _: task.startswith(("Training", "Adapting")) and steps.append(done)), steps


@contextmanager
def full_disk(room_bytes):
    """The system itself refuses to write past so many bytes of any file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_run_that_is_killed_again_and_again_gives_the_same_model(scenario, job):
    folder, attempts = scenario("kills")
    assert attempts == [
        [-9, False, [1, 2, 3, 4, 5]],
        [-9, False, [5, 6]],
        [-9, False, [5, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 6, 7]],
        [-9, False, [7, 8, 9, 10]],
        [0, True, []],
    ]
    assert sorted(path.name for path in folder.iterdir()) == ["log", "out"]
    files = sorted(path.name for path in (folder / "out").iterdir())
    assert files == ["detector.tflite", "model", "report.html", "run.json", "saved_model"]
    assert_same(sedadapt.load_detector(folder / "out/model"), job.adapt(job.train(None, dropout=0.3), None))


def test_self_training_resumes_with_the_same_labels(job, trained, tmp_path):
    def adapt(out, progress):
        method = sedadapt.SelfTraining(steps=4, rounds=2)
        return sedadapt.adapt(trained, **job.data(), out=out, method=method, progress=progress)

    with pytest.raises(KeyboardInterrupt):
        adapt(tmp_path / "out", job.at("self-training", 3, job.interrupt))
    resumed, steps = steps_of(lambda progress: adapt(tmp_path / "out", progress))
    assert steps == [3, 4]
    assert_same(resumed, adapt(None, lambda *_: None))


def test_other_settings_start_afresh(job, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        job.train(tmp_path / "out", progress=job.at("Training", 5, job.interrupt))
    for number, changed in enumerate([{"seed": 1}, {"dropout": 0.1}, {"arch": replace(job.tiny(), learning_rate=1)}]):
        shutil.copytree(tmp_path / "out.partial", tmp_path / f"{number}.partial")
        with pytest.raises(KeyboardInterrupt):
            job.train(tmp_path / str(number), progress=job.at("Training", 1, job.interrupt), **changed)


def test_a_full_disk_stops_training_which_then_resumes(job, trained, tmp_path):
    disk = full_disk(1000)
    try:
        with pytest.raises(OutputError, match=r"^\S*out\.partial\S*: File too large$"):
            job.train(tmp_path / "out", progress=job.at("Training", 5, disk.__enter__))
    finally:
        disk.__exit__(None, None, None)
    assert not (tmp_path / "out").exists()
    resumed, steps = steps_of(lambda progress: job.train(tmp_path / "out", progress=progress))
    assert steps == [5, 6, 7, 8, 9, 10]
    assert_same(resumed, sedadapt.load_detector(trained))


@pytest.mark.parametrize("share", [0, 0.002, 0.1, 0.6, 0.999])
def test_a_full_disk_leaves_no_half_written_model(trained, tmp_path, share):
    save_detector(detector := sedadapt.load_detector(trained), tmp_path / "whole")
    disk = full_disk(int(share * (tmp_path / "whole/detector.keras").stat().st_size))
    with pytest.raises(OutputError, match=r"^\S*out\S*: File too large$"), disk, new_folder(tmp_path / "out") as folder:
        save_detector(detector, folder)
    assert [path.name for path in tmp_path.iterdir()] == ["whole"]


@pytest.mark.parametrize("fault", [InputError, OSError])
def test_a_fault_on_resuming_loses_no_earlier_work(tmp_path, fault):
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "out", job=1) as folder:
        (folder / "done").touch()
        raise KeyboardInterrupt
    with pytest.raises(sedadapt.SedadaptError), full_disk(0), new_folder(tmp_path / "out", job=1):
        raise fault
    with new_folder(tmp_path / "out", job=1):
        pass
    assert (tmp_path / "out/done").exists()


def test_a_second_writer_is_refused_and_removes_nothing(tmp_path):
    with new_folder(tmp_path / "out") as folder:
        (folder / "first").touch()
        with pytest.raises(OutputError, match="another sedadapt process"), new_folder(tmp_path / "out"):
            pass
    assert (tmp_path / "out/first").exists()
