"""Runs one worker, and leaves nothing of it behind: `reaper.py FOLDER COMMAND...`

A wedged worker cannot notice that the kernel died, and Chromium leaves its parent's process
group. So this process waits for the worker to exit or for stdin to end, which is how the kernel
orders a kill and also how its own death shows. Then it kills every descendant and removes FOLDER.

It does nothing while it waits. To find orphans afterwards, it adopts them on Linux, keeps them in
a job object on Windows, and elsewhere knows them by its session or by FOLDER in their TMPDIR.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

_CANNOT_RUN = 127


def main(folder: str, command: list[str]) -> int:
    ended: SimpleQueue[int] = SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: ended.put(-signal.SIGTERM))
    kill_descendants = _contain(folder)
    try:
        worker = subprocess.Popen(command, stdin=subprocess.PIPE)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        ended.put(_CANNOT_RUN)
    else:
        threading.Thread(target=_await_exit, args=(worker, ended), daemon=True).start()
        threading.Thread(target=_await_end_of_stdin, args=(ended,), daemon=True).start()

    status = ended.get()
    while kill_descendants():
        pass

    import shutil

    shutil.rmtree(folder, ignore_errors=True)
    return status if status >= 0 else 128 - status


def _await_end_of_stdin(ended: SimpleQueue[int]) -> None:
    os.read(0, 1)
    ended.put(0)


if sys.platform == "win32":
    from ctypes.wintypes import BOOL, DWORD, HANDLE

    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = HANDLE
    _THIS_PROCESS = HANDLE(-1)
    _PROCESS_ID_LIST, _EXTENDED_LIMITS = 3, 9
    _KILL_ON_JOB_CLOSE = 0x2000
    _TERMINATE_QUERY_AND_WAIT = 0x0001 | 0x1000 | 0x100000

    class _Members(ctypes.Structure):
        _fields_ = (("total", DWORD), ("listed", DWORD), ("pids", ctypes.c_size_t * 4096))

    def _contain(folder: str) -> Callable[[], bool]:
        """Join a new job, as all that we start then does. If we are killed, Windows ends it."""
        job = HANDLE(_kernel32.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only LimitFlags is set.
        limits = (DWORD * (36 if sys.maxsize > 2**32 else 28))(0, 0, 0, 0, _KILL_ON_JOB_CLOSE)
        if not (
            _kernel32.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
            and _kernel32.AssignProcessToJobObject(job, _THIS_PROCESS)
        ):
            raise ctypes.WinError(ctypes.get_last_error())
        return partial(_kill_members, job)

    def _kill_members(job: HANDLE) -> bool:
        members, killed = _Members(), False
        _kernel32.QueryInformationJobObject(
            job, _PROCESS_ID_LIST, ctypes.byref(members), ctypes.sizeof(members), None
        )
        for pid in set(members.pids[: members.listed]) - {os.getpid()}:
            process = HANDLE(_kernel32.OpenProcess(_TERMINATE_QUERY_AND_WAIT, False, pid))
            is_ours = BOOL()  # The id may have been reused since it was listed.
            if process and _kernel32.IsProcessInJob(process, job, ctypes.byref(is_ours)):
                if is_ours and _kernel32.TerminateProcess(process, 1):
                    killed = True
                _kernel32.WaitForSingleObject(process, 1000)  # Its open files block the removal.
                _kernel32.CloseHandle(process)
        return killed

    def _await_exit(worker: "subprocess.Popen[bytes]", ended: SimpleQueue[int]) -> None:
        ended.put(worker.wait())

else:
    _PR_SET_PDEATHSIG = 1
    _PR_SET_CHILD_SUBREAPER = 36

    if sys.platform == "linux":

        def _has_child() -> bool:
            """Orphans become our children, so without a child we have no descendant at all."""
            try:
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            except ChildProcessError:
                return False
            return True

    def _contain(folder: str) -> Callable[[], bool]:
        if sys.platform == "linux":
            prctl = ctypes.CDLL(None).prctl
            prctl(_PR_SET_PDEATHSIG, int(signal.SIGCONT), 0, 0, 0)  # in case we were frozen as well
            if prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0:
                return lambda: _has_child() and _kill_tree()
        return partial(_kill_tree, folder)

    def _kill_tree(orphans_folder: str | None = None) -> bool:
        """Kill our descendants, and orphans known by that folder. Returns whether any was alive."""
        import psutil  # Late, so that it adds nothing to a worker's start or an idle one's memory.

        found, killed = set(psutil.Process().children(recursive=True)), False
        for process in psutil.process_iter() if orphans_folder else ():
            with suppress(psutil.Error, OSError):
                if process not in found and _is_orphan(process, orphans_folder):
                    found |= {process, *process.children(recursive=True)}
        for process in found:
            with suppress(psutil.Error, OSError):
                # A process shows as a zombie while its other threads are still ending.
                if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                    process.kill()
                    killed = True
        return killed

    def _is_orphan(process: Any, folder: str | None) -> bool:
        return process.pid != os.getpid() and (
            os.getsid(process.pid) == os.getpid() or process.environ().get("TMPDIR") == folder
        )

    def _await_exit(worker: "subprocess.Popen[bytes]", ended: SimpleQueue[int]) -> None:
        with suppress(ChildProcessError):
            while True:  # Adopted orphans need reaping too.
                pid, status = os.wait()
                if pid == worker.pid:
                    ended.put(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    os._exit(main(sys.argv[1], sys.argv[2:]))
