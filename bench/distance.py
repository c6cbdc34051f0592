"""Puts a server at a distance: a TCP relay that delays all bytes, and each new connection by a round trip."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float, opens_at: float) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await reader.read(1 << 16):
            # The first bytes could not have been sent before the handshake had ended.
            opens_at = max(loop.time(), opens_at + 1e-6)
            loop.call_at(opens_at + delay, writer.write, chunk)
    await asyncio.sleep(max(opens_at - loop.time(), 0) + delay + 0.001)
    writer.close()


@contextmanager
def at_a_distance(url: str, round_trip: float, address: str) -> Iterator[str]:
    """Gives a URL on this machine's `address` that leads to the server."""
    server = urlsplit(url)

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        opens_at = loop.time() + round_trip
        try:
            far_reader, far_writer = await asyncio.open_connection(server.hostname, server.port)
        except OSError:
            writer.close()
            return
        await asyncio.gather(
            carry(reader, far_writer, round_trip / 2, opens_at), carry(far_reader, writer, round_trip / 2, 0)
        )

    loop = asyncio.new_event_loop()
    listener = loop.run_until_complete(asyncio.start_server(relay, address, 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://{address}:{listener.sockets[0].getsockname()[1]}{server.path}"
    finally:
        loop.call_soon_threadsafe(listener.close)
