"""Answers HTTP on loopback; leaks because metrics are labelled by the raw, unique path."""

import asyncio
import collections
import uuid

HITS = collections.Counter()


async def handle(reader, writer):
    head = await reader.readuntil(b"\r\n\r\n")
    method, path, _ = head.decode().split(" ", 2)
    HITS[method, path, 200] += 1
    writer.write(b"HTTP/1.0 200 OK\r\n\r\nshipped")
    await writer.drain()
    writer.close()


async def setup():
    return await asyncio.start_server(handle, "127.0.0.1", 0)


async def step(server):
    reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
    writer.write(f"GET /orders/{uuid.uuid4()} HTTP/1.0\r\n\r\n".encode())
    await reader.read()
    writer.close()
    await writer.wait_closed()
    await asyncio.sleep(0.005)
