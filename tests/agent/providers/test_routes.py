"""Every name here resolves to loopback, where the test's own service and proxy listen."""

import asyncio
import socket
from collections import deque

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agent.abilities.mcp_servers.spec import ServerConfig
from agent.abilities.mcp_servers.transports import _http_client
from agent.media.service import Service
from agent.providers.clients import is_local
from agent.providers.config import ProviderConfig
from agent.providers.connection import Connection


@pytest.fixture
async def ports(monkeypatch):
    """Those of the service and of the system's proxy, which each answer with their own name."""

    async def to_loopback(host, port, **_):
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port))]

    def server(name):
        async def answer(request):
            return web.Response(text=name)

        return RawTestServer(answer)

    async with server("direct") as service, server("proxy") as proxy:
        monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", to_loopback)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", "nothing.test")
        yield service.port, proxy.port


async def routes(url, proxy=""):
    """Who answered chat or embeddings, and who a media service."""
    config = ProviderConfig(base_url=url, proxy=proxy)
    connection = Connection(config)
    answers = [await connection.post("/", {}), await Service.of("a/m", {"a": config}).post("/", json={})]
    await connection.close()
    return [answer.body.decode() for answer in answers]


@pytest.mark.parametrize(
    ("host", "route"),
    [("127.0.0.1", "direct"), ("gpu.lan", "direct"), ("ollama", "direct"), ("api.provider.test", "proxy")],
)
async def test_every_kind_of_service_takes_the_same_route(ports, host, route):
    url = f"http://{host}:{ports[0]}"
    async with _http_client(ServerConfig(url=url, tools=["*"], permissions=["all"]), deque()) as mcp:
        assert [*await routes(url), (await mcp.post(url)).text] == [route] * 3


async def test_a_providers_own_setting_overrules_the_rule(ports):
    assert await routes(f"http://api.provider.test:{ports[0]}", "none") == ["direct"] * 2
    assert await routes(f"http://gpu.lan:{ports[0]}", f"http://127.0.0.1:{ports[1]}") == ["proxy"] * 2


def test_the_local_network_is_told_by_address_or_by_name():
    """These hosts are only classified."""
    local = "192.168.1.5 10.0.0.2 100.64.0.7 ::1 fd00::1 localhost nas.local host.docker.internal"
    others = "1.2.3.4 2400::1 api.deepseek.com lan.example.com"
    assert [host for host in f"{local} {others}".split() if is_local(host)] == local.split()
