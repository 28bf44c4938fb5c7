"""Fetching a file from the web."""

from importlib.metadata import version
from pathlib import Path

import pooch
import requests

from sedadapt.errors import InputError
from sedadapt.outputs import new_file


def download(url: str, file: Path) -> None:
    """Write a new file, whole or not at all. It asks in sedadapt's name, as Zenodo refuses some libraries' own."""
    fetch = pooch.HTTPDownloader(headers={"User-Agent": f"sedadapt/{version('sedadapt')}"}, chunk_size=1 << 20)
    with new_file(file) as path:
        try:
            fetch(url, str(path), None)
        except requests.RequestException as error:
            answer = error.response
            cause = type(error).__name__ if answer is None else f"HTTP {answer.status_code} {answer.reason}"
            raise InputError(f"{url}: could not be downloaded ({cause})") from error
