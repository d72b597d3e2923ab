import asyncio
import ssl
import sys

from tests.hub.net.test_tls import certify
from tests.rig.processes import environment

CLIENT = """
import asyncio, os, sys
from hub.net.light_import import import_aiohttp

before = dict(os.environ)
import_aiohttp()
import aiohttp

async def main():
    print(before == os.environ, aiohttp.connector._SSL_CONTEXT_VERIFIED.cert_store_stats()["x509"])
    async with aiohttp.ClientSession() as http:
        for url in sys.argv[1:]:
            try:
                print((await http.get(url)).status)
            except aiohttp.ClientConnectorCertificateError:
                print("refused")

asyncio.run(main())
"""


async def answer(reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
    writer.close()


async def serve(certificate):
    certify(certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return await asyncio.start_server(answer, "127.0.0.1", 0, ssl=context)


async def test_no_certificate_is_read_until_a_request_and_then_only_a_trusted_server_passes(tmp_path):
    async with await serve(tmp_path / "known.pem") as known, await serve(tmp_path / "other.pem") as other:
        urls = [f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/" for server in (known, other)]
        trusting = environment() | {"SSL_CERT_FILE": str(tmp_path / "known.pem")}
        client = await asyncio.create_subprocess_exec(
            sys.executable, "-c", CLIENT, *urls, env=trusting, stdout=asyncio.subprocess.PIPE
        )
        output, _ = await client.communicate()
    assert output.split() == [b"True", b"0", b"204", b"refused"]
