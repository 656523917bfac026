"""The link's key and TLS certificate. They are kept, so that a phone's bookmark goes on working."""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path

_KEY_BYTES, _SHORTEST_KEY = 16, 16
_VALID = timedelta(days=800)  # Apple's systems refuse one that lasts over 825.


@dataclass(frozen=True)
class Credentials:
    key: str
    pem: Path
    """The certificate, and its private key."""
    fingerprint: str
    """The certificate's SHA-256, as a browser shows it."""


def kept_credentials() -> Credentials:
    """From the user's state folder, where they are made at first use."""
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    key_file, pem = Path(state, "cbir_nav", "phone.key"), Path(state, "cbir_nav", "phone.pem")
    key = _kept(key_file, lambda: secrets.token_urlsafe(_KEY_BYTES).encode()).strip()
    if len(key) < _SHORTEST_KEY or not key.replace(b"-", b"").replace(b"_", b"").isalnum():
        raise CbirNavError(f"{key_file} does not hold a key: delete it, and a new one is made")
    try:
        certificate = x509.load_pem_x509_certificate(text := _kept(pem, _new_certificate))
        serialization.load_pem_private_key(text, None)
    except (ValueError, TypeError) as error:
        raise CbirNavError(
            f"{pem} must hold a certificate and its private key: delete it, and a new one is made"
        ) from error
    fingerprint = certificate.fingerprint(hashes.SHA256()).hex(" ").upper()
    return Credentials(key.decode(), pem, fingerprint)


def _kept(path: Path, make: Callable[[], bytes]) -> bytes:
    if not path.exists():
        with atomic_path(path) as scratch:
            scratch.touch(0o600)
            scratch.write_bytes(make())
    return path.read_bytes()


def _new_certificate() -> bytes:
    """Self-signed. It names no address, since a hotspot gives another each day."""
    private, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=cbir_nav")
    certificate = (
        x509.CertificateBuilder(name, name, private.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _VALID)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(private, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem) + private.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
