"""The folder of clips that ``detect`` and ``listen`` save: ``CLASS/NAME.wav`` for each event."""

import itertools
import os
import re
from pathlib import Path

import numpy as np

from sedadapt.audio import write_wav
from sedadapt.outputs import new_file

BEFORE_SECONDS = 1
"""A clip starts so long before its event, if the audio goes back that far."""

LONGEST_SECONDS = 60

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*%]|^[. -]|[. ]$')
_NAME_BYTES = 200


def file_name(text: str) -> str:
    """Text as one visible name that every file system takes: ``a/b`` is ``a%2Fb``. A long one keeps its end."""
    ending = os.fsencode(text)[-_NAME_BYTES:].decode(errors="ignore")
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", ending)
    return name if len(name.encode()) <= _NAME_BYTES + 2 else file_name(ending[1:])


def save_clip(folder: Path, label: str, name: str, samples: np.ndarray, sample_rate: int) -> Path:
    """Write an event's audio in its class's folder, as ``NAME.wav``, or ``NAME_2.wav`` if that is taken."""
    stem = folder / file_name(label) / file_name(name)
    paths = (Path(f"{stem}{f'_{copy}' if copy > 1 else ''}.wav") for copy in itertools.count(1))
    with new_file(path := next(itertools.filterfalse(os.path.lexists, paths))) as file:
        write_wav(file, samples, sample_rate)
    return path
