import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).with_name("scenarios.py")


@pytest.fixture(scope="session")
def job():
    return SimpleNamespace(**runpy.run_path(str(SCRIPT)))


@pytest.fixture(scope="session")
def trained(job, tmp_path_factory):
    """The tiny job's model folder, from one device with no interruption."""
    job.train(folder := tmp_path_factory.mktemp("scale") / "trained")
    return folder


@pytest.fixture(scope="session")
def scenario(tmp_path_factory):
    """Runs a scenario, and gives its folder and its answer."""

    def play(name):
        folder = tmp_path_factory.mktemp(name)
        env = os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("litter"))}  # Killed processes do not tidy up.
        command = [sys.executable, SCRIPT, name, folder]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=400)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        return folder, json.loads(done.stdout)

    return play
