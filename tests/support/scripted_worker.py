"""A worker that asks its provider's server what to do, and does it: reply, or misbehave.

It is written on bare ZeroMQ and msgpack, so that it can break every rule.
"""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import msgpack
import zmq
import zmq.asyncio

socket = zmq.asyncio.Context().socket(zmq.DEALER)
running = {}
hoard = []


def send(**message):
    return socket.send(msgpack.packb(message))


async def ask_provider(request):
    url = urlsplit(os.environ["FRUGAL_BASE_URL"])
    seen = request | {"pid": os.getpid(), "env": dict(os.environ), "argv": sys.argv}
    body = json.dumps(seen).encode()
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    head = f"POST {url.path} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
    writer.write(head.encode() + body)
    try:
        return json.loads((await reader.read()).partition(b"\r\n\r\n")[2])
    finally:
        writer.close()


async def misbehave(fault):
    match fault:
        case "freeze":
            os.kill(os.getpid(), signal.SIGSTOP)
        case "spin":
            while True:
                time.monotonic()
        case "crash":
            print(f"dying with the key {os.environ['FRUGAL_API_KEY']}")
            os._exit(3)
        case "flood":
            while True:
                await send(type="reply", id="nobody's", cancelled=True)
        case "rubbish":
            await socket.send(b"\xc1 not msgpack")
        case "invalid":
            await send(type="reply", id=7, search="hits")
        case "two frames":
            await socket.send_multipart([b"", msgpack.packb({"type": "heartbeat"})])
        case "oversize":
            await socket.send(bytes(33 * 2**20))
        case "hoard":
            hoard.append(os.urandom(2**20) * 200)
        case "print":
            print('{"jsonrpc": "2.0", "id": 1, "result": {}}\n' * 5000)
            return
        case "escape":  # As Chromium does: a grandchild in a session of its own, then frozen.
            subprocess.run(["sh", "-c", "setsid sh -c 'kill -STOP $$' &"], check=True)
            return
    await asyncio.sleep(3600)


async def serve(request):
    try:
        step = await ask_provider(request)
        if step.get("deaf"):
            del running[request["id"]]
        if "fault" in step:
            await misbehave(step["fault"])
        await asyncio.sleep(step.get("delay", 0))
        await send(type="reply", id=request["id"], unknown_field=1, **step["reply"])
    except asyncio.CancelledError:
        await send(type="reply", id=request["id"], cancelled=True)


async def beat():
    while True:
        await asyncio.sleep(0.2)
        await send(type="heartbeat")


async def main():
    options = json.loads(os.environ["FRUGAL_OPTIONS"])
    socket.connect(os.environ["FRUGAL_ENDPOINT"])
    hello = {"version": 1, "token": os.environ["FRUGAL_WORKER_TOKEN"]} | options.get("hello", {})
    await send(type="hello", **hello)
    await send(type="from a later version")
    running["beat"] = asyncio.create_task(beat())
    while True:
        message = msgpack.unpackb(await socket.recv())
        if message["type"] == "request":
            running[message["id"]] = asyncio.create_task(serve(message))
        elif message["type"] == "cancel" and message["id"] in running:
            running.pop(message["id"]).cancel()
        elif message["type"] == "stop":
            os._exit(0)


asyncio.run(main())
