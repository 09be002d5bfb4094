"""Runs one worker, and leaves nothing of it behind: `reaper.py FOLDER COMMAND...`

A wedged worker cannot notice that the kernel died, and Chromium leaves its parent's process
group. So this process waits for the worker to exit or for stdin to end, which is how the kernel
orders a kill and also how its own death shows. Then it kills every descendant and removes FOLDER.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_RUN = 127


def main(folder: str, command: list[str]) -> int:
    ended: SimpleQueue[int] = SimpleQueue()
    known: set[Any] = set()
    signal.signal(signal.SIGTERM, lambda *_: ended.put(-signal.SIGTERM))
    adopts_orphans = _adopt_orphans()
    try:
        worker = subprocess.Popen(command, stdin=subprocess.PIPE)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        ended.put(_CANNOT_RUN)
    else:
        threading.Thread(target=_await_exit, args=(worker, ended), daemon=True).start()
        threading.Thread(target=_await_end_of_stdin, args=(ended,), daemon=True).start()

    while True:
        try:
            status = ended.get(timeout=None if adopts_orphans else 1)
            break
        except Empty:  # Orphans will leave our tree here, so keep a list of them.
            known = _living(known)

    while known := _living(known):
        for process in known:
            with suppress(Exception):
                process.kill()

    import shutil

    shutil.rmtree(folder, ignore_errors=True)
    return status if status >= 0 else 128 - status


def _adopt_orphans() -> bool:
    if sys.platform != "linux":
        return False
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_PDEATHSIG, int(signal.SIGCONT), 0, 0, 0)  # in case we were frozen as well
    return bool(prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _await_exit(worker: "subprocess.Popen[bytes]", ended: SimpleQueue[int]) -> None:
    if sys.platform == "win32":
        ended.put(worker.wait())
        return
    with suppress(ChildProcessError):
        while True:  # Adopted orphans need reaping too.
            pid, status = os.wait()
            if pid == worker.pid:
                ended.put(os.waitstatus_to_exitcode(status))


def _await_end_of_stdin(ended: SimpleQueue[int]) -> None:
    os.read(0, 1)
    ended.put(0)


def _living(known: set[Any]) -> set[Any]:
    """Our descendants, and those of the processes seen earlier, that we are able to kill."""
    import psutil  # Late, so that it adds nothing to a worker's start or an idle one's memory.

    found = set(psutil.Process().children(recursive=True))
    for process in known - found:
        with suppress(psutil.Error):
            found |= {*process.children(recursive=True), process}
    living = set()
    for process in found:
        with suppress(psutil.Error):
            if sys.platform != "win32":
                process.send_signal(0)
            # A process shows as a zombie while its other threads are still ending.
            if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                living.add(process)
    return living


if __name__ == "__main__":
    os._exit(main(sys.argv[1], sys.argv[2:]))
