"""An MCP server on stdio that does what its query says. A hit's title is its process id."""

import json
import os
import sys
import time
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(*values, **more):
    return {"content": [{"type": "text", "text": value} for value in values], **more}


def call(query):
    if log := os.environ.get("CALL_LOG"):
        with Path(log).open("a") as file:
            print(query, file=file)
    rows = [{"url": f"https://example.org/{n}", "title": str(os.getpid())} for n in (1, 2)]
    match query:
        case "die":
            sys.exit(1)
        case "hang":
            time.sleep(600)
        case "flood":
            return text("x" * 30_000_000)
        case "leak":
            print("my key is", os.environ["OWN_KEY"], file=sys.stderr, flush=True)
            return text(f"bad key {os.environ['OWN_KEY']}", isError=True)
        case "ask":
            send(id="ours", method="roots/list")
            assert "error" in json.loads(input())
        case "structured":
            return text("Two hits", structuredContent={"results": rows})
        case "blocks":
            return text(*map(json.dumps, rows))
    return text(json.dumps({"results": rows}))


print("A banner that is not JSON", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    match request["method"]:
        case "initialize":
            send(id=request["id"], result={"protocolVersion": "2025-06-18", "capabilities": {}})
        case "tools/list":
            send(id=request["id"], result={"tools": [{"name": "search"}]})
        case "tools/call":
            send(id=request["id"], result=call(request["params"]["arguments"]["query"]))
