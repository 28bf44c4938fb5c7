"""Where a data set's files come from: ``manual_dir``, or a download whose hash is checked."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import tensorflow_datasets as tfds

from sedadapt.audio import walk
from sedadapt.downloads import download
from sedadapt.errors import InputError
from sedadapt.formats.text import read_text
from tfds_builders.archives import unpack

logger = logging.getLogger("sedadapt.tfds")

_FINGERPRINT_LENGTH = 16


@dataclass(frozen=True)
class Archive:
    """A published archive.

    Attributes:
        url: Where it is.
        folder: What it is called in ``manual_dir`` when it is already unpacked.
        md5: Its hash, if that is known.
        md5_is_sure: If not, another hash gives only a warning.
    """

    url: str
    folder: str
    md5: str | None = None
    md5_is_sure: bool = True

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


class Files:
    """The files below some folders, found by how their paths end, as archives differ in their top folders."""

    def __init__(self, roots: Iterable[Path]) -> None:
        self.roots = list(dict.fromkeys(roots))
        self._by_name = defaultdict(list)
        for path in (path for root in self.roots for path in walk(root)):
            self._by_name[path.name].append(path)

    def matching(self, ending: str) -> list[Path]:
        parts = tuple(ending.split("/"))
        return [path for path in self._by_name.get(parts[-1], ()) if path.parts[-len(parts) :] == parts]

    def one(self, *endings: str) -> Path:
        """The only file whose path ends in the first of these that there is."""
        found = next(filter(None, map(self.matching, endings)), [])
        if len(found) != 1:
            got = " and ".join(map(str, found)) or "none"
            raise InputError(f"{self}: expected one file at {' or '.join(endings)}, found {got}")
        return found[0]

    def inside(self, folder: str, suffix: str) -> list[Path]:
        """The files with a suffix, directly in a folder whose path ends in ``folder``. There is at least one."""
        names = sorted(name for name in self._by_name if name.endswith(suffix))
        if not (found := [path for name in names for path in self.matching(f"{folder}/{name}")]):
            raise InputError(f"{self}: expected files at {folder}/*{suffix}, found none")
        return found

    def __str__(self) -> str:
        return ", ".join(map(str, self.roots))


class Sources:
    """What a builder can draw on while it prepares a data set."""

    def __init__(self, manager: tfds.download.DownloadManager) -> None:
        self._manager = manager

    @property
    def manual_dir(self) -> Path | None:
        """None if it is absent or empty."""
        try:
            return Path(self._manager.manual_dir)
        except AssertionError:
            return None

    def manual(self, name: str, expected: str) -> Path:
        """A folder that the user must have put in ``manual_dir``."""
        if self.manual_dir is None or not (self.manual_dir / name).is_dir():
            where = self.manual_dir or "manual_dir (TFDS_MANUAL_DIR, or downloads/manual in TFDS_DATA_DIR)"
            raise InputError(f"{where}: expected the folder {name}/ in it, with {expected}")
        return self.manual_dir / name

    def fetch(self, archives: Sequence[Archive]) -> Files:
        """The archives' content. Each is taken from ``manual_dir``, unpacked or packed, or else downloaded."""
        roots = []
        for archive in archives:
            manual = self.manual_dir
            if manual and (manual / archive.folder).is_dir():
                roots.append(manual / archive.folder)
            elif manual and (manual / archive.name).is_file():
                roots.append(self.unpacked(manual / archive.name, archive))
            else:
                roots.append(self._downloaded(archive))
        return Files(roots)

    def unpacked(self, file: Path, archive: Archive | None = None) -> Path:
        """The folder with an archive's content, which is checked and unpacked once."""
        name = f"{archive.name if archive else file.name}-{fingerprint([file])}"
        folder = Path(self._manager.download_dir, "extracted", name)
        if not folder.exists():
            if archive and archive.md5:
                _check_md5(file, archive)
            unpack(file, folder)
        return folder

    def _downloaded(self, archive: Archive) -> Path:
        """The folder with an archive's content, which is not fetched again while that folder is there."""
        downloads = Path(self._manager.download_dir)
        if unpacked := sorted(downloads.glob(f"extracted/{archive.name}-{'?' * _FINGERPRINT_LENGTH}")):
            return unpacked[0]
        if not (file := downloads / archive.name).exists():
            logger.info("downloading %s", archive.url)
            try:
                download(archive.url, file)
            except InputError as error:
                raise InputError(f"{error}; a copy in manual_dir will do") from error
        return self.unpacked(file, archive)


def fingerprint(files: Iterable[Path]) -> str:
    """Changes when any of the files does."""
    facts = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:_FINGERPRINT_LENGTH]


def read_names(path: Path) -> list[str]:
    """The distinct names in a list of recordings: the first tab-separated field of each line."""
    names = (line.split("\t")[0].strip() for line in read_text(path).splitlines())
    return list(dict.fromkeys(filter(None, names)))


def _check_md5(file: Path, archive: Archive) -> None:
    with file.open("rb") as content:
        md5 = hashlib.file_digest(content, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if md5 != archive.md5:
        message = f"{file}: expected {archive.name} with MD5 {archive.md5}, got {md5}"
        if archive.md5_is_sure:
            raise InputError(f"{message}; delete it and try again")
        logger.warning("%s; using it, as the expected hash is unconfirmed", message)
