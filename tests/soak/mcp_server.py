"""An MCP server on stdio: `mcp_server.py PORT PATH KEY`.

Its tool asks a mock provider on loopback, so that its requests are logged and meet faults too.
"""

import json
import sys
import threading
from http.client import HTTPConnection, HTTPException

_writing = threading.Lock()


def reply(request, result):
    with _writing:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


def search(request, port, path, key):
    connection = HTTPConnection("127.0.0.1", int(port))
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    try:
        connection.request("POST", path, json.dumps(request["params"]["arguments"]), headers)
        response = connection.getresponse()
        text, failed = response.read().decode(errors="replace"), response.status != 200
    except (OSError, HTTPException) as error:
        text, failed = type(error).__name__, True
    connection.close()
    reply(request, {"content": [{"type": "text", "text": text}], "isError": failed})


def main():
    for request in map(json.loads, sys.stdin):
        match request.get("method"):
            case "initialize":
                reply(request, {"protocolVersion": request["params"]["protocolVersion"]})
            case "tools/list":
                reply(request, {"tools": [{"name": "search", "inputSchema": {"type": "object"}}]})
            case "tools/call":
                threading.Thread(target=search, args=(request, *sys.argv[1:]), daemon=True).start()


if __name__ == "__main__":
    main()
