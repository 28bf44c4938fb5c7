"""Fetching a file from the web."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pooch
import requests

from sedadapt.errors import InputError
from sedadapt.outputs import new_file


@dataclass
class _Counter:
    """A progress bar, as pooch expects one."""

    report: Callable[[int, int], None]
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        if self.total:
            self.report(min(self.done, self.total), self.total)

    def reset(self) -> None:
        pass

    close = reset


def download(
    url: str, file: Path, *, sha256: str | None = None, progress: Callable[[int, int], None] = lambda *_: None
) -> None:
    """Write a new file, whole or not at all. It asks in sedadapt's name, as Zenodo refuses some libraries' own.

    Args:
        url, file: From where, and to where.
        sha256: What its hash must be.
        progress: Told of the bytes so far and in all.
    """
    headers = {"User-Agent": f"sedadapt/{version('sedadapt')}"}
    fetch = pooch.HTTPDownloader(_Counter(progress), chunk_size=1 << 18, headers=headers)
    with new_file(file) as path:
        try:
            fetch(url, str(path), None)
        except requests.RequestException as error:
            answer = error.response
            cause = type(error).__name__ if answer is None else f"HTTP {answer.status_code} {answer.reason}"
            raise InputError(f"{url}: could not be downloaded ({cause})") from error
        if sha256 and pooch.file_hash(str(path)) != sha256:
            raise InputError(f"{url}: is not the file that was expected, as its SHA-256 differs")
