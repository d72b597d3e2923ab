"""Saves incoming pictures, voice and files before their URLs expire."""

import asyncio
import time
from collections.abc import Callable

from hub.net.fetch import FetchError, fetch
from hub.onebot.codec import as_object
from hub.onebot.ids import chat_params
from hub.onebot.message import Segment
from hub.records import EventRecord, Note, Record
from hub.relay.action import Origin
from hub.relay.relay import Relay
from observe.config import MediaConfig
from storage.background import report_crash
from storage.blobs import PREFIX, Blobs
from storage.ledger import day_of
from storage.section import MIB

WORKERS = 3
QUEUED = 500

_KINDS = ("image", "mface", "record", "video", "file")


class MediaFetcher:
    def __init__(self, relay: Relay, blobs: Blobs, config: Callable[[], MediaConfig]) -> None:
        self._relay, self._blobs, self._config = relay, blobs, config
        self._queue: asyncio.Queue[tuple[EventRecord, Segment]] = asyncio.Queue(QUEUED)
        self._spent = relay.state.map("media-bytes", capacity=2)
        self._origin = Origin("hub", "hub")

    def __call__(self, records: list[Record]) -> None:
        if not self._config().fetch:
            return
        for record in records:
            if isinstance(record, EventRecord) and not record.probe and not record.shown_for:
                for item in record.event.segments:
                    if item["type"] in _KINDS and self._queue.full():
                        self._note(record, "media_skipped", "too many downloads are waiting", item)
                    elif item["type"] in _KINDS:
                        self._queue.put_nowait((record, item))

    async def run(self) -> None:
        """Download until cancelled. If one worker crashes all end, so a restart leaves no extra ones."""
        async with asyncio.TaskGroup() as workers:
            for _ in range(WORKERS):
                workers.create_task(self._work())

    async def _work(self) -> None:
        while True:
            record, item = await self._queue.get()
            try:
                self._note(record, "media", PREFIX + await self._save(record, item), item)
            except (FetchError, OSError) as error:
                self._note(record, "media_skipped", str(error), item)
            except Exception as error:  # or one odd segment would cost the downloads beside it
                report_crash("saving a message's media", error)
                self._note(record, "media_skipped", "an error in the hub; see its log", item)

    async def _save(self, record: EventRecord, item: Segment) -> str:
        config, today = self._config(), day_of(time.time())
        room = config.max_day_mib * MIB - (self._spent.get(today) or 0)
        if room <= 0:
            raise FetchError("today's media.max_day_mib is used up")
        url = await self._url_of(record, item)
        chunks = await fetch(url, min(config.max_file_mib * MIB, room), config.trusted_hosts)
        spent = (self._spent.get(today) or 0) + sum(map(len, chunks))
        if spent > config.max_day_mib * MIB:  # another download took the room meanwhile
            raise FetchError("today's media.max_day_mib is used up")
        self._spent.put(today, spent)
        return await asyncio.to_thread(self._blobs.put, chunks)

    async def _url_of(self, record: EventRecord, item: Segment) -> str:
        data, account = item["data"], self._relay.accounts.get(record.link)
        url = data.get("url")
        if not url and item["type"] == "file" and account:  # NapCat gives a file's URL only when asked
            chat = chat_params(record.event.chat)
            name = f"get_{chat.pop('message_type')}_file_url"
            reply = await account.gate.call(self._origin, name, chat | {"file_id": data.get("file_id")})
            url = as_object(reply.get("data")).get("url")
        if not url or not isinstance(url, str):
            raise FetchError("the implementation gave no URL")
        return url

    def _note(self, record: EventRecord, kind: str, text: str, item: Segment) -> None:
        note = Note(
            account=record.account,
            link=record.link,
            kind=kind,
            text=text,
            seqs=[record.seq],
            reason=item["type"],
        )
        self._relay.stream.publish(note)
