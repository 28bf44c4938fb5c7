"""AudioMoth's triggered recordings, which store only the stretches that set off the trigger.

Each stretch between them is one sector of 256 samples: 32 that are 1 or -1, the bits of the number of sectors that it
stands for, lowest first; and then zeros.
"""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np

SECTOR_BYTES = 512
_BITS = 32
_READ_BYTES = 8 << 20


def may_be_triggered(path: Path, metadata: dict[str, str]) -> bool:
    """Finding out takes a read of the whole file, so its name or its comment has to suggest it."""
    return bool(re.search(r"\d{6}T(?!\d)|T$", path.stem) or re.search("threshold|trigger", metadata.get("comment", "")))


@lru_cache(maxsize=8)
def skipped_sectors(path: Path, start: int, end: int, modified_ns: int) -> list[tuple[int, int]]:
    """The place in bytes of each such sector from ``start`` to ``end``, and how many sectors it stands for."""
    found: list[tuple[int, int]] = []
    with path.open("rb") as file:
        for offset in range(file.seek(start + -start % SECTOR_BYTES), end, _READ_BYTES):
            data = file.read(min(_READ_BYTES, end - offset))
            whole = len(data) - len(data) % SECTOR_BYTES
            sectors = np.frombuffer(data, "<i2", whole // 2).reshape(-1, SECTOR_BYTES // 2)
            rows = np.flatnonzero((np.abs(sectors[:, 0]) == 1) & (sectors[:, -1] == 0))
            bits, rest = sectors[rows, :_BITS], sectors[rows, _BITS:]
            counts = (bits == 1) @ (1 << np.arange(_BITS, dtype=np.int64))
            marks = (np.abs(bits) == 1).all(1) & ~rest.any(1) & (counts > 0)
            found += zip((offset + rows[marks] * SECTOR_BYTES).tolist(), counts[marks].tolist(), strict=True)
    return found
