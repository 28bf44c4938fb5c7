"""A benchmark's results, and their tables in Markdown and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev

from sedadapt.benchmarking.cache import OVERALL, Cell, Figures
from sedadapt.formats.text import as_cell
from sedadapt.outputs import new_file

METRICS = {
    "f1_100ms": "F1 on 100 ms segments",
    "f1_1s": "F-score on 1 s segments",
    "error_rate_1s": "error rate on 1 s segments",
}
SIDES = ("target", "source")


@dataclass(frozen=True)
class Trial:
    """One model on one pair with one seed.

    Attributes:
        source, target: The domains' names.
        model: ``always-on``, ``unadapted``, a method, or ``target-trained``.
        seed: Of its training and its adaptation.
        figures: On the test audio of the ``source`` and of the ``target``.
        steps: Its updates in all, source training included.
        cell: Its model folder and cost; None for ``always-on``.
    """

    source: str
    target: str
    model: str
    seed: int
    figures: dict[str, Figures]
    steps: int = 0
    cell: Cell | None = None


@dataclass(frozen=True)
class Benchmark:
    """Every trial, the settings and versions, and the folder with the tables."""

    trials: tuple[Trial, ...]
    settings: dict[str, str]
    folder: Path

    def values(
        self,
        source: str,
        target: str,
        model: str,
        *,
        on: str = "target",
        metric: str = "f1_100ms",
        label: str = OVERALL,
    ) -> list[float]:
        """A figure for each seed: overall, or for the class ``label``."""
        return [trial.figures[on][label][metric] for trial in self._groups[source, target, model]]

    def table(self, *, on: str = "target", metric: str = "f1_100ms", by_class: bool = False) -> str:
        """Markdown, with a row for each pair, or each pair and class, and a column for each model."""
        rows, overall = [], []
        for pair in self._pairs:
            for label in self._labels(pair, on)[1:] if by_class else [OVERALL]:
                overall.append([self.values(*pair, model, on=on, metric=metric, label=label) for model in self._models])
                rows.append([" → ".join(pair), *[label] * by_class, *map(_spread, overall[-1])])
        if len(rows) > 1 and not by_class:
            by_seed = (map(fmean, zip(*column, strict=True)) for column in zip(*overall, strict=True))
            rows.append(["mean", *(_spread(list(values)) for values in by_seed)])
        return _markdown(["pair", *["class"] * by_class, *self._models], rows)

    def write(self) -> None:
        """Write ``results.md``, ``results.csv``, ``trials.csv`` and ``settings.csv``, in place of earlier ones."""
        with new_file(self.folder / "results.md", replace=True) as path:
            path.write_text("\n\n".join(self._sections()) + "\n", encoding="utf-8")
        names = ["source", "target", "model", "scored_on", "class"]
        spreads = [f"{metric}_{what}" for metric in METRICS for what in ("mean", "deviation")]
        _csv(self.folder / "results.csv", [*names, "seeds", *spreads], self._summaries())
        costs = ["steps", "kept", "cpu_seconds", "wall_seconds", "folder", "versions"]
        _csv(self.folder / "trials.csv", [*names, "seed", *METRICS, *costs], self._details(costs[1:]))
        _csv(self.folder / "settings.csv", ["setting", "value"], self.settings.items())

    @cached_property
    def _groups(self) -> dict[tuple[str, str, str], list[Trial]]:
        groups: dict[tuple[str, str, str], list[Trial]] = {}
        for trial in self.trials:
            groups.setdefault((trial.source, trial.target, trial.model), []).append(trial)
        return groups

    @cached_property
    def _pairs(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(key[:2] for key in self._groups))

    @cached_property
    def _models(self) -> list[str]:
        return list(dict.fromkeys(key[2] for key in self._groups))

    def _labels(self, pair: tuple[str, str], on: str) -> list[str]:
        return list(self._groups[*pair, self._models[0]][0].figures[on])

    def _sections(self) -> Iterable[str]:
        yield "# Benchmark"
        yield (
            "Figures are the mean ± the sample deviation over seeds. Overall, the 100 ms F1 is the mean over classes, "
            "and the 1 s figures count all classes together. Only target-trained has seen the target's labels."
        )
        for by_class in (False, True):
            for on in SIDES:
                for metric, title in METRICS.items():
                    yield f"## {on.capitalize()}{', by class' * by_class}: {title}"
                    yield self.table(on=on, metric=metric, by_class=by_class)
        yield "## Steps, stages kept and seconds"
        yield "Steps include training. Seconds are means, and a method's leave out the training that it starts from."
        yield _markdown(["pair", "model", "steps", "kept", "CPU", "wall"], self._costs())
        yield "## Settings"
        yield _markdown(["setting", "value"], self.settings.items())

    def _costs(self) -> Iterable[list[str]]:
        for (source, target, model), trials in self._groups.items():
            if cells := [trial.cell for trial in trials if trial.cell]:
                kept = ", ".join(f"{name} ({n})" for name, n in Counter(cell.kept for cell in cells).items() if name)
                seconds = fmean(cell.cpu_seconds for cell in cells), fmean(cell.wall_seconds for cell in cells)
                yield [f"{source} → {target}", model, str(trials[0].steps), kept, *(f"{s:.0f}" for s in seconds)]

    def _summaries(self) -> Iterable[list[object]]:
        for key, trials in self._groups.items():
            for on in SIDES:
                for label in self._labels(key[:2], on):
                    columns = (self.values(*key, on=on, metric=metric, label=label) for metric in METRICS)
                    spreads = (each for v in columns for each in (fmean(v), stdev(v) if v[1:] else ""))
                    yield [*key, on, label, len(trials), *spreads]

    def _details(self, costs: Sequence[str]) -> Iterable[list[object]]:
        for trial in self.trials:
            cost = [trial.steps, *(getattr(trial.cell, name, "") for name in costs)]
            for on in SIDES:
                for label, figures in trial.figures[on].items():
                    names = trial.source, trial.target, trial.model, on, label, trial.seed
                    yield [*names, *(figures[metric] for metric in METRICS), *cost]


def _spread(values: Sequence[float]) -> str:
    return f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if values[1:] else "")


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[_escaped(cell) for cell in row] for row in (header, *rows)]
    widths = [max(len(cell) for cell in (*column, "---") if len(cell) < 100) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _escaped(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word has no meaning there."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _csv(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def shown(value: object) -> object:
        return round(value, 5) if isinstance(value, float) else value if isinstance(value, int) else as_cell(str(value))

    with new_file(file, replace=True) as path, path.open("w", encoding="utf-8", newline="") as opened:
        csv.writer(opened).writerows([header, *(map(shown, row) for row in rows)])
