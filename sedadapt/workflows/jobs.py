"""What ``train``, ``adapt`` and ``run`` share: a work folder that the same call resumes, and models as arguments."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.models.detector import Detector
from sedadapt.models.store import load_detector
from sedadapt.outputs import new_folder
from sedadapt.training.loop import Job


def detector_of(model: str | Path | Detector) -> Detector:
    return model if isinstance(model, Detector) else load_detector(model)


@contextmanager
def resumable(out: str | Path | None, job: Job, *inputs: object) -> Iterator[tuple[Path | None, Job]]:
    """Yield the folder that becomes ``out``, and the job with its checkpoints. Without ``out``, nothing is written.

    Checkpoints are used again only if the seed, the version and all ``inputs`` are the same.
    """
    if out is None:
        yield None, job
        return
    digest = hashlib.sha256("\n".join(map(_described, (version("sedadapt"), job.seed, *inputs))).encode())
    with new_folder(Path(out), job=digest.hexdigest()) as folder:
        yield folder, replace(job, checkpoints=folder.parent / "checkpoints")


def _described(value: object) -> str:
    if isinstance(value, Detector):
        weights = hashlib.sha256(b"".join(array.tobytes() for array in value.model.get_weights()))
        return repr((value.front_end, value.classes, weights.hexdigest()))
    if isinstance(value, Domain | LabelledDomain):
        audio = [(recording.name, recording.duration_seconds, recording.fingerprint) for recording in value.recordings]
        return repr((audio, getattr(value, "labels", None)))
    return repr(value)
