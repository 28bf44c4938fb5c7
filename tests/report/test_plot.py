import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import sedadapt
from sedadapt.audio import write_wav
from sedadapt.errors import InputError, OutputError
from sedadapt.events import Event
from sedadapt.report.plots import COLOURS, plot_events
from sedadapt.report.spectrogram import Spectrogram
from sedadapt.workflows.detect import UnreadableAudioError


def texts(svg):
    return [element.text for element in ElementTree.parse(svg).iterfind(".//{*}text")]


def test_the_event_is_drawn_under_its_sound(stored, tone, tmp_path):
    write_wav(tmp_path / "a.wav", tone(10, 6, 8), 16000)
    sedadapt.detect(stored / "detector.tflite", tmp_path / "a.wav", plot=tmp_path / "a.png")
    pixels = imread(tmp_path / "a.png")[..., :3]
    picture = np.flatnonzero((pixels.sum(2) < 1).mean(0) > 0.3)
    bar = np.flatnonzero((np.abs(pixels - to_rgb(COLOURS[0])).max(2) < 0.02).any(0))
    assert (bar[[0, -1]] - picture[0]) / np.ptp(picture) == pytest.approx([0.6, 0.8], abs=0.01)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "a.wav"]


def test_a_folder_gets_a_picture_of_each_readable_recording(stored, tone, tmp_path):
    (tmp_path / "audio/north").mkdir(parents=True)
    write_wav(tmp_path / "audio/north/a.wav", tone(0.01, 0, 0), 16000)
    write_wav(tmp_path / "audio/a.wav", np.zeros(16000), 16000)
    (tmp_path / "audio/bad.wav").write_text("no audio")
    model, audio, out = stored / "detector.tflite", tmp_path / "audio", tmp_path / "plots"
    with pytest.raises(InputError, match="one picture, but there are 3 recordings"):
        sedadapt.detect(model, audio, plot=tmp_path / "all.png")
    with pytest.raises(InputError, match="one lies in the other"):
        sedadapt.detect(model, audio, out=out / "events.tsv", plot=out)
    assert list(tmp_path.iterdir()) == [audio]
    with pytest.raises(UnreadableAudioError):
        sedadapt.detect(model, audio, plot=out)
    assert sorted(out.rglob("*.*")) == [out / "a.png", out / "north/a.png"]
    with pytest.raises(OutputError, match="already exists"):
        sedadapt.detect(model, audio, plot=out)


@pytest.mark.filterwarnings("error")
def test_names_stay_text(tone, tmp_path):
    picture = Spectrogram.of([tone(1, 0, 1)], 16000, 1, most_columns=50)
    events = [Event(0, 1, label) for label in (r"$\nosuch{$", "<b>鳥</b>", "_a\0\udcff")]
    plot_events(tmp_path / "a.svg", "$5 or $6.wav", picture, 1, events)
    assert {"$5 or $6.wav", r"$\nosuch{$ (1)", "<b>鳥</b> (1)", "_a?? (1)"} <= set(texts(tmp_path / "a.svg"))


def test_many_events_and_classes_make_a_small_file(tone, tmp_path):
    picture = Spectrogram.of([tone(1, 0, 1)], 16000, 1, most_columns=50)
    events = [Event(second, second + 0.1, f"class {second % 40}") for second in range(86400)]
    plot_events(tmp_path / "a.svg", "day.wav", picture, 86400, events)
    assert {"events: 86,400, 10 rarer classes not drawn", "Hours"} <= set(texts(tmp_path / "a.svg"))
    assert (tmp_path / "a.svg").stat().st_size < 500_000


def test_a_brief_sound_in_an_hour_is_seen_in_little_memory(tone):
    quiet, beep = tone(10, 0, 0), tone(10, 5, 5.1, hz=2000)
    tracemalloc.start()
    picture = Spectrogram.of((beep if block == 270 else quiet for block in range(360)), 16000, 3600, most_columns=1000)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20e6
    row, column = np.unravel_index(picture.shades.argmax(), picture.shades.shape)
    assert column == 2705 * 1000 // 3600
    assert picture.edges_hz[::-1][row] == pytest.approx(2000, rel=0.03)
