"""Waiting for live audio: a signal ends the wait, and a long one is noticed."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

T = TypeVar("T")

STALLED_AFTER_SECONDS = 5.0


class Waiter:
    """SIGINT and SIGTERM break into a wait for audio, but never into work on it."""

    def __init__(self) -> None:
        self.stopped = False
        self._since: float | None = None

    def wait(self, receive: Callable[[], T]) -> T | None:
        """What ``receive`` gives, or None once told to stop."""
        try:
            try:
                self._since = time.monotonic()
                return None if self.stopped else receive()
            finally:
                self._since = None
        except KeyboardInterrupt:
            return None

    @contextmanager
    def watching(self, on_stall: Callable[[], object]) -> Iterator[None]:
        """Handle the signals within a block, and call ``on_stall`` from another thread once for each long wait."""
        done = threading.Event()

        def watch() -> None:
            told = None
            while not done.wait(STALLED_AFTER_SECONDS / 5):
                if (since := self._since) and since != told and time.monotonic() - since > STALLED_AFTER_SECONDS:
                    told = since
                    on_stall()

        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._stop))
            (watcher := threading.Thread(target=watch, daemon=True)).start()
            stack.callback(watcher.join)
            stack.callback(done.set)
            yield

    def _stop(self, *_: object) -> None:
        self.stopped = True
        if self._since is not None:
            self._since = None
            raise KeyboardInterrupt
