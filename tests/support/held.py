"""Keeps a mock server's requests waiting, so that a test can act while a call is in flight."""

import threading

from tests.support.frugal import eventually


class Held:
    """Holds the next `times` requests until `release()`, or until the mock server closes."""

    def __init__(self, mock, times=1):
        self._mock, self._times = mock, times
        self._waiting, self._released = [], threading.Event()
        mock.reply(self._answer_later, times)

    async def arrived(self):
        await eventually(lambda: len(self._waiting) >= self._times)

    def release(self):
        self._released.set()

    def _answer_later(self, visit):
        self._waiting.append(visit)
        while not self._released.wait(0.05) and not self._mock.closing.is_set():
            pass
        return self._mock.answer(self._mock.fields(visit), visit)
