"""A connection to an MQTT broker that is made again whenever it is lost."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from sedadapt.errors import InputError

log = logging.getLogger(__name__)

USERNAME, PASSWORD = "SEDADAPT_MQTT_USERNAME", "SEDADAPT_MQTT_PASSWORD"
RETRY_SECONDS = (1, 15)

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_SECONDS = 20
_PATIENCE_SECONDS = 3


class Broker:
    """Keeps a broker's retained messages equal to the latest that were published, and never holds up the caller.

    Args:
        address: ``HOST``, ``HOST:PORT``, or either after ``mqtt://`` or, for TLS, ``mqtts://``.
        client_id: Unique among the broker's clients.
        will: The topic and the message that say that this client has gone, however it goes.
        owned: A filter for topics where anything but this client's present messages is out of date, and is removed.
    """

    def __init__(self, address: str, *, client_id: str, will: tuple[str, str], owned: str) -> None:
        try:
            from paho.mqtt import client, enums
        except ImportError:
            raise InputError("--mqtt needs paho-mqtt: pip install paho-mqtt") from None
        scheme, self._host, self._port = _parsed(address)
        self._name, self._will, self._owned = f"the MQTT broker at {self._host}:{self._port}", will, owned
        self._latest: dict[str, str] = {}
        self._lock, self._answered = threading.Lock(), threading.Event()
        self._connected = self._closing = False
        self._trouble: str | None = None
        self._refusal: str | None = None
        self._client = client.Client(enums.CallbackAPIVersion.VERSION2, client_id)
        if scheme == "mqtts":
            self._client.tls_set()
        if os.environ.get(USERNAME):
            self._client.username_pw_set(os.environ[USERNAME], os.environ.get(PASSWORD))
        self._client.will_set(*will, qos=1, retain=True)
        self._client.reconnect_delay_set(*RETRY_SECONDS)
        self._client.on_connect, self._client.on_message = self._on_connect, self._on_message
        self._client.on_connect_fail = self._noting("cannot be reached")
        self._client.on_disconnect = self._noting("has closed the connection")

    def connect(self) -> None:
        """A broker that is away is waited for in the background. One that refuses the login is an error."""
        self._client.connect_async(self._host, self._port, _KEEPALIVE_SECONDS)
        self._client.loop_start()
        if not self._answered.wait(_PATIENCE_SECONDS):
            self._noting("does not answer")()
        if self._refusal:
            self.close()
            raise InputError(f"{self._name} {self._refusal}")

    def publish(self, messages: Mapping[str, str]) -> None:
        """Send what has changed, by topic. While the broker is away, only the latest of each is kept."""
        with self._lock:
            changed = {topic: text for topic, text in messages.items() if self._latest.get(topic) != text}
            self._latest |= changed
            if self._connected:
                self._send(changed)

    def close(self) -> None:
        self._closing = True
        if self._connected:
            with suppress(RuntimeError):
                self._client.publish(*self._will, qos=1, retain=True).wait_for_publish(_PATIENCE_SECONDS)
        self._client.disconnect()
        self._client.loop_stop()

    def _send(self, messages: Mapping[str, str]) -> None:
        # With a higher quality of service, paho would send old messages again after the new ones of a reconnection.
        for topic, text in messages.items():
            self._client.publish(topic, text, qos=0, retain=True)

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            fault = f"refused the connection ({reason}); the login comes from {USERNAME} and {PASSWORD}"
            if reason in ("Not authorized", "Bad user name or password") and not self._answered.is_set():
                self._refusal, self._closing = fault, True
            self._noting(fault)()
            return
        with self._lock:
            self._connected, self._trouble = True, None
            # Last, so that nobody takes the states of an earlier connection for current.
            self._send(dict(sorted(self._latest.items(), key=lambda item: item[0] == self._will[0])))
        client.subscribe(self._owned)
        log.info("Connected to %s", self._name)
        self._answered.set()

    def _on_message(self, _client: Any, _data: Any, message: Any) -> None:
        if message.retain and message.topic not in self._latest:
            self._send({message.topic: ""})

    def _noting(self, trouble: str) -> Callable[..., None]:
        def note(*_: Any) -> None:
            self._connected = False
            if not self._trouble and not self._closing:
                self._trouble = trouble
                cause = f" ({error})" if isinstance(error := sys.exception(), OSError) else ""  # paho passes none.
                log.warning("%s %s%s; listening goes on, and it is tried again", self._name, trouble, cause)
            self._answered.set()

        return note


def _parsed(address: str) -> tuple[str, str, int]:
    if "@" in address:
        raise InputError(f"--mqtt: other users can read a command line, so give the login in {USERNAME} and {PASSWORD}")
    with suppress(ValueError):
        url = urlsplit(address if "://" in address else f"mqtt://{address}")
        if url.scheme in _PORTS and url.hostname and url.hostname.encode("idna") and not url.path.strip("/"):
            return url.scheme, url.hostname, url.port or _PORTS[url.scheme]
    raise InputError(f"expected --mqtt HOST, HOST:PORT or mqtts://HOST, got {address!r}")
