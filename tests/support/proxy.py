"""A loopback proxy that speaks SOCKS5 and HTTP, and sends every name to one loopback site."""

import socket
import socketserver
import threading
from contextlib import suppress


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.site = site
        self.asked = []  # "host:port" for a tunnel, the URL for a plain request
        self.logins = []
        self.place = f"127.0.0.1:{self.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        first = self.request.recv(65536)
        with socket.create_connection((self.server.site.host, self.server.site.port)) as upstream:
            if first.startswith(b"\x05"):
                self._socks(wants_login=2 in first[2:])
            else:
                self.server.asked.append(first.split()[1].decode())
                if first.startswith(b"CONNECT"):
                    self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    method, url, rest = first.split(b" ", 2)
                    upstream.sendall(b" ".join((method, b"/" + url.split(b"/", 3)[3], rest)))
            threading.Thread(target=_pump, args=(upstream, self.request), daemon=True).start()
            _pump(self.request, upstream)

    def _socks(self, wants_login):
        self.request.sendall(b"\x05\x02" if wants_login else b"\x05\x00")
        if wants_login:
            login = self.request.recv(1024)
            self.server.logins.append((login[2 : 2 + login[1]], login[3 + login[1] :]))
            self.request.sendall(b"\x01\x00")
        connect = self.request.recv(1024)
        self.server.asked.append(f"{connect[5:-2].decode()}:{int.from_bytes(connect[-2:])}")
        self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
