"""Cuts this process and its descendants off from every network but a loopback of their own.

A worker may hold its provider's address and a key of its own, so a false base URL is not enough.
"""

import ctypes
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def isolate_network() -> bool:
    """Return whether it worked. Call it before any thread starts; it cannot be undone."""
    if sys.platform != "linux":
        return False
    # Try it in a child first: some systems create the namespace but refuse to start its loopback.
    trial_run = subprocess.run([sys.executable, "-I", __file__], capture_output=True)
    return trial_run.returncode == 0 and _enter_namespace()


def _enter_namespace() -> bool:
    if sys.platform != "linux":
        return False
    import fcntl

    unshare, user, group = ctypes.CDLL(None).unshare, os.geteuid(), os.getegid()
    if unshare(_CLONE_NEWNET) != 0:
        if unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
            return False
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return True


if __name__ == "__main__":
    sys.exit(not _enter_namespace())
