"""Tries a link without giving its bot an event or passing on an action."""

import asyncio
from collections.abc import Mapping

from downstream.websocket import ADVICE
from hub.addons.in_relay import RelayContext
from hub.config import LinkConfig
from hub.findings import Finding
from hub.madeup import FIRST_MADE_UP_ID
from hub.net.dialer import bearer, keep_dialling
from hub.net.failures import Failure, diagnose
from hub.net.socket import Socket
from hub.operations import OPERATOR
from observe.doctor import check_stopped
from observe.operations.catalog import DOCTOR
from observe.operations.results import FindingItem, finding_item
from onebot_hub.config import Config
from storage.background import spawn
from storage.translatable import join, msg

PATIENCE_S = 8
HANG_UP_S = 0.5
"""Some bots accept the upgrade and only then check the token."""


async def findings_on(link: LinkConfig, ctx: RelayContext, config: Config) -> list[FindingItem]:
    """Return what `doctor` finds if the hub runs this link as it is, and otherwise try the link."""
    running = next((one for one in ctx.relay.links() if one.name == link.name), None)
    is_in_use = running and all(
        getattr(running.config, key) == getattr(link, key)
        for key in ("type", "url", "token", "secret", "ca_file")
    )
    if running and is_in_use and (link.listens or running.state == "connected"):
        findings = (await ctx.call(DOCTOR, OPERATOR))["items"]
        return [finding for finding in findings if finding["subject"] == link.name]
    return [finding_item(await _try(link, config))]


async def _try(link: LinkConfig, config: Config) -> Finding:
    if link.type == "ws-dial":
        return await _dial(link)
    address = link.address
    if not link.listens:
        return (await check_stopped([], [(link.name, address)]))[-1]
    if any((kind, one.endpoint) == (link.type, address.endpoint) for _, kind, one in config.listeners()):
        return Finding("ok", link.name, msg("the hub has port {port} already", port=address.port))
    return (await check_stopped([(link.name, address)], []))[-1]


async def _dial(link: LinkConfig) -> Finding:
    """Dial as the account that probes use: the real one would look online to the bot."""
    self_id = link.probe_self_id or str(FIRST_MADE_UP_ID)
    found: asyncio.Queue[Finding] = asyncio.Queue()

    async def headers() -> Mapping[str, str]:
        return {"X-Self-ID": self_id, "X-Client-Role": "Universal", **bearer(link.token)}

    async def stay(socket: Socket) -> None:
        try:
            async with asyncio.timeout(HANG_UP_S):
                why = await socket.run(lambda frame: None, PATIENCE_S)
        except TimeoutError:
            await socket.finish("it was only a test")
            text = msg("{address} accepts the connection", address=link.address)
            found.put_nowait(Finding("ok", link.name, text))
        else:
            cure = msg(
                "A bot that takes only its own account, as Koishi does, refuses the test's, {self_id}. "
                "To test it, give it a second account and set `probe_self_id` to that",
                self_id=self_id,
            )
            text = msg("it answered, and then: {why}", why=why)
            found.put_nowait(Finding("warning", link.name, text, cure, code="hangs_up"))

    def failed(why: Failure) -> None:
        found.put_nowait(_unreachable(link, why))

    dial = keep_dialling(link.url, link.ca_file, headers, stay, failed, ADVICE)
    dialling = spawn(f"trying {link.name}", dial)
    try:
        async with asyncio.timeout(PATIENCE_S):
            return await found.get()
    except TimeoutError as error:
        return _unreachable(link, diagnose(error))
    finally:
        dialling.cancel()
        await asyncio.wait([dialling])


def _unreachable(link: LinkConfig, why: Failure) -> Finding:
    return Finding("error", link.name, join(": ", (link.address, why.text)), code="unreachable")
