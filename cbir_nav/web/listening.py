"""The socket that a page is served on."""

import socket

from cbir_nav.errors import CbirNavError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise CbirNavError(
            f"cannot listen on {host}, port {port}: {error.strerror}; see --host and --port"
        ) from error


def origin(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
