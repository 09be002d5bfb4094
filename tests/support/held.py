"""Keeps a stand-in's requests waiting, so that a test can act while a call is in flight."""

import threading

from tests.support.frugal import eventually


class Held:
    """Holds the next `times` requests until `release()`, or until the stand-in closes."""

    def __init__(self, stand_in, times=1):
        self._stand_in, self._times = stand_in, times
        self._waiting, self._released = [], threading.Event()
        stand_in.reply(self._answer_later, times)

    async def arrived(self):
        await eventually(lambda: len(self._waiting) >= self._times)

    def release(self):
        self._released.set()

    def _answer_later(self, visit):
        self._waiting.append(visit)
        while not self._released.wait(0.05) and not self._stand_in.closing.is_set():
            pass
        return self._stand_in.answer(self._stand_in.fields(visit), visit)
