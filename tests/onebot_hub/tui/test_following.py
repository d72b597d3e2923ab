import asyncio

from observe.admin.client import Client, HubDownError
from observe.operations.catalog import TIMELINE
from onebot_hub.tui import following
from tests.rig import until


class StoppedHub(Client):
    """Its index needs three queries to catch up."""

    def __init__(self):
        self.dials = self.reads = 0

    async def follow(self, name):
        self.dials += 1
        raise HubDownError("down", "unavailable")
        yield

    async def call(self, name):
        self.reads += 1
        return {"complete": self.reads >= 3}


async def test_a_stopped_hub_is_read_until_its_index_is_complete(monkeypatch):
    monkeypatch.setattr(following, "RETRY_S", 0)
    hub, pages = StoppedHub(), []

    async def got(page, is_first):
        pages.append(page["complete"])

    task = asyncio.create_task(following.keep_following(hub, TIMELINE, {}, got, pages.append))
    await until(lambda: hub.dials > 5)
    task.cancel()
    assert pages == [False, False, True]
