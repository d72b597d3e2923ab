"""Imports aiohttp without the 4 MB of certificates and tables that a relay may never need."""

import importlib
import mimetypes
import os
import ssl
import sys
from typing import Any

_WHILE_IMPORTING = {
    "SSL_CERT_FILE": os.devnull,  # aiohttp reads the system's certificates twice as it is imported
    "FROZENLIST_NO_EXTENSIONS": "1",  # its extension loads the C++ library, for lists of a few callbacks
}


class _LateContext(ssl.SSLContext):
    """A client's context that reads the system's certificates for its first connection."""

    _has_certificates = False

    def wrap_bio(self, *arguments: Any, **keywords: Any) -> ssl.SSLObject:
        if not self._has_certificates:
            self.load_default_certs()
            self._has_certificates = True
        return super().wrap_bio(*arguments, **keywords)


def import_aiohttp() -> None:
    """Import aiohttp, unless that has happened. It then verifies servers just as it does otherwise."""
    if "aiohttp" in sys.modules:
        return
    before = {name: os.environ[name] for name in _WHILE_IMPORTING if name in os.environ}
    os.environ.update(_WHILE_IMPORTING)
    # Its server would have the system's list of file types read, which it does not use. A guess reads that.
    has_types, mimetypes.inited = mimetypes.inited, True
    try:
        importlib.import_module("aiohttp.web")
        connector = vars(importlib.import_module("aiohttp.connector"))
    finally:
        mimetypes.inited = has_types
        for name in _WHILE_IMPORTING:
            del os.environ[name]
        os.environ.update(before)
    # aiohttp has no setting for its default context. Without this one, HTTPS would fail, not go unverified.
    if usual := connector.get("_SSL_CONTEXT_VERIFIED"):
        late = connector["_SSL_CONTEXT_VERIFIED"] = _LateContext(ssl.PROTOCOL_TLS_CLIENT)
        late.verify_flags = usual.verify_flags
        late.set_alpn_protocols(["http/1.1"])
