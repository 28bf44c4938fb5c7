"""Unpacking zip, tar and 7z archives that may come from a stranger."""

import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

import py7zr

from sedadapt.errors import InputError, OutputError
from sedadapt.outputs import new_folder

ARCHIVE_SUFFIXES = (".zip", ".7z", ".tar", ".tar.gz", ".tgz")
MAX_MEMBERS = 1_000_000
MAX_EXPANSION = 50
ALWAYS_ALLOWED_BYTES = 100 << 20
"""An archive may unpack to this plus ``MAX_EXPANSION`` times its own size."""

_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, py7zr.exceptions.ArchiveError, py7zr.PasswordRequired),
    *(zlib.error, lzma.LZMAError, EOFError, RuntimeError),
)


def unpack(archive: Path, out: Path) -> None:
    """Unpack into a new folder, whole or not at all. The kind of archive is told from its content."""
    with new_folder(out) as folder:
        guard = _Guard(archive, folder)
        try:
            if py7zr.is_7zfile(archive):
                _unpack_7z(archive, guard)
            elif tarfile.is_tarfile(archive):
                _unpack_tar(archive, guard)
            else:
                _unpack_zip(archive, guard)
        except _DAMAGE as error:
            raise InputError(
                f"{archive}: expected a whole zip, tar or 7z archive with no password ({error})"
            ) from error


class _Guard:
    """Admits an archive's members one by one, before any of their content is written."""

    def __init__(self, archive: Path, folder: Path) -> None:
        self.archive, self.folder = archive, folder
        self.members = self.bytes = 0
        self.limit = ALWAYS_ALLOWED_BYTES + MAX_EXPANSION * archive.stat().st_size
        self.free = shutil.disk_usage(folder).free

    def admit(self, name: str, size: int, *, is_plain: bool) -> Path:
        parts = re.split(r"[/\\]", name)
        if not parts[0] or ".." in parts or ":" in name:
            raise InputError(f"{self.archive}: expected paths inside the archive's folder, found {name!r}")
        if not is_plain:
            raise InputError(f"{self.archive}: expected only files and folders, found the link or device {name!r}")
        self.members, self.bytes = self.members + 1, self.bytes + size
        if self.members > MAX_MEMBERS:
            raise InputError(f"{self.archive}: expected at most {MAX_MEMBERS} files")
        if self.bytes > self.limit:
            raise InputError(f"{self.archive}: would expand past the limit of {self.limit >> 20} MB for its size")
        if self.bytes > self.free:
            raise OutputError(f"{self.archive}: needs more than the {self.free >> 20} MB free in {self.folder}")
        return self.folder.joinpath(*parts)


def _unpack_zip(archive: Path, guard: _Guard) -> None:
    with zipfile.ZipFile(archive) as opened:
        # A link in a zip file is written as a plain file.
        paths = [(info, guard.admit(info.filename, info.file_size, is_plain=True)) for info in opened.infolist()]
        for info, path in paths:
            if not info.is_dir():
                _copy(opened.open(info), path)


def _unpack_tar(archive: Path, guard: _Guard) -> None:
    with tarfile.open(archive) as opened:
        for info in opened:
            path = guard.admit(info.name, info.size, is_plain=info.isfile() or info.isdir())
            if content := opened.extractfile(info):
                _copy(content, path)


def _unpack_7z(archive: Path, guard: _Guard) -> None:
    with py7zr.SevenZipFile(archive) as opened:
        for info in opened.files:
            guard.admit(info.filename, info.uncompressed, is_plain=not (info.is_symlink or info.is_junction))
        opened.extractall(guard.folder)


def _copy(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with content, path.open("wb") as file:
        shutil.copyfileobj(content, file)
