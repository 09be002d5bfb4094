"""The branches for Windows and macOS that Linux can run. `scripts/test-wine` runs the rest."""

import io
import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

import frugal_launcher
from tests.support.frugal import is_alive


@pytest.mark.parametrize(("chosen", "written"), [("", "é 潮 🌊".encode()), ("cp1252", b"\xe9 ? ?")])
def test_a_pipe_on_windows_gets_utf8_unless_the_user_chose(monkeypatch, chosen, written):
    out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", "replace") for _ in range(2))
    windows = SimpleNamespace(platform="win32", stdout=out, stderr=err)
    monkeypatch.setattr(frugal_launcher, "sys", windows)
    monkeypatch.setenv("PYTHONIOENCODING", chosen)

    frugal_launcher._write_utf8_on_windows()

    for stream in (out, err):
        print("é 潮 🌊", end="", file=stream, flush=True)
        assert stream.buffer.getvalue() == written


def test_pyzmqs_warning_about_windows_is_not_printed():
    program = """
import asyncio, sys, msgpack, msgspec, protocol.messages, types, zmq.asyncio
sys.platform = "win32"
import protocol.codec
class Loop: close = None
asyncio.ProactorEventLoop = Loop
sys.modules["tornado.platform.asyncio"] = types.SimpleNamespace(AddThreadSelectorEventLoop=id)
zmq.asyncio._get_selector_windows(Loop())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("escape", ["start_new_session=True", "env={}, process_group=0"])
def test_a_reaper_that_cannot_adopt_finds_orphans_and_spares_strangers(tmp_path, escape):
    as_on_a_mac = "import os, sys; from kernel.supervision.reaper import main; import psutil; "
    as_on_a_mac += "sys.platform = 'darwin'; os._exit(main(sys.argv[1], sys.argv[2:]))"
    starter = f"import subprocess; print(subprocess.Popen(['/bin/sleep', '60'], {escape}).pid)"
    worker = ["sh", "-c", '"$@"; echo; read line', "sh", sys.executable, "-c", starter]
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger,
        subprocess.Popen(
            [sys.executable, "-c", as_on_a_mac, tmp_path, *worker],
            env=os.environ | {"TMPDIR": str(tmp_path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as process,
    ):
        orphan = psutil.Process(int(process.stdout.readline() + process.stdout.readline()))
        assert orphan not in psutil.Process(process.pid).children(recursive=True)

        process.stdin.close()
        process.wait(20)

        assert not is_alive(orphan)
        assert stranger.poll() is None
