"""Against a real mosquitto on loopback. The subscriber stands for Home Assistant."""

import getpass
import io
import json
import os
import queue
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from paho.mqtt import client as paho

import sedadapt
from sedadapt.audio import to_pcm16
from sedadapt.errors import InputError
from sedadapt.live import mqtt
from sedadapt.live.home_assistant import Sensors

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
pytestmark = pytest.mark.skipif(not MOSQUITTO and not os.environ.get("CI"), reason="needs mosquitto")

LOGIN = "hall", "pass word"
AVAILABILITY, LOW = "sedadapt/hall/availability", "sedadapt/hall/low/state"


@pytest.fixture
def port(monkeypatch):
    """Bound but not listening, so that it stays ours while the broker is away."""
    monkeypatch.setattr(mqtt, "RETRY_SECONDS", (0.05, 0.05))
    for name, value in zip((mqtt.USERNAME, mqtt.PASSWORD), LOGIN, strict=True):
        monkeypatch.setenv(name, value)
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


class Subscriber:
    def __init__(self, port):
        self.messages, self.seen = queue.Queue(), []
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.username_pw_set(*LOGIN)
        self.client.on_connect = lambda *_: self.client.subscribe("#")
        self.client.on_subscribe = lambda *_: self.messages.put(("subscribed", ""))
        self.client.on_message = lambda _, __, message: self.messages.put((message.topic, message.payload.decode()))
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        self.until("subscribed", "")

    def until(self, *message):
        while self.seen.append(got := self.messages.get(timeout=30)) or got != message:
            pass

    def of(self, topic):
        return [text for each, text in self.seen if each == topic]


@pytest.fixture
def broker(tmp_path, port):
    """Runs a broker that wants a login, and gives a subscriber to all of its topics."""
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "logins", *LOGIN], check=True)
    settings = f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\npassword_file {tmp_path / 'logins'}\n"
    (tmp_path / "mosquitto.conf").write_text(settings)

    @contextmanager
    def running():
        with subprocess.Popen([MOSQUITTO, "-c", tmp_path / "mosquitto.conf"], stderr=subprocess.PIPE) as process:
            try:
                assert any(b"running" in line for line in process.stderr)
                yield (subscriber := Subscriber(port))
                subscriber.client.disconnect()
                subscriber.client.loop_stop()
            finally:
                process.kill()

    return running


def listen(tflite, port, source, **settings):
    home = sedadapt.HomeAssistant(f"127.0.0.1:{port}", name="hall", **settings)
    return sedadapt.listen(tflite, source, on_event=lambda _: None, mqtt=home)


@pytest.mark.parametrize(("cooldown", "alerts"), [(0, 3), (2, 2), (60, 1)])
def test_sensors_are_discovered_and_follow_events(tflite, tones, broker, port, cooldown, alerts):
    audio = to_pcm16(tones(9, (1, 2, "low"), (3, 4, "low"), (7, 8, "low")))
    with broker() as home:
        listen(tflite, port, io.BytesIO(audio.tobytes()), cooldown_seconds=cooldown)
        home.until(AVAILABILITY, "online")
        home.until(AVAILABILITY, "offline")
    config = json.loads(*home.of("homeassistant/binary_sensor/sedadapt_hall/low/config"))
    assert config == {
        "name": "low",
        "unique_id": "sedadapt/hall/low",
        "device_class": "sound",
        "state_topic": LOW,
        "json_attributes_topic": "sedadapt/hall/low/attributes",
        "availability_topic": AVAILABILITY,
        "device": {"identifiers": ["sedadapt_hall"], "name": "hall", "manufacturer": "sedadapt"},
        "origin": {"name": "sedadapt"},
    }
    assert home.of(LOW) == ["OFF", *["ON", "OFF"] * alerts]
    assert home.of("sedadapt/hall/high/state") == ["OFF"]
    assert json.loads(home.of(config["json_attributes_topic"])[-1])["confidence"] > 0.5


def test_detection_goes_on_while_the_broker_is_away(tflite, tones, broker, port, caplog):
    def script():
        yield to_pcm16(tones(3, (1, 2, "low"))).tobytes()
        assert "cannot be reached" in caplog.text
        for _ in range(2):  # A broker that starts again has forgotten everything.
            with broker() as home:
                while not {(LOW, "ON"), (AVAILABILITY, "online")} <= set(home.seen):
                    home.seen.append(home.messages.get(timeout=30))
        yield to_pcm16(tones(3, (1, 2, "high"))).tobytes()

    class Scripted(io.RawIOBase):
        def read(self, size, pieces=script()):  # noqa: B008
            return next(pieces, b"")

    assert listen(tflite, port, Scripted()).events == 2
    assert "has closed the connection" in caplog.text


def test_a_killed_listener_is_unavailable_and_a_late_subscriber_finds_it(tflite, tones, broker, port):
    command = [sys.executable, "-m", "sedadapt", "listen", tflite, "-", "--mqtt", f"127.0.0.1:{port}", "--name", "hall"]
    with broker() as home, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(to_pcm16(tones(2, (0.5, 2, "low"))).tobytes())
        process.stdin.flush()
        home.until(LOW, "ON")
        process.kill()
        home.until(AVAILABILITY, "offline")
        late = Subscriber(port)
        late.client.publish("done", "")
        late.until("done", "")
        late.client.disconnect()
    assert late.of(AVAILABILITY) == ["offline"]
    assert sum(topic.endswith("/config") for topic, _ in late.seen) == 2


def test_any_names_make_valid_topics_and_old_classes_are_removed(broker, port):
    settings, classes = sedadapt.HomeAssistant(f"127.0.0.1:{port}", name="Küche #1"), ["a/b", "a+b", "a_b", "{{ 狗 }}"]
    with broker() as home:
        with Sensors(settings, [*classes, "old"]).connected():
            pass
        with Sensors(settings, classes).connected():
            while home.seen[-1][1] or home.seen[-1][0] == "subscribed":
                home.seen.append(home.messages.get(timeout=30))
    assert home.seen[-1][0].endswith("/old/config")
    configs = {topic: json.loads(text) for topic, text in dict(home.seen).items() if topic.endswith("config") and text}
    assert all(re.fullmatch(r"homeassistant/binary_sensor(/[a-zA-Z0-9_-]+){2}/config", topic) for topic in configs)
    assert [config["name"] for config in configs.values()] == classes
    assert len({config["unique_id"] for config in configs.values()}) == 4


def test_a_wrong_login_is_an_error(tflite, broker, port, monkeypatch):
    with broker(), pytest.raises(InputError, match=r"refused the connection.*SEDADAPT_MQTT_PASSWORD") as raised:
        monkeypatch.setenv(mqtt.PASSWORD, "mistaken")
        listen(tflite, port, io.BytesIO(bytes(9000)))
    assert "mistaken" not in str(raised.value)


@pytest.mark.parametrize("address", ["mqtt://me:hidden@127.0.0.1:{}", "http://127.0.0.1:{}", "127.0.0.1:x", ""])
def test_a_bad_address_is_refused(tflite, port, address):
    with pytest.raises(InputError, match="--mqtt") as raised:
        sedadapt.listen(tflite, io.BytesIO(), on_event=print, mqtt=address.format(port))
    assert "hidden" not in str(raised.value)
