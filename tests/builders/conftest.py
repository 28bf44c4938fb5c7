import pytest

from sedadapt.errors import InputError
from tests.builders import miniatures


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(url, file):
        raise InputError(f"{url}: could not be downloaded (tests are offline)")

    monkeypatch.setattr("tfds_builders.sources.download", refuse)


@pytest.fixture
def manual_dir(tmp_path, monkeypatch):
    """Empty, with an empty data directory."""
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("TFDS_MANUAL_DIR", str(tmp_path / "manual"))
    return tmp_path / "manual"


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("tfds")
    miniatures.install(data_dir / "downloads/manual")
    return data_dir


@pytest.fixture
def data_dir(_shared, monkeypatch):
    """Holds every miniature in the default ``manual_dir``. Tests share what is prepared in it."""
    monkeypatch.setenv("TFDS_DATA_DIR", str(_shared))
    monkeypatch.delenv("TFDS_MANUAL_DIR", raising=False)
    return _shared
