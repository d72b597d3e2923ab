"""Checks that a cure which `doctor` prints really cures."""

import contextlib
import inspect
from dataclasses import asdict

from hub.operations import OPERATOR
from storage.translatable import Translatable
from tests.rig.hub import Rig
from tests.rig.waiting import until


async def troubles(source):
    """Return the warnings and errors as dicts, from a rig's `doctor` or a function that returns findings."""
    if isinstance(source, Rig):
        found = (await source.hub.operations.call("doctor", OPERATOR, {}))["items"]
    else:
        found = await found if inspect.isawaitable(found := source()) else found
    found = [one if isinstance(one, dict) else asdict(one) for one in found]
    return [one for one in found if one["level"] != "ok"]


@contextlib.asynccontextmanager
async def cured(source, code, words=""):
    """Wait for the finding `code`, whose text or cure holds `words`, and give it to the block.

    The block does what the cure says. Then the finding must go, and no new one may stay in its place.
    A hub's finding must also have stayed translatable, which an f-string or `+` on its way would have ended.
    """
    before = []

    async def found():
        before[:] = await troubles(source)
        return next((t for t in before if t["code"] == code and words in f"{t['text']}. {t['cure']}"), None)

    try:
        finding = await until(found)
    except AssertionError:
        raise AssertionError(f"no finding {code} with {words!r} among {before}") from None
    if isinstance(source, Rig):
        for text in filter(None, (finding["text"], finding["cure"])):
            assert isinstance(text, Translatable), f"doctor cannot say this in Chinese: {text}"
    yield finding
    allowed = {(one["code"], one["subject"]) for one in before} - {(code, finding["subject"])}
    left = []

    async def is_gone():
        left[:] = [one for one in await troubles(source) if (one["code"], one["subject"]) not in allowed]
        return not left

    try:
        await until(is_gone)
    except AssertionError:
        raise AssertionError(f"after the cure of {code}, doctor finds {left}") from None
