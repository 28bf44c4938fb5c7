"""Serving one round to its own page, on this computer only.

The address holds a random secret, without which other sites and other users of the computer get nothing. No request
names a file: the only audio served is the current question's.
"""

import json
import secrets
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sedadapt.errors import InputError, SedadaptError
from sedadapt.reviewing.answers import Verdict
from sedadapt.reviewing.page import view
from sedadapt.reviewing.round import Round

_FILES = {
    "": ("page.html", "text/html; charset=utf-8"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
    "player.js": ("player.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MOST_BODY_BYTES = 1 << 16

_Reply = tuple[HTTPStatus, str, bytes]


class _Change(BaseModel):
    """``turn`` counts the changes that the page has seen, so that a second tab cannot answer what it did not show."""

    turn: int


class _Answer(_Change):
    do: Literal["answer"]
    verdict: Verdict
    instead: str | None = None


class _Missed(_Change):
    do: Literal["missed"]
    label: str
    stretch: tuple[float, float]


class _Plain(_Change):
    do: Literal["undo", "finish"]


_CHANGE: TypeAdapter[_Answer | _Missed | _Plain] = TypeAdapter(
    Annotated[_Answer | _Missed | _Plain, Field(discriminator="do")]
)


def serve(round: Round, *, port: int, show: Callable[[str], object]) -> None:
    """Give ``show`` the page's address, then serve until the page's Finish button or Ctrl-C."""
    try:
        server = _Server(round, port)
    except (OSError, OverflowError) as error:
        raise InputError(f"port {port}: cannot be used ({error}); choose another, or none") from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            with suppress(KeyboardInterrupt):
                show(f"http://127.0.0.1:{server.server_address[1]}/{server.secret}/")
                while not server.finished.wait(0.5):  # Windows sees Ctrl-C only between waits.
                    pass
        finally:
            server.shutdown()
            with server.lock:
                server.finished.set()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 32

    def __init__(self, round: Round, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.round, self.turn, self.secret = round, 0, secrets.token_urlsafe(16)
        self.lock, self.finished = threading.Lock(), threading.Event()
        self.context = copy_context()  # So that each request reads audio as the scan did.

    def get(self, name: str) -> _Reply:
        question = self.round.question
        if name in _FILES:
            return HTTPStatus.OK, _FILES[name][1], files(__package__).joinpath(_FILES[name][0]).read_bytes()
        if name == "state":
            return self._state()
        if question and name == f"{question.id}.png":
            return HTTPStatus.OK, "image/png", view.picture(self.round)
        if question and name == f"{question.id}.wav":
            return HTTPStatus.OK, "audio/wav", view.sound(self.round)
        return _refusal(HTTPStatus.NOT_FOUND, "there is nothing at this address")

    def post(self, change: _Answer | _Missed | _Plain) -> _Reply:
        if change.do == "finish":
            return self._state(finished=True)
        if change.turn != self.turn:
            return self._state(HTTPStatus.CONFLICT, error="another tab had moved on; here is the current question")
        try:
            if isinstance(change, _Answer):
                self.round.answer(change.verdict, change.instead)
            elif isinstance(change, _Missed):
                self.round.mark_missed(change.label, *change.stretch)
            else:
                self.round.undo()
        except InputError as error:
            return _refusal(HTTPStatus.BAD_REQUEST, str(error))
        except (SedadaptError, OSError) as error:
            return _refusal(HTTPStatus.INSUFFICIENT_STORAGE, str(error))
        self.turn += 1
        return self._state()

    def _state(self, status: HTTPStatus = HTTPStatus.OK, **more: object) -> _Reply:
        return status, "application/json", json.dumps({**view.state(self.round), "turn": self.turn, **more}).encode()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 60

    def handle(self) -> None:
        with suppress(ConnectionError):  # The tab was closed.
            super().handle()

    def do_GET(self) -> None:
        self._send(self._refused() or self._locked(self.server.get, self._name()))

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= _MOST_BODY_BYTES):
            return self._send(_refusal(HTTPStatus.BAD_REQUEST, f"expected at most {_MOST_BODY_BYTES} bytes"))
        body = self.rfile.read(int(length))
        if refusal := self._refused():
            return self._send(refusal)
        if self.headers["Origin"] != f"http://{self.headers['Host']}" or self._name() != "state":
            return self._send(_refusal(HTTPStatus.FORBIDDEN, "answers are taken only from the review page"))
        try:
            change = _CHANGE.validate_json(body)
        except ValidationError:
            return self._send(_refusal(HTTPStatus.BAD_REQUEST, "expected an answer"))
        self._send(self._locked(self.server.post, change))
        if change.do == "finish":
            self.server.finished.set()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests hold the secret, and would bury the address."""

    def _name(self) -> str:
        return self.path.removeprefix(f"/{self.server.secret}/")

    def _refused(self) -> _Reply | None:
        """A tunnel may change the port. Another host's name means that a site has pointed it at this computer."""
        is_local = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        prefix = f"/{self.server.secret}/"
        if is_local and secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode()):
            return None
        return _refusal(HTTPStatus.FORBIDDEN, "open the whole address that sedadapt review printed")

    def _locked(self, work: Callable[[Any], _Reply], argument: object) -> _Reply:
        with self.server.lock:
            if self.server.finished.is_set():
                return _refusal(HTTPStatus.GONE, "this review is over")
            return self.server.context.run(work, argument)

    def _send(self, reply: _Reply) -> None:
        status, kind, body = reply
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": kind, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _refusal(status: HTTPStatus, message: str) -> _Reply:
    return status, "application/json", json.dumps({"error": message}).encode()
