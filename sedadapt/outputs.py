"""Results appear whole or not at all: work lives in ``OUT.partial`` and is renamed when it is complete."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sedadapt.errors import InputError, OutputError

STANDARD_OUTPUT = Path("-")

_JOB = ".job.json"
_LOCK = ".lock"


def require_name(out: Path) -> None:
    """Refuse ``-``, which no file should be called, and ``.`` or ``..``, which are no new name."""
    if out == STANDARD_OUTPUT:
        raise OutputError("-: this result cannot go to standard output; give it a name")
    if out.name in ("", ".."):
        raise _is_a_folder(out)


def require_new(out: Path, *, replace: bool = False) -> None:
    """Refuse a path that already holds something, or with ``replace``, one that holds a folder."""
    require_name(out)
    if replace and out.is_dir():
        raise _is_a_folder(out)
    if not replace and os.path.lexists(out):
        raise OutputError(f"{out}: already exists; choose another name or remove it")


@contextmanager
def new_file(out: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a path to write, which becomes ``out`` if the block succeeds and is removed if it does not."""
    require_new(out, replace=replace)
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.stem}.partial{out.suffix}")
    try:
        yield partial
        partial.replace(out)
    except OSError as error:
        raise _named(error, out) from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def work_folder(out: Path, *, job: object = None) -> Iterator[Path]:
    """Yield ``OUT.partial``, locked against other processes, and remove it if the block succeeds.

    Args:
        out: The result that the work is for. It must not exist.
        job: Everything that decides the result, as JSON values. What an interrupted block left is handed back to the
            same job, and cleared for any other. Without a job, nothing is kept.
    """
    require_new(out)
    work, stamp = out.with_name(f"{out.name}.partial"), json.dumps(job, default=str)
    ours = (work / _LOCK).exists() or (work / _JOB).exists()
    if work.exists() and not ours and (work.is_file() or any(work.iterdir())):
        raise OutputError(f"{work}: is in the way, and sedadapt did not make it; move it or choose another name")
    keep = job is not None
    try:
        work.mkdir(parents=True, exist_ok=True)
        with FileLock(work / _LOCK).acquire(blocking=False):
            resumed = keep and (work / _JOB).exists() and (work / _JOB).read_text() == stamp
            try:
                if not resumed:
                    (work / _JOB).write_text("")  # No job may resume from a folder that is half cleared.
                    shutil.rmtree(work / "work", ignore_errors=True)
                    (work / _JOB).write_text(stamp)
                (work / "work").mkdir(exist_ok=True)
                yield work / "work"
                keep = False
            except InputError:
                keep = resumed
                raise
            finally:
                if not keep:
                    shutil.rmtree(work / "work", ignore_errors=True)  # First, so that what remains is known as ours.
    except Timeout:
        keep = True
        raise OutputError(f"{work}: another sedadapt process is writing here") from None
    except OSError as error:
        raise _named(error, out) from error
    finally:
        if not keep:
            shutil.rmtree(work, ignore_errors=True)


@contextmanager
def new_folder(out: Path, *, job: object = None) -> Iterator[Path]:
    """Yield a folder to fill, which becomes ``out`` if the block succeeds. Its parent is free for scratch files.

    ``job`` is as in :func:`work_folder`.
    """
    with work_folder(out, job=job) as work:
        (result := work / "result").mkdir(exist_ok=True)
        yield result
        require_new(out)
        result.rename(out)


@contextmanager
def file_or_standard_output(out: Path) -> Iterator[Path]:
    """Yield ``out``, or for ``-`` a temporary path whose content is printed if the block succeeds."""
    if out != STANDARD_OUTPUT:
        yield out
        return
    with tempfile.TemporaryDirectory() as folder:
        yield (path := Path(folder, "standard output.tsv"))
        if path.is_dir():
            raise OutputError("-: this format needs a file for each recording; give --out a folder's name")
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()


def _is_a_folder(out: Path) -> OutputError:
    return OutputError(f"{out}: is a folder that already exists; give a new name, such as {out / 'result'}")


def _named(error: OSError, out: Path) -> OutputError:
    return OutputError(f"{error.filename or out}: {error.strerror or error}")
