"""Calls a rig's admin API, as any HTTP client would."""

import json

import aiohttp

from tests.rig import until
from tests.rig.hub import ADMIN_TOKEN

BEARER = {"Authorization": f"Bearer {ADMIN_TOKEN}"}


async def request(rig, method, path, headers=BEARER, **options):
    """Return the status, and the body as text."""
    async with (
        aiohttp.ClientSession() as http,
        http.request(method, rig.hub.admin_url.rstrip("/") + path, headers=headers, **options) as response,
    ):
        return response.status, await response.text()


async def ask(rig, operation, **arguments):
    """Return an operation's result. It asks again while a loaded machine keeps the index behind."""

    async def complete():
        status, body = await request(rig, "POST", f"/api/v1/{operation}", json=arguments)
        assert status == 200, body
        return (result := json.loads(body)).get("complete", True) and result

    return await until(complete)


async def items(rig, operation, **arguments):
    return (await ask(rig, operation, **arguments))["items"]


async def texts(rig, operation="timeline", **arguments):
    return [item["text"] for item in await items(rig, operation, **arguments)]


async def arrive(rig, *events):
    """Push events from upstream, and wait until the hub has them."""
    account = rig.hub.relay.accounts["upstream"]
    wanted = account.events + len(events)
    await rig.qq.push(*events)
    await until(lambda: account.events >= wanted)
