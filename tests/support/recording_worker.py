"""A worker of any capability that records each request.

    recorder = RecordingWorker(tmp_path, "wiki")
    config = {"workers": {"wiki": recorder.table(capability="search")}}
    assert recorder.asked == ["tides"]

A query or URL that holds `hold` waits for `recorder.release()`, `crash` ends the process, and
`leak` fails with the key in the message.
"""

import asyncio
import json
import os
from pathlib import Path

import msgspec

from protocol.errors import ErrorKind, Failure
from protocol.results import Hit, Hits, Page
from workers.runtime import load_settings, run, serve

PAGE = "\n\n".join(f"Paragraph {n} of the page that the worker serves." for n in range(200))


class RecordingWorker:
    def __init__(self, folder, name):
        self._log = Path(folder, f"{name}.requests")
        self._log.touch()

    def table(self, **keys):
        command = ["{python}", "-P", __file__]
        return {"capability": "search", "command": command, "options": self._options} | keys

    @property
    def _options(self):
        return {"log": str(self._log)}

    @property
    def requests(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]

    @property
    def asked(self):
        return [each["params"].get("query") or each["params"]["url"] for each in self.requests]

    def release(self):
        self._log.with_suffix(".released").touch()


async def _answer(request):
    settings = load_settings()
    log = Path(settings.options["log"])
    with log.open("a") as lines:
        print(json.dumps(msgspec.to_builtins(request)), file=lines)
    wanted = getattr(request.params, "query", None) or request.params.url
    while "hold" in wanted and not log.with_suffix(".released").exists():
        await asyncio.sleep(0.02)
    if "crash" in wanted:
        os._exit(3)
    if "leak" in wanted:
        raise Failure(ErrorKind.PERMANENT, f"{settings.api_key} is not welcome")
    if request.params.capability == "search":
        return Hits([Hit("https://example.org/", log.stem)])
    return Page(wanted, log.stem, markdown=PAGE)


if __name__ == "__main__":
    run(serve(_answer))
