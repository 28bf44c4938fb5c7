"""``diagnose``: what differs between two domains."""

from sedadapt.diagnosis.findings import Diagnosis
from sedadapt.diagnosis.profile import EDGES_HZ, Profile
from sedadapt.errors import InputError
from sedadapt.progress import Progress, no_progress
from sedadapt.workflows.inputs import Data, unlabelled


def diagnose(source: Data, target: Data, *, max_hz: float | None = None, progress: Progress = no_progress) -> Diagnosis:
    """Compare two domains' level, bandwidth, colour, noise floor and clipping, on a sample of each.

    Args:
        source, target: Files, folders, ``tfds:NAME/CONFIG:SPLIT`` or domains. No labels are read.
        max_hz: Ignore what lies above this, such as what a detector does not hear.
        progress: Told of each excerpt.
    """
    if max_hz is not None and not max_hz >= 2 * EDGES_HZ[0]:
        raise InputError(f"expected a top frequency of at least {2 * EDGES_HZ[0]:g} Hz, got {max_hz:g}")
    domains = unlabelled(source), unlabelled(target)
    return Diagnosis.of(*(Profile.of(domain, max_hz=max_hz, progress=progress) for domain in domains))
