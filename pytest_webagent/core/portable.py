"""Make texts and file names the same on every machine, so that equal episodes compare equal."""

import hashlib
import re

_LOOPBACK_PORT = re.compile(
    r"(\b127(?:\.\d{1,3}){3}|\blocalhost|\[::1\]|%2F127\.0\.0\.1|%2Flocalhost)(?::|%3A)\d{1,5}\b"
)


def without_ports(text: str) -> str:
    """Drop the port of each loopback address: a test server gets a new one on every run."""
    return _LOOPBACK_PORT.sub(r"\1", text)


def file_name(identity: str) -> str:
    """Return a readable file name for `identity` that is distinct and valid on any file system."""
    readable = re.sub(r"[^a-z0-9]+", "-", identity.lower()).strip("-")[:70].rstrip("-")
    checksum = hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{readable}-{checksum}" if readable else checksum
