"""The dialogs that change memory, or take it out of the hub."""

import asyncio
import re
import time
from typing import Any

from textual.app import App

from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.tui import look
from onebot_hub.tui import words as common
from onebot_hub.tui.dialogs import Confirm
from onebot_hub.tui.export import write_new
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.listing import MOST
from onebot_hub.tui.memory import lines, words
from onebot_hub.tui.session import Session


def correction(app: App[Any], session: Session, item: Json) -> Form:
    async def save(changes: Values) -> Json:
        given: Json = dict(changes)
        if "text" in changes:
            given["text"] = (
                changes["text"].strip() if item["kind"] == "topic" else " ".join(changes["text"].split())
            )
        if "tags" in changes:
            given["tags"] = [tag.strip() for tag in re.split("[,，、]", changes["tags"]) if tag.strip()]
        if "expires" in changes:
            given["never_expires"] = not changes["expires"].strip()
        saved = await session.client.call("memory_edit", id=item["id"], **given)
        if saved["sensitive"] and changes.get("mark", "sensitive") != "sensitive":
            app.notify(str(words.STILL_SENSITIVE), severity="warning")
        return saved

    fields = {
        "text": Field(words.TEXT, item["text"], lines=6),
        "tags": Field(words.TAGS, ", ".join(item["tags"]), words.TAGS_HINT),
        "expires": Field(
            words.EXPIRES, look.minute(item["expires"]) if item["expires"] else "", words.EXPIRES_HINT
        ),
        "mark": Field(words.MARK, lines.mark_of(item), choices=words.MARKS),
    }
    return Form(words.CORRECT.format(**item), fields, save, about=words.CORRECT_ABOUT, only_changes=True)


def delete_question(item: Json) -> str:
    return words.DELETE_QUESTION.format(id=item["id"], text=look.clipped(item["text"]))


def export(app: App[Any], session: Session, selection: Json) -> Form:
    async def write(values: Values) -> Json:
        page = await session.client.call("memory", **selection, limit=MOST)
        items = page["items"]
        while page["next_before"]:
            page = await session.client.call("memory", **selection, limit=MOST, before=page["next_before"])
            items = page["items"] + items
        path = await asyncio.to_thread(write_new, values["file"], items)
        app.notify(common.EXPORTED.format(count=len(items), path=path))
        return {}

    name = f"onebot-hub-memory-{look.clock(time.time(), '%Y%m%d-%H%M%S')}.jsonl"
    return Form(common.EXPORT, {"file": Field(words.FILE, name)}, write, common.EXPORT, words.EXPORT_ABOUT)


async def forget(app: App[Any], session: Session, suggested: str) -> None:
    """Must run in a worker. The question has their name and the counts, so that a slip shows."""

    async def look_up(values: Values) -> Json:
        user = values["user"].strip()
        if not user.isdecimal():
            raise OperationError(str(words.NO_NUMBER))
        user = str(int(user))  # digits of any width
        found = await session.client.call("forget", user=user, preview=True)
        who = f"{user} ({look.clipped(' / '.join(found['names'])) if found['names'] else words.NEVER_SPOKE})"
        return {"user": user, "who": who, "records": found["records"], **found["counts"]}

    fields = {"user": Field(words.NUMBER, suggested)}
    person = await app.push_screen_wait(
        Form(words.FORGET_TITLE, fields, look_up, words.NEXT, words.FORGET_ABOUT)
    )
    if not person or not await app.push_screen_wait(
        Confirm(words.FORGET, words.FORGET_QUESTION.format(**person), is_grave=True)
    ):
        return
    app.notify(words.FORGETTING.format(**person), timeout=2)
    try:
        result = await session.client.call("forget", user=person["user"])
    except OperationError as error:
        app.notify(str(error), severity="error", timeout=30)
    else:
        session.chats.pop(f"private:{person['user']}", None)
        app.notify(words.FORGOTTEN.format(**result))
