"""A work folder that the same call resumes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import keras

from sedadapt.models.detector import Detector
from sedadapt.models.store import require_loadable
from sedadapt.outputs import new_folder
from sedadapt.training.distribution import from_chief, is_chief
from sedadapt.training.fingerprint import key_of
from sedadapt.training.loop import Job


@contextmanager
def resumable(
    out: str | Path | None, job: Job, detector: Detector, *inputs: object
) -> Iterator[tuple[Path | None, Job]]:
    """Yield an empty folder that becomes ``out``, and the job with its checkpoints.

    Without ``out``, and on every worker but the chief, there is no folder and nothing is written. Checkpoints are used
    again only if the seed, sedadapt's code, the ``detector`` to start from and all ``inputs`` are the same.
    """
    if out is not None:
        require_loadable(detector)
    keras.utils.set_random_seed(job.seed)
    if out is None or not is_chief(job.strategy):
        yield None, job
    else:
        with new_folder(Path(out), job=key_of([job.seed, detector, *inputs])) as folder:
            shutil.rmtree(folder)
            folder.mkdir()
            yield folder, replace(job, checkpoints=folder.parent / "checkpoints")
    from_chief(b"", job.strategy)  # No worker reports success before the result is in place.
