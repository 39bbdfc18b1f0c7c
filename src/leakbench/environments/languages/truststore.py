"""The certificates that this machine trusts, in the form that a JDK reads.

A JDK from conda-forge knows only its own list, and so fails behind a mirror or proxy that
every other tool on the machine accepts.
"""

import hashlib
import ssl
import struct

PASSWORD = "leakbench"  # the format wants one; the file holds nothing secret

_MAGIC, _VERSION, _TRUSTED_CERTIFICATE = 0xFEEDFEED, 2, 2
_SALT = b"Mighty Aphrodite"  # fixed by the JKS format


def system_truststore() -> bytes | None:
    """A JKS file, or None where the machine has no bundle. SSL_CERT_FILE is honoured."""
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    if not certificates:
        return None
    body = struct.pack(">III", _MAGIC, _VERSION, len(certificates))
    for number, der in enumerate(certificates):
        body += struct.pack(">I", _TRUSTED_CERTIFICATE) + _text(f"ca{number}")
        body += struct.pack(">Q", 0) + _text("X.509") + struct.pack(">I", len(der)) + der
    return body + hashlib.sha1(PASSWORD.encode("utf-16-be") + _SALT + body).digest()


def _text(value: str) -> bytes:
    return struct.pack(">H", len(value)) + value.encode()
