"""Why a peer cannot be reached, and what to do about it."""

import socket
import ssl
from typing import NamedTuple

from hub.net.tls import CaFileError

_START_IT = "Start it, or check the host and port in the url"

# OpenSSL's X509_V_ERR codes.
_NOT_YET_VALID, _EXPIRED = 9, 10
_OTHER_NAME, _OTHER_ADDRESS = 62, 64


class Failure(NamedTuple):
    cause: str
    cure: str

    def __str__(self) -> str:
        return f"{self.cause}. {self.cure}"


def diagnose(error: BaseException) -> Failure:
    """Return the cause and the cure for an error in opening a connection."""
    if isinstance(error, CaFileError):
        return Failure(
            str(error), "Put the certificate there as PEM text (BEGIN CERTIFICATE), or correct `ca_file`"
        )
    if isinstance(error, ssl.SSLCertVerificationError):
        return _bad_certificate(error)
    if isinstance(error, ssl.SSLError):
        return _bad_handshake(error)
    if isinstance(error, socket.gaierror):
        return Failure(
            f"its host name cannot be looked up ({error.strerror})",
            "Check the name's spelling in the url and this machine's DNS, or write the IP address instead",
        )
    if isinstance(error, ConnectionRefusedError):
        return Failure("nothing listens there", _START_IT)
    if isinstance(error, TimeoutError):
        return Failure("no answer", "Check the host, and any firewall on the way")
    if isinstance(error, ConnectionResetError):  # how asyncio reports a port that hangs up on a TLS greeting
        return Failure(
            "it hung up", "Check the port in the url, and its scheme: wss:// and https:// need TLS there"
        )
    if isinstance(error, OSError):  # without a text when a name such as localhost has several addresses
        return Failure(
            f"cannot connect ({error.strerror})" if error.strerror else "cannot connect", _START_IT
        )
    return Failure("it does not answer as a WebSocket server", "Check the port and scheme in the url")


def _bad_certificate(error: ssl.SSLCertVerificationError) -> Failure:
    if error.verify_code in (_NOT_YET_VALID, _EXPIRED):
        cause = "has expired" if error.verify_code == _EXPIRED else "is not valid yet"
        return Failure(
            f"its certificate {cause}", "Check this machine's clock. If that is right, renew the certificate"
        )
    if error.verify_code in (_OTHER_NAME, _OTHER_ADDRESS):
        return Failure(
            "its certificate is for another host",
            "Write the host in the url as the certificate has it, or make a certificate that lists this one",
        )
    return Failure(
        f"its certificate is not trusted ({error.verify_message})",
        "If it is your own, set `ca_file` to a copy of it, or of its CA's certificate",
    )


def _bad_handshake(error: ssl.SSLError) -> Failure:
    reason = (getattr(error, "reason", None) or "no reason given").lower().replace("_", " ")
    if reason in ("wrong version number", "record layer failure", "packet length too long"):
        return Failure("it does not speak TLS", "Write ws:// or http:// in the url, or give its TLS port")
    return Failure(
        f"the TLS handshake failed ({reason})",
        "Check that it serves this host name with TLS 1.2 or later, and asks for no client certificate",
    )
