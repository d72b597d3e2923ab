"""Dialling and posting to real TLS servers on loopback, and the cure for each way in which that fails."""

import asyncio
import codecs
import ipaddress
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import ValidationError

from hub.config import LinkConfig
from tests.downstream.away import reload
from tests.rig import SELF_ID, group_message, until
from tests.rig.cures import cured
from tests.rig.waiting import free_port

KINDS = ["upstream", "ws-dial", "http-post"]
LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
PEM = serialization.Encoding.PEM


def certify(file, host=LOOPBACK, days=(-1, 1), ca=None):
    """Write a certificate to `file` and its key beside it. Without `ca` it is self-signed."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, file.stem)])
    signer, issuer = ca or (key, name)
    start, end = (datetime.now(UTC) + timedelta(days=day) for day in days)
    certificate = (
        x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number(), start, end)
        .add_extension(x509.SubjectAlternativeName([host]), critical=False)
        .add_extension(x509.BasicConstraints(ca=ca is None, path_length=None), critical=True)
        .sign(signer, hashes.SHA256())
    )
    file.write_bytes(certificate.public_bytes(PEM))
    secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.with_suffix(".key").write_bytes(secret)
    return key, name


class Scene:
    """A hub that dials or posts to one server, as an upstream or as a link."""

    def __init__(self, rig, kind):
        self.rig, self.kind, self.port = rig, kind, free_port()
        self.certificate = rig.folder / "server.pem"
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.table = {"name": "peer", "type": "ws-dial" if kind == "upstream" else kind, "url": self.url()}
        self.received = []

    def url(self, host="127.0.0.1", secure=True):
        return f"{'http' if self.kind == 'http-post' else 'ws'}{'s' if secure else ''}://{host}:{self.port}/"

    def renew(self, **fields):
        certify(self.certificate, **fields)
        self.context.load_cert_chain(self.certificate, self.certificate.with_suffix(".key"))

    async def start(self, secure=True, **keys):
        app = web.Application()
        app.router.add_route("*", "/", self._handle)
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        await runner.setup()
        self.rig.cleanup.push_async_callback(runner.cleanup)
        await web.TCPSite(
            runner, "127.0.0.1", self.port, ssl_context=self.context if secure else None
        ).start()
        self.table |= keys
        if self.kind == "upstream":
            await self.rig.start_hub(upstream=[self.table])
        else:
            await self.rig.start(downstream=[self.table])

    async def _handle(self, request):
        if request.method == "POST":
            self.received.append(await request.text())
            return web.Response(status=204)
        peer = web.WebSocketResponse()
        await peer.prepare(request)
        if self.kind == "upstream":
            await peer.send_json({"post_type": "meta_event", "self_id": SELF_ID})
        async for message in peer:
            self.received.append(message.data)
        return peer

    @property
    def peer(self):
        relay = self.rig.hub.relay
        return relay.accounts["peer"].upstream if self.kind == "upstream" else relay.link("peer")

    async def fails(self, cause, cure):
        await until(lambda: cause in self.peer.problem)
        if self.kind == "http-post":  # a post meets the same fault as the knock did
            self.peer.problem = ""
            await self.rig.qq.push(group_message("held"))
            await until(lambda: cause in self.peer.problem)
        assert cure in self.peer.cure and self.peer.problem.endswith(f". {self.peer.cure}")
        assert "Start it" not in self.peer.problem and not self.received

    async def works(self, **keys):
        if self.kind == "http-post":
            await until(lambda: self.peer.queued)
        self.table |= keys
        await reload(self.rig)
        await until(lambda: self.peer.state == "connected")
        if self.kind != "upstream":
            await self.rig.qq.push(group_message("arrives"))
            await until(lambda: any("arrives" in frame for frame in self.received))


@pytest.fixture(params=KINDS)
def scene(rig, request):
    return Scene(rig, request.param)


async def test_a_self_signed_certificate_is_trusted_once_ca_file_names_it(scene):
    scene.renew()
    await scene.start()
    await scene.fails("its certificate is not trusted (self", "set `ca_file`")
    copy = scene.rig.folder / "证书.pem"  # as Notepad saves it
    copy.write_bytes(codecs.BOM_UTF8 + scene.certificate.read_bytes().replace(b"\n", b"\r\n"))
    async with cured(scene.rig, "unreachable", "set `ca_file`"):
        await scene.works(ca_file=str(copy))


@pytest.mark.parametrize("trusted", ["ca.pem", "server.pem"])
async def test_a_certificate_from_a_private_ca_is_trusted_by_either_file_and_by_no_other(rig, trusted):
    scene = Scene(rig, "ws-dial")
    scene.renew(ca=certify(rig.folder / "ca.pem"))
    certify(rig.folder / "other.pem")
    await scene.start(ca_file=str(rig.folder / "other.pem"))
    await scene.fails("its certificate is not trusted", "its CA's certificate")
    await scene.works(ca_file=str(rig.folder / trusted))


async def test_an_expired_certificate_works_once_it_is_renewed_in_place(scene):
    scene.renew(days=(-2, -1))
    await scene.start(ca_file=str(scene.certificate))
    await scene.fails("its certificate has expired", "renew the certificate")
    scene.renew()
    await scene.works()


async def test_a_certificate_for_another_host_works_under_that_name(scene):
    scene.renew(host=x509.DNSName("localhost"))
    await scene.start(ca_file=str(scene.certificate))
    await scene.fails("its certificate is for another host", "as the certificate has it")
    await scene.works(url=scene.url("localhost"))


async def test_a_port_without_tls_works_under_the_plain_scheme(scene):
    await scene.start(secure=False)
    await scene.fails("it does not speak TLS", "ws:// or http://")
    await scene.works(url=scene.url(secure=False))


async def test_a_name_that_cannot_be_looked_up_is_cured_by_the_address(scene, monkeypatch):
    def look_up(host, *rest, real=socket.getaddrinfo, **keys):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(host, *rest, **keys)

    assert isinstance(asyncio.get_running_loop(), asyncio.BaseEventLoop), "uvloop would ask the real DNS"
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    await scene.start(secure=False, url=scene.url("bot.invalid", secure=False))
    await scene.fails("its host name cannot be looked up", "write the IP address")
    await scene.works(url=scene.url(secure=False))


async def test_a_ca_file_that_goes_missing_is_named_and_can_be_put_back(rig):
    scene = Scene(rig, "ws-dial")
    scene.renew(days=(-2, -1))
    await scene.start(ca_file=str(scene.certificate))
    scene.certificate.unlink()
    await scene.fails(f"cannot read {scene.certificate}", "correct `ca_file`")
    scene.renew()
    await scene.works()


@pytest.mark.parametrize(
    ("scheme", "file", "error"),
    [
        ("wss", "missing.pem", "cannot read"),
        ("wss", "server.key", "holds no certificate in PEM form"),
        ("wss", "", "cannot read"),
        ("ws", "server.pem", "only a wss:// or https:// url"),
        ("wss", None, "whole path"),
    ],
)
def test_a_ca_file_that_cannot_work_is_refused_in_the_config(tmp_path, scheme, file, error):
    certify(tmp_path / "server.pem")
    ca_file = "server.pem" if file is None else str(tmp_path / file)
    with pytest.raises(ValidationError, match=error):
        LinkConfig(name="bot", type="ws-dial", url=f"{scheme}://127.0.0.1:8080/ws", ca_file=ca_file)
