"""Which certificates the hub trusts when it dials or posts."""

import ssl
from functools import cache, lru_cache
from pathlib import Path

from hub.library_messages import mark
from storage.translatable import msg


class CaFileError(OSError):
    """The file that `ca_file` names cannot be used; the message says why."""


def tls_context(url: str, ca_file: str) -> ssl.SSLContext | None:
    """Return the context for connecting to `url`, or None if it has no TLS. Raises CaFileError."""
    if not url.lower().startswith(("wss://", "https://")):
        return None
    if not ca_file:
        return _trusting_the_system()
    try:
        return _trusting(ca_file, Path(ca_file).stat().st_mtime_ns)
    except ssl.SSLError:
        raise CaFileError(msg("{ca_file} holds no certificate in PEM form", ca_file=ca_file)) from None
    except (OSError, ValueError) as error:
        reason = mark(getattr(error, "strerror", str(error)))
        raise CaFileError(msg("cannot read {ca_file} ({reason})", ca_file=ca_file, reason=reason)) from None


@cache
def _trusting_the_system() -> ssl.SSLContext:
    return ssl.create_default_context()


@lru_cache(maxsize=32)
def _trusting(ca_file: str, changed_ns: int) -> ssl.SSLContext:
    """Return a context that trusts the file. `changed_ns` makes the cache miss once it has been renewed."""
    # Not the default context: from Python 3.13 on it refuses most home-made CAs for lacking an extension.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the peer's own certificate is enough
    context.load_verify_locations(ca_file)
    return context
