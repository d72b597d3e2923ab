"""Why a peer cannot be reached, and what to do about it."""

import socket
import ssl
from typing import NamedTuple

from hub.net.tls import CaFileError
from storage.translatable import msg, text_of

_START_IT = msg("Start it, or check the host and port in the url")

# OpenSSL's X509_V_ERR codes.
_NOT_YET_VALID, _EXPIRED = 9, 10
_OTHER_NAME, _OTHER_ADDRESS = 62, 64


class Failure(NamedTuple):
    cause: str
    cure: str

    @property
    def text(self) -> str:
        """The cause and the cure as one translatable text."""
        return msg("{problem}. {cure}", problem=self.cause, cure=self.cure)


def diagnose(error: BaseException) -> Failure:
    """Return the cause and the cure for an error in opening a connection."""
    match error:
        case CaFileError():
            cause = text_of(error)
            cure = msg("Put the certificate there as PEM text (BEGIN CERTIFICATE), or correct `ca_file`")
        case ssl.SSLCertVerificationError():
            return _bad_certificate(error)
        case ssl.SSLError():
            return _bad_handshake(error)
        case socket.gaierror():
            cause = msg("its host name cannot be looked up ({reason})", reason=error.strerror)
            cure = msg(
                "Check the name's spelling in the url and this machine's DNS, or write the IP address instead"
            )
        case ConnectionRefusedError():
            cause, cure = msg("nothing listens there"), _START_IT
        case TimeoutError():
            cause, cure = msg("no answer"), msg("Check the host, and any firewall on the way")
        case ConnectionResetError():  # how asyncio reports a port that hangs up on a TLS greeting
            cause = msg("it hung up")
            cure = msg("Check the port in the url, and its scheme: wss:// and https:// need TLS there")
        case OSError() if error.strerror:
            cause, cure = msg("cannot connect ({reason})", reason=error.strerror), _START_IT
        case OSError():  # a name such as localhost has several addresses, and each has failed
            cause, cure = msg("cannot connect"), _START_IT
        case _:
            cause = msg("it does not answer as a WebSocket server")
            cure = msg("Check the port and scheme in the url")
    return Failure(cause, cure)


def _bad_certificate(error: ssl.SSLCertVerificationError) -> Failure:
    if error.verify_code in (_NOT_YET_VALID, _EXPIRED):
        has_expired = error.verify_code == _EXPIRED
        cause = msg("its certificate has expired") if has_expired else msg("its certificate is not valid yet")
        cure = msg("Check this machine's clock. If that is right, renew the certificate")
    elif error.verify_code in (_OTHER_NAME, _OTHER_ADDRESS):
        cause = msg("its certificate is for another host")
        cure = msg(
            "Write the host in the url as the certificate has it, or make a certificate that lists this one"
        )
    else:
        cause = msg("its certificate is not trusted ({reason})", reason=error.verify_message)
        cure = msg("If it is your own, set `ca_file` to a copy of it, or of its CA's certificate")
    return Failure(cause, cure)


def _bad_handshake(error: ssl.SSLError) -> Failure:
    reason = (getattr(error, "reason", None) or "").lower().replace("_", " ")
    if reason in ("wrong version number", "record layer failure", "packet length too long"):
        cure = msg("Write ws:// or http:// in the url, or give its TLS port")
        return Failure(msg("it does not speak TLS"), cure)
    return Failure(
        msg("the TLS handshake failed ({reason})", reason=reason or msg("no reason given")),
        msg("Check that it serves this host name with TLS 1.2 or later, and asks for no client certificate"),
    )
