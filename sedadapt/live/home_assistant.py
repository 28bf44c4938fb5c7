"""A binary sensor in Home Assistant for each class, by its MQTT discovery protocol."""

import json
import math
import re
import socket
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass

from sedadapt.errors import InputError
from sedadapt.live.listener import LiveEvent
from sedadapt.live.mqtt import Broker


@dataclass(frozen=True)
class HomeAssistant:
    """Where and how to publish. The login comes from ``SEDADAPT_MQTT_USERNAME`` and ``SEDADAPT_MQTT_PASSWORD``.

    Attributes:
        broker: ``HOST``, ``HOST:PORT``, or ``mqtts://HOST`` for TLS.
        name: The device's, which no other listener may have; by default, this machine's.
        cooldown_seconds: How long a sensor stays on after an event, so that a run of events is one alert.
        discovery_prefix: The one that Home Assistant's MQTT integration is set to.
    """

    broker: str
    _: KW_ONLY
    name: str | None = None
    cooldown_seconds: float = 10
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        if not 0 <= self.cooldown_seconds < math.inf:
            raise InputError(f"expected a cooldown of 0 seconds or more, got {self.cooldown_seconds}")
        if not re.fullmatch(r"[\w-]+(/[\w-]+)*", self.discovery_prefix):
            raise InputError(f"expected a discovery prefix such as homeassistant, got {self.discovery_prefix!r}")


class Sensors:
    """One device with a sensor for each class. They are available only while audio arrives."""

    def __init__(self, settings: HomeAssistant, classes: Sequence[str]) -> None:
        name = settings.name or socket.gethostname()
        node, base = f"sedadapt_{_identifier(name)}", f"sedadapt/{_identifier(name)}"
        discovery = f"{settings.discovery_prefix}/binary_sensor/{node}"
        self._cooldown_seconds, self._availability = settings.cooldown_seconds, f"{base}/availability"
        self._topics = {label: f"{base}/{_identifier(label)}" for label in classes}
        self._on_until: dict[str, float] = {}
        will = self._availability, "offline"
        self._broker = Broker(settings.broker, client_id=node, will=will, owned=f"{discovery}/+/config")
        self.unavailable()
        for label, topic in self._topics.items():
            config = {
                "name": label,
                "unique_id": f"sedadapt/{_identifier(name)}/{_identifier(label)}",
                "device_class": "sound",
                "state_topic": f"{topic}/state",
                "json_attributes_topic": f"{topic}/attributes",
                "availability_topic": self._availability,
                "device": {"identifiers": [node], "name": name, "manufacturer": "sedadapt"},
                "origin": {"name": "sedadapt"},
            }
            self._broker.publish({f"{discovery}/{_identifier(label)}/config": json.dumps(config)})
            self._broker.publish({f"{topic}/state": "OFF"})

    @contextmanager
    def connected(self) -> Iterator[None]:
        self._broker.connect()
        try:
            yield
        finally:
            self._switch_off(math.inf)
            self._broker.close()

    def update(self, events: Iterable[LiveEvent], seconds: float) -> None:
        """Take the events that so many seconds of audio have brought since the last call."""
        self._broker.publish({self._availability: "online"})
        for event in events:
            self._switch_off(event.onset_seconds)
            topic, end = self._topics[event.label], event.offset_seconds
            self._on_until[event.label] = math.inf if end is None else end + self._cooldown_seconds
            fields = {key: event.as_dict().get(key) for key in ("confidence", "onset_time", "offset_time", "clip")}
            # The attributes go first, so that an automation that the state sets off sees this event's.
            self._broker.publish({f"{topic}/attributes": json.dumps(fields), f"{topic}/state": "ON"})
        self._switch_off(seconds)

    def unavailable(self) -> None:
        self._broker.publish({self._availability: "offline"})

    def _switch_off(self, seconds: float) -> None:
        for label in [label for label, until in self._on_until.items() if until <= seconds]:
            del self._on_until[label]
            self._broker.publish({f"{self._topics[label]}/state": "OFF"})


def _identifier(text: str) -> str:
    """Text in the few characters that discovery allows in a topic. Different texts stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", text)[:64]
    return plain if plain == text else f"{plain}_{zlib.crc32(text.encode(errors='replace')):08x}"
