import pytest

from sedadapt.audio import write_wav
from sedadapt.formats import write_labels


@pytest.fixture(scope="session")
def write_folder():
    def write(domain, folder):
        folder.mkdir()
        for recording in domain.recordings:
            write_wav(folder / recording.name, recording.read(8000), 8000)
        write_labels(folder / "labels.tsv", domain.labels)
        return folder

    return write
