"""The phone's page and its WebSocket, over TLS and behind the key."""

import asyncio
import io
import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import ifaddr
import segno
import uvicorn
import websockets  # noqa: F401  Without it, uvicorn would start and then refuse the link.
from fastapi import FastAPI, WebSocket, WebSocketDisconnect
from fastapi.staticfiles import StaticFiles

from cbir_nav import web
from cbir_nav.live.phone.credentials import Credentials, kept_credentials
from cbir_nav.live.phone.link import Link
from cbir_nav.live.phone.protocol import MAX_MESSAGE_BYTES
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.web.guard import Guard
from cbir_nav.web.listening import listen, origin

_CLOSING_S = 2.0


@contextmanager
def serving(link: Link, host: str, port: int, monitor: Monitor) -> Iterator[str]:
    """Within the block a thread serves the phone. Gives the text that says how to connect."""
    credentials = kept_credentials()
    config = uvicorn.Config(
        _make_app(link, Guard(host, credentials.key), monitor),
        log_level="error",
        lifespan="off",
        proxy_headers=False,
        ssl_certfile=credentials.pem,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=1,
    )
    config.load()
    server = uvicorn.Server(config)
    with listen(host, port) as listener:
        # Connections inherit this. Without it, each small block of sound would wait for the next.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield invitation(host, *listener.getsockname()[:2], credentials=credentials)
        finally:
            server.should_exit = True
            thread.join(_CLOSING_S)


def invitation(host: str, address: str, port: int, *, credentials: Credentials) -> str:
    """The address to open, also as a QR code. `address` is the one that `host` was bound to."""
    bound = ipaddress.ip_address(address)
    hosts = _own_addresses() if bound.is_unspecified else [host]
    first, *others = (f"{origin('https', name, port)}/?key={credentials.key}" for name in hosts)
    segno.make(first).terminal(code := io.StringIO(), compact=True)
    lines = [f"{code.getvalue()}Open this on the phone: {first}", *(f"or {url}" for url in others)]
    lines.append(
        f"Its browser warns of the certificate, whose SHA-256 is {credentials.fingerprint}"
    )
    if bound.is_loopback:
        lines.append("Only this machine can reach it. For a phone on Wi-Fi, add --host 0.0.0.0")
    return "\n".join(lines)


def _own_addresses() -> list[str]:
    found = [ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips]
    plain = [address for address in found if isinstance(address, str)]  # IPv6's are tuples.
    return [a for a in plain if not ipaddress.ip_address(a).is_loopback] or ["localhost"]


def _make_app(link: Link, guard: Guard, monitor: Monitor) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard)

    @app.websocket("/{path:path}")  # Any path, since that middleware sees no WebSocket.
    async def talk(client: WebSocket) -> None:
        if guard.refusal(client):
            await client.close()
        else:
            await client.accept()
            await _carry(client, link, monitor)

    app.mount("/web/data", StaticFiles(directory=_data(web.__file__), follow_symlink=True))
    app.mount("/", StaticFiles(directory=_data(__file__), html=True, follow_symlink=True))
    return app


def _data(module_file: str) -> Path:
    return Path(module_file).with_name("data")


async def _carry(client: WebSocket, link: Link, monitor: Monitor) -> None:
    loop, outbox = asyncio.get_running_loop(), asyncio.Queue[str | bytes | int]()

    def send(message: str | bytes | int) -> None:
        with suppress(RuntimeError):  # The server has ended.
            loop.call_soon_threadsafe(outbox.put_nowait, message)

    phone, sender = link.connect(send), asyncio.create_task(_deliver(outbox, client))
    try:
        while (event := await client.receive())["type"] == "websocket.receive":
            with monitor.surviving("the phone"):
                link.receive(phone, event.get("text") or event.get("bytes") or "")
    finally:
        link.disconnect(phone)
        sender.cancel()


async def _deliver(outbox: asyncio.Queue[str | bytes | int], client: WebSocket) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        while not isinstance(message := await outbox.get(), int):
            await (
                client.send_text(message)
                if isinstance(message, str)
                else client.send_bytes(message)
            )
        await client.close(message)
