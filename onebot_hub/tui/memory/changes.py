"""The dialogs that change memory, or take it out of the hub."""

import asyncio
import re
import time
from functools import partial
from typing import Any

from textual.app import App

from agent.abilities.memory.spec import EDIT, MEMORY, MemoryItem
from hub.i18n import tr
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.operations import FORGET, Forgotten
from onebot_hub.tui import look
from onebot_hub.tui.dialogs import Confirm
from onebot_hub.tui.export import write_new
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.listing import MAX_ITEMS
from onebot_hub.tui.memory import lines
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import reported


def correction(app: App[Any], session: InspectorSession, item: MemoryItem) -> FormDialog[MemoryItem]:
    async def save(changes: Values) -> MemoryItem:
        given: Json = dict(changes)
        if "text" in changes:
            text = changes["text"]
            given["text"] = text.strip() if item["kind"] == "topic" else " ".join(text.split())
        if "tags" in changes:
            given["tags"] = [tag.strip() for tag in re.split("[,，、]", changes["tags"]) if tag.strip()]
        if "expires" in changes:
            given["never_expires"] = not changes["expires"].strip()
        saved = await session.client.run(EDIT, id=item["id"], **given)
        if saved["sensitive"] and changes.get("mark", "sensitive") != "sensitive":
            app.notify(tr("It holds a listed word or a number, so it stays sensitive"), severity="warning")
        return saved

    expires = look.minute(item["expires"]) if item["expires"] else ""
    fields = {
        "text": Field(tr("text"), item["text"], lines=6),
        "tags": Field(tr("tags"), ", ".join(item["tags"]), tr("separated by commas")),
        "expires": Field(tr("expires"), expires, tr("never; or 12h, 30d, 2026-01-31")),
        "mark": Field(tr("mark"), lines.mark_of(item), choices=lines.MARKS),
    }
    about = tr(
        "The old wording stays as a version. Sensitive never leaves its chat; "
        "shareable may reach other groups."
    )
    return FormDialog(tr("Correct memory {id}", id=item["id"]), fields, save, about=about, only_changes=True)


def delete_question(item: MemoryItem) -> str:
    text = look.clipped(item["text"])
    return tr("Delete memory {id} with all its versions? “{text}”", id=item["id"], text=text)


def export(app: App[Any], session: InspectorSession, selection: Json) -> FormDialog[None]:
    async def write(values: Values) -> None:
        fetch = partial(session.client.run_in_english, MEMORY, **selection, limit=MAX_ITEMS)
        page = await fetch()
        items = page["items"]
        while page["next_before"]:
            page = await fetch(before=page["next_before"])
            items = page["items"] + items
        path = await asyncio.to_thread(write_new, values["file"], items)
        app.notify(tr("Wrote {count:,} records to {path}", count=len(items), path=path))

    name = f"onebot-hub-memory-{look.clock(time.time(), '%Y%m%d-%H%M%S')}.jsonl"
    about = tr("All that matches, with versions and sources, as JSONL. Sensitive items too.")
    return FormDialog(tr("Export"), {"file": Field(tr("file"), name)}, write, tr("Export"), about)


async def forget(app: App[Any], session: InspectorSession, suggested: str) -> None:
    """Ask who is to be forgotten, and forget them after a second question. It must run in a worker."""

    async def look_up(values: Values) -> Forgotten:
        user = values["user"].strip()
        if not user.isdecimal():
            raise OperationError(tr("Give a QQ number, in digits only"))
        return await session.client.run(FORGET, user=str(int(user)), preview=True)  # digits of any width

    fields = {"user": Field(tr("QQ number"), suggested)}
    about = tr("Removes them from memory, transcripts, tasks, the index and all history, in every account.")
    found = await app.push_screen_wait(FormDialog(tr("Forget a person"), fields, look_up, tr("Go on"), about))
    if not found:
        return
    if not await app.push_screen_wait(Confirm(tr("Forget"), _forget_question(found), needs_key=True)):
        return
    user = found["user"]
    app.notify(tr("Forgetting {user}…", user=user), timeout=2)
    if result := await reported(app, session.client.run(FORGET, user=user), timeout_s=30):
        session.chats.pop(f"private:{user}", None)
        records = result["records"]
        app.notify(tr("{user} is forgotten: {records:,} records are removed", user=user, records=records))


def _forget_question(found: Forgotten) -> str:
    """Return the question, with the person's names and the counts, so that a mistyped number shows."""
    names = look.clipped(" / ".join(found["names"])) or tr("no message of theirs is kept")
    who = f"{found['user']} ({names})"
    return tr(
        "Forget {who}? This removes {records:,} records, {notes} notes, {tasks} tasks and "
        "{runs} runs, and cannot be undone.",
        who=who,
        records=found["records"],
        **{kind: found["counts"].get(kind, 0) for kind in ("notes", "tasks", "runs")},
    )
