"""Serves JSON calls on loopback; clean because each connection is closed and forgotten."""

import asyncio
import json
import random


async def handle(reader, writer):
    request = json.loads(await reader.readline())
    writer.write(json.dumps({"result": sorted(request["params"])}).encode())
    await writer.drain()
    writer.close()


async def call(address):
    reader, writer = await asyncio.open_connection(*address)
    params = [random.random() for _ in range(random.randint(10, 400))]
    writer.write(json.dumps({"params": params}).encode() + b"\n")
    json.loads(await reader.read())
    writer.close()
    await writer.wait_closed()


async def setup():
    return await asyncio.start_server(handle, "127.0.0.1", 0)


async def step(server):
    await asyncio.gather(*(call(server.sockets[0].getsockname()) for _ in range(3)))
    await asyncio.sleep(0.02)
