"""The commands in docs/reproduce.md, as printed. Options added at the end take the place of earlier ones."""

import csv
import re
import shlex
from itertools import islice
from pathlib import Path

from typer.testing import CliRunner

from sedadapt.benchmarking.protocol import Protocol
from sedadapt.cli import app
from tests.builders import miniatures

PAGE = (Path(__file__).parents[2] / "docs/reproduce.md").read_text(encoding="utf-8")
COMMANDS = [shlex.split(line) for line in re.findall(r"^    sedadapt (.*)", PAGE.replace("\\\n", ""), re.MULTILINE)]
NOISY = ("vehicle", "outdoor", "indoor")
PAIRS = {
    "acrnn-1": {("high_unpaired", "low_unpaired")},
    "acrnn-2": {("high", "dcase")},
    "acrnn-3": {("dcase", "high")},
    "acrnn-4": {("dcase", "low")},
    "acrnn-5": {("high_unpaired", "low_unpaired"), ("high", "dcase")},
    "acrnn-6": {("dcase", "high"), ("dcase", "low")},
    "voice-2": {(source, target) for source in ("clean", *NOISY) for target in NOISY if source != target},
}


def test_each_published_table_has_a_command_that_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setenv("TFDS_MANUAL_DIR", str(tmp_path / "manual"))
    monkeypatch.setattr("tfds_builders.sources.download", None)
    miniatures.install(
        tmp_path / "manual", miniatures.voice, miniatures.tut_sound_events_2017, miniatures.paired_devices
    )
    commands, trials = {command[command.index("--out") + 1]: command for command in COMMANDS}, Protocol.trials
    assert commands.keys() == PAIRS.keys()
    for out, command in commands.items():
        assert command[command.index("--arch") + 1] == out[:-2]
        # Every command opens its data and writes its tables. Training is the same in all, so one stands for them.
        models = ("always-on", "unadapted", "adversarial")[: 3 if out == "acrnn-3" else 1]
        monkeypatch.setattr(Protocol, "trials", lambda *given, names=models: islice(trials(*given), len(names)))
        small = ["--seed", "0", "--steps", "1", "--adapt-steps", "1", "--arch", "tiny"]
        assert CliRunner().invoke(app, [*command, *small], catch_exceptions=False).exit_code == 0
        rows = list(csv.DictReader(Path(out, "trials.csv").read_text().splitlines()))
        classes = miniatures.VOICE_CLASSES if out == "voice-2" else miniatures.TUT_CLASSES[1:]
        assert sorted((r["source"], r["target"], r["model"], r["scored_on"], r["class"]) for r in rows) == sorted(
            (*pair, model, side, label)
            for pair in PAIRS[out]
            for model in models
            for side in ("source", "target")
            for label in ("", *classes)
        )
        assert all(0 <= float(row["f1_1s"]) <= 1 and float(row["error_rate_1s"]) >= 0 for row in rows)
        assert "## Target, by class: F-score on 1 s segments" in Path(out, "results.md").read_text(encoding="utf-8")
