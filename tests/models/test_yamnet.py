import hashlib
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from scipy.signal import chirp

import sedadapt
from sedadapt.data.domain import LabelledDomain
from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.models import yamnet
from sedadapt.models.frontend import MelPower
from sedadapt.runtime.lite import load_lite
from sedadapt.training.choosing import chosen_architecture
from sedadapt.training.tailoring import Choice

WEIGHTS = b"weights"


class Host(BaseHTTPRequestHandler):
    """``/short`` breaks off, and ``/other`` is another file."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/gone":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(WEIGHTS) + (self.path == "/short")))
        self.end_headers()
        self.wfile.write(WEIGHTS.upper() if self.path == "/other" else WEIGHTS)


@pytest.fixture
def served(monkeypatch, tmp_path):
    """Puts YAMNet at a path on a server of our own, and the cache in ``tmp_path``. Gives the paths asked for."""
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def serve(path):
            monkeypatch.setattr(yamnet, "URL", f"http://127.0.0.1:{server.server_port}/{path}")
            monkeypatch.delenv(yamnet.COPY_VARIABLE)
            return server.asked

        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(yamnet, "SHA256", hashlib.sha256(WEIGHTS).hexdigest())
        monkeypatch.setattr(yamnet.pooch, "os_cache", lambda _: tmp_path)
        yield serve
        server.shutdown()


@pytest.fixture
def real(yamnet_copy, monkeypatch):
    if not yamnet_copy:
        pytest.skip("SEDADAPT_YAMNET names no copy of YAMNet")
    monkeypatch.setenv(yamnet.COPY_VARIABLE, yamnet_copy)
    return yamnet_copy


def test_it_is_downloaded_once_with_progress_and_again_if_the_cache_is_damaged(served):
    asked, told = served("good"), []
    path = yamnet.yamnet_file(lambda *report: told.append(report))
    assert told[-1] == ("Downloading YAMNet", 7, 7)
    assert yamnet.yamnet_file() == path and len(asked) == 1
    path.write_bytes(b"wei")
    assert yamnet.yamnet_file().read_bytes() == WEIGHTS


@pytest.mark.parametrize(("path", "cause"), [("gone", "404"), ("short", "Error"), ("other", "SHA-256 differs")])
def test_a_broken_download_leaves_nothing(served, tmp_path, path, cause):
    served(path)
    with pytest.raises(InputError, match=f"{cause}.*SEDADAPT_YAMNET can name a copy"):
        yamnet.yamnet_file()
    assert not list(tmp_path.iterdir())


def test_a_named_copy_is_checked_and_never_replaced_by_a_download(served, monkeypatch, tmp_path):
    asked = served("good")
    monkeypatch.setenv(yamnet.COPY_VARIABLE, str(copy := tmp_path / "mine.tflite"))
    with pytest.raises(InputError, match="is not a file"):
        yamnet.yamnet_file()
    copy.write_bytes(b"else")
    with pytest.raises(InputError, match="SHA-256 differs"):
        yamnet.yamnet_file()
    copy.write_bytes(WEIGHTS)
    assert yamnet.yamnet_file() == copy and not asked


def calls(hz, seconds, rate=16000):
    times, events = np.arange(8 * rate) / rate, [Event(onset, onset + seconds, "call") for onset in (1, 3, 5)]
    on = np.any([(event.onset_seconds <= times) & (times < event.offset_seconds) for event in events], 0)
    return LabelledDomain(
        "calls", (memory_recording("a", 0.1 * np.sin(2 * np.pi * hz * times) * on, rate),), {"a": events}
    )


@pytest.mark.parametrize(
    ("source", "options", "why"),
    [
        (calls(60, 0.12, 2000), {"clips": True}, "only the lowest of YAMNet's bands"),
        (calls(40000, 0.2, 96000), {"clips": True}, "hears nothing above 7,500 Hz"),
        (calls(3000, 0.025), {"clips": True}, "about 25 ms"),
        (calls(3000, 1), {"clips": False}, "events are timed"),
        (calls(3000, 1), {"clips": True, "stepwise": "--method remix"}, "--method remix was asked for"),
        (calls(3000, 1), {"clips": True}, "as YAMNet cannot be had"),
    ],
)
def test_the_default_says_in_one_line_why_it_is_compact(source, options, why, caplog):
    caplog.set_level(logging.INFO, "sedadapt")
    assert chosen_architecture(Choice(), source, **options).name == "compact"
    assert len(caplog.messages) == 1 and why in caplog.text


def test_yamnet_by_name_is_never_swapped_for_compact():
    with pytest.raises(InputError, match="SEDADAPT_YAMNET"):
        sedadapt.train(audioset=["Dog"])
    with pytest.raises(InputError, match="are fixed"):
        chosen_architecture(Choice("yamnet", frame_rate=50), calls(3000, 1), clips=True)


def siren(seconds):
    times = np.arange(round(16000 * seconds)) / 16000
    phase = 2 * np.pi * np.cumsum(1000 + 350 * np.sin(2 * np.pi * 3 * times)) / 16000
    return (np.sin(phase) + 0.4 * np.sin(2 * phase) + 0.2 * np.sin(3 * phase)).astype(np.float32)


def test_clips_get_yamnet_which_scores_as_the_published_file_does(real):
    network = chosen_architecture(Choice(), calls(3000, 1), clips=True).mapping(64).layers[1].network
    published, rng = Interpreter(real), np.random.default_rng(0)
    published.allocate_tensors()
    times = np.arange(15600) / 16000
    for sound in (siren(0.975), chirp(times, 300, 1, 4000), rng.standard_normal(15600) * (times % 0.25 < 0.03)):
        audio = (0.1 * sound + rng.normal(0, 0.003, 15600)).astype(np.float32)
        published.set_tensor(published.get_input_details()[0]["index"], audio)
        published.invoke()
        theirs = published.get_tensor(published.get_output_details()[0]["index"])[0]
        logits = np.asarray(network(MelPower(yamnet.FRONT_END)(audio[None])))[0, -len(theirs) :]
        assert np.corrcoef(1 / (1 + np.exp(-logits)), theirs)[0, 1] > 0.85


def test_a_named_class_gives_a_small_whole_detector_with_no_clips(real, domain, tmp_path, monkeypatch):
    audio = np.random.default_rng(0).normal(0, 1e-3, 16000 * 12).astype(np.float32)
    audio[16000 * 5 : 16000 * 8] += 0.01 * siren(3)
    sedadapt.train(audioset=["Alarm", "dog"], out=tmp_path / "model")
    monkeypatch.setenv(yamnet.COPY_VARIABLE, str(tmp_path / "nowhere"))
    export = sedadapt.export(tmp_path / "model", out=tmp_path / "export")
    assert export.tflite_bytes < 5e6 and export.spec.delay_seconds < 1.5
    (event,) = sedadapt.detect(load_lite(export.tflite), domain(audio)).labels["audio0.wav"]
    assert event.label == "Alarm"
    assert (event.onset_seconds, event.offset_seconds) == pytest.approx((5, 8), abs=0.7)
