"""`faulty_worker.py FAULT`: a search worker that keeps every rule but the one that FAULT breaks."""

import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

import msgpack
import zmq

FAULT = sys.argv[1]
HIT_FIELDS = {
    "numeric-title": {"title": 1984},
    "unix-time": {"published_at": 1700000000},
    "raw-url": {"url": "https://example.org/a\N{NO-BREAK SPACE}b"},
}
socket = zmq.Context().socket(zmq.DEALER)
socket.connect(os.environ["FRUGAL_ENDPOINT"])
deadlines, finished, one_at_a_time = {}, queue.SimpleQueue(), threading.Semaphore()


def send(kind, **fields):
    socket.send(msgpack.packb({"type": kind, **fields}))


def reply(request_id, **outcome):
    if deadlines.pop(request_id, None) is None:
        return
    if FAULT == "bytes-for-text":
        request_id = request_id.encode()
    for _ in range(2 if FAULT == "replies-twice" else 1):
        send("reply", id="other" if FAULT == "wrong-id" else request_id, **outcome)


def search(query):
    base_url = os.environ["OWN_PROVIDER" if FAULT == "own-provider" else "FRUGAL_BASE_URL"]
    for _ in range(2 if FAULT == "retries" else 1):
        try:
            urlopen(f"{base_url}/search?q={quote(query)}").close()
        except OSError:
            continue
        if FAULT == "page-for-hits":
            return {"page": {"url": "https://example.org/"}}
        url = "file:///notes" if FAULT == "file-urls" else "https://example.org/"
        return {"search": {"hits": [{"url": url} | HIT_FIELDS.get(FAULT, {})]}}
    if FAULT == "hides-errors":
        return {"search": {"hits": []}}
    return {"error": {"message": "down", "kind": "oops" if FAULT == "own-kinds" else "transient"}}


def work(request):
    with one_at_a_time if FAULT == "serial" else threading.Semaphore():
        finished.put((request["id"], search(request["params"]["query"])))


def handle(message):
    if FAULT == "strict" and "added_later" in message:
        os._exit(1)
    if message["type"] == "request":
        deadlines[message["id"]] = time.monotonic() + message["timeout_ms"] * 0.0008
        threading.Thread(target=work, args=(message,), daemon=True).start()
    if message["type"] == "cancel" and FAULT != "ignores-cancel":
        reply(message["id"], cancelled=True)
    if message["type"] == "stop" and FAULT != "ignores-stop":
        os._exit(0)


def leave_with_parent():
    os.read(0, 1)
    os._exit(0)


if FAULT == "crashes":
    sys.exit("no such database")
if FAULT == "clings":
    child = subprocess.Popen(
        [sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True
    )
    with Path(os.environ["PIDS"]).open("a") as pids:
        print(os.getpid(), child.pid, file=pids)
else:
    threading.Thread(target=leave_with_parent, daemon=True).start()
if FAULT == "shows-environment":
    Path(os.environ["SHOW"]).write_text(repr(os.environ))
if FAULT == "delimiter":
    socket.send(b"", zmq.SNDMORE)
token = "guess" if FAULT == "wrong-token" else os.environ["FRUGAL_WORKER_TOKEN"]
send("hello", version=2 if FAULT == "wrong-version" else 1, token=token)

next_beat = time.monotonic() + 1
while True:
    if socket.poll(10):
        handle(msgpack.unpackb(socket.recv()))
    while not finished.empty():
        request_id, outcome = finished.get()
        reply(request_id, **outcome)
    for request_id, deadline in list(deadlines.items()):
        if time.monotonic() > deadline and FAULT != "no-deadline":
            reply(request_id, error={"message": "timed out", "kind": "transient"})
    is_mute = FAULT == "no-heartbeat" or (FAULT == "mute-while-busy" and deadlines)
    if time.monotonic() > next_beat and not is_mute:
        next_beat = time.monotonic() + 1
        for _ in range(5000 if FAULT == "floods" else 1):
            send("heartbeat")
