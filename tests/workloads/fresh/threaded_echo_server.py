"""Echoes messages with a thread per connection; clean because threads and sockets end."""

import os
import socket
import socketserver
import threading
import time


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(self.rfile.read())


def setup():
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def step(server):
    with socket.create_connection(server.server_address) as client:
        client.sendall(os.urandom(12_000))
        client.shutdown(socket.SHUT_WR)
        while client.recv(4096):
            pass
    time.sleep(0.01)
