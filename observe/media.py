"""Saves incoming pictures, voice and files before their URLs expire."""

import asyncio
import time

from hub.addons.addon import Addon
from hub.addons.context import Context
from hub.net.fetch import FetchError, fetch
from hub.onebot.codec import as_object
from hub.onebot.ids import chat_params
from hub.onebot.message import Segment
from hub.records import EventRecord, Note, Record
from observe.spec import MediaTables
from storage.background import report_crash
from storage.blobs import PREFIX
from storage.ledger import day_of
from storage.section import MIB

WORKERS = 3
MAX_QUEUED = 500

_KINDS = ("image", "mface", "record", "video", "file")
_STOPPED = "saving media was switched off, or the hub stopped"


class MediaFetcher(Addon[MediaTables]):
    def __init__(self, ctx: Context, config: MediaTables) -> None:
        super().__init__(ctx, config)
        self._queue: asyncio.Queue[tuple[EventRecord, Segment]] = asyncio.Queue(MAX_QUEUED)
        self._spent = ctx.state.map("media-bytes", capacity=2)

    async def start(self) -> None:
        for _ in range(WORKERS):
            self.ctx.supervise("saving media", self._work)

    async def stop(self) -> None:
        while not self._queue.empty():
            record, item = self._queue.get_nowait()
            self._note(record, "media_skipped", _STOPPED, item)

    def on_records(self, batch: list[Record]) -> None:
        for record in batch:
            if isinstance(record, EventRecord) and not record.probe and not record.shown_for:
                for item in record.event.segments:
                    if item["type"] in _KINDS and self._queue.full():
                        self._note(record, "media_skipped", "too many downloads are waiting", item)
                    elif item["type"] in _KINDS:
                        self._queue.put_nowait((record, item))

    async def _work(self) -> None:
        while True:
            record, item = await self._queue.get()
            try:
                self._note(record, "media", PREFIX + await self._save(record, item), item)
            except asyncio.CancelledError:
                self._note(record, "media_skipped", _STOPPED, item)
                raise
            except (FetchError, OSError) as error:
                self._note(record, "media_skipped", str(error), item)
            except Exception as error:  # or one odd segment would cost the downloads beside it
                report_crash("saving a message's media", error)
                self._note(record, "media_skipped", "an error in the hub; see its log", item)

    async def _save(self, record: EventRecord, item: Segment) -> str:
        config, today = self.config.media, day_of(time.time())
        room = config.max_day_mib * MIB - (self._spent.get(today) or 0)
        if room <= 0:
            raise FetchError("today's media.max_day_mib is used up")
        url = await self._url_of(record, item)
        chunks = await fetch(url, min(config.max_file_mib * MIB, room), config.trusted_hosts)
        spent = (self._spent.get(today) or 0) + sum(map(len, chunks))
        if spent > config.max_day_mib * MIB:  # another download took the room meanwhile
            raise FetchError("today's media.max_day_mib is used up")
        self._spent.put(today, spent)
        return await asyncio.to_thread(self.ctx.folder.media.put, chunks)

    async def _url_of(self, record: EventRecord, item: Segment) -> str:
        data = item["data"]
        url = data.get("url")
        if not url and item["type"] == "file":  # NapCat gives a file's URL only when asked
            chat = chat_params(record.event.chat)
            name = f"get_{chat.pop('message_type')}_file_url"
            _, reply = await self.ctx.send(record.link, name, chat | {"file_id": data.get("file_id")})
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
        self.ctx.publish(note)
