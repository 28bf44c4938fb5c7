import io
import tarfile
import zipfile

import py7zr
import pytest

from sedadapt.errors import InputError
from tfds_builders import archives

KINDS = ["zip", "tar", "7z"]


def write(path, kind, members):
    if kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as opened:
            for name, data in members.items():
                opened.writestr(name, data)
    elif kind == "tar":
        with tarfile.open(path, "w:gz") as opened:
            for name, data in members.items():
                (info := tarfile.TarInfo(name)).size = len(data)
                opened.addfile(info, io.BytesIO(data))
    else:
        with py7zr.SevenZipFile(path, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 0}]) as opened:
            for index, (name, data) in enumerate(members.items()):
                opened.writestr(data, str(index))
                opened.header.files_info.files[-1]["filename"] = name  # py7zr will not write a bad name itself.


def assert_refused(tmp_path, message):
    before = set(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=message):
        archives.unpack(tmp_path / "archive", tmp_path / "out")
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("kind", KINDS)
def test_unpacks_by_content(tmp_path, kind):
    write(tmp_path / "archive", kind, {"top/a.txt": b"one", "./top/b/c.txt": b"two"})
    archives.unpack(tmp_path / "archive", tmp_path / "out")
    assert [(tmp_path / "out/top" / name).read_text() for name in ("a.txt", "b/c.txt")] == ["one", "two"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["../../../x", "a/../../../../x", "..\\x", "C:x", "{}/x"])
def test_a_path_cannot_leave_the_folder(tmp_path, kind, name):
    write(tmp_path / "archive", kind, {"fine": b"1", name.format(tmp_path): b"2"})
    assert_refused(tmp_path, "paths inside")


@pytest.mark.parametrize("kind", ["tar", "7z"])
def test_links_are_refused(tmp_path, kind):
    (tmp_path / "mine").touch()
    (tmp_path / "link").symlink_to(tmp_path / "mine")
    with (tarfile.open if kind == "tar" else py7zr.SevenZipFile)(tmp_path / "archive", "w") as opened:
        (opened.add if kind == "tar" else opened.write)(tmp_path / "link", "link")
    assert_refused(tmp_path, "link or device")


@pytest.mark.parametrize("kind", KINDS)
def test_expansion_and_members_are_limited(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 1000)
    write(tmp_path / "archive", kind, {"zeros": bytes(1 << 20)})
    assert_refused(tmp_path, "expand past")
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    write(tmp_path / "archive", kind, dict.fromkeys("abc", b"1"))
    assert_refused(tmp_path, "at most 2 files")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kept", [0, 0.1, 0.6])
def test_a_broken_download_is_named(tmp_path, kind, kept):
    write(path := tmp_path / "archive", kind, {"a": str(list(range(9999))).encode()})
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert_refused(tmp_path, "expected a whole zip, tar or 7z")
