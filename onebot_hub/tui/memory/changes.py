"""The dialogs that change memory, or take it out of the hub."""

import asyncio
import re
import time
from typing import Any

from textual.app import App

from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.tui import look
from onebot_hub.tui.dialogs import Confirm
from onebot_hub.tui.export import write_new
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.listing import MOST
from onebot_hub.tui.memory import lines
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
            app.notify(tr("It holds a listed word or a number, so it stays sensitive"), severity="warning")
        return saved

    fields = {
        "text": Field(tr("text"), item["text"], lines=6),
        "tags": Field(tr("tags"), ", ".join(item["tags"]), tr("separated by commas")),
        "expires": Field(
            tr("expires"),
            look.minute(item["expires"]) if item["expires"] else "",
            tr("never; or 12h, 30d, 2026-01-31"),
        ),
        "mark": Field(tr("mark"), lines.mark_of(item), choices=lines.MARKS),
    }
    return Form(
        tr("Correct memory {id}", id=item["id"]),
        fields,
        save,
        about=tr(
            "The old wording stays as a version. Sensitive never leaves its chat; shareable may "
            "reach other groups."
        ),
        only_changes=True,
    )


def delete_question(item: Json) -> str:
    return tr(
        "Delete memory {id} with all its versions? “{text}”", id=item["id"], text=look.clipped(item["text"])
    )


def export(app: App[Any], session: Session, selection: Json) -> Form:
    async def write(values: Values) -> Json:
        page = await session.client.call("memory", **selection, limit=MOST)
        items = page["items"]
        while page["next_before"]:
            page = await session.client.call("memory", **selection, limit=MOST, before=page["next_before"])
            items = page["items"] + items
        path = await asyncio.to_thread(write_new, values["file"], items)
        app.notify(tr("Wrote {count:,} records to {path}", count=len(items), path=path))
        return {}

    name = f"onebot-hub-memory-{look.clock(time.time(), '%Y%m%d-%H%M%S')}.jsonl"
    return Form(
        tr("Export"),
        {"file": Field(tr("file"), name)},
        write,
        tr("Export"),
        tr("All that matches, with versions and sources, as JSONL. Sensitive items too."),
    )


async def forget(app: App[Any], session: Session, suggested: str) -> None:
    """Must run in a worker. The question has their name and the counts, so that a slip shows."""

    async def look_up(values: Values) -> Json:
        user = values["user"].strip()
        if not user.isdecimal():
            raise OperationError(tr("Give a QQ number, in digits only"))
        user = str(int(user))  # digits of any width
        found = await session.client.call("forget", user=user, preview=True)
        names = look.clipped(" / ".join(found["names"])) or tr("no message of theirs is kept")
        who = f"{user} ({names})"
        return {"user": user, "who": who, "records": found["records"], **found["counts"]}

    fields = {"user": Field(tr("QQ number"), suggested)}
    person = await app.push_screen_wait(
        Form(
            tr("Forget a person"),
            fields,
            look_up,
            tr("Go on"),
            tr("Removes them from memory, transcripts, tasks, the index and all history, in every account."),
        )
    )
    if not person or not await app.push_screen_wait(
        Confirm(
            tr("Forget"),
            tr(
                "Forget {who}? This removes {records:,} records, {notes} notes, {tasks} tasks and "
                "{runs} runs, and cannot be undone.",
                who=person["who"],
                records=person["records"],
                notes=person["notes"],
                tasks=person["tasks"],
                runs=person["runs"],
            ),
            is_grave=True,
        )
    ):
        return
    app.notify(tr("Forgetting {user}…", user=person["user"]), timeout=2)
    try:
        result = await session.client.call("forget", user=person["user"])
    except OperationError as error:
        app.notify(translate(error), severity="error", timeout=30)
    else:
        session.chats.pop(f"private:{person['user']}", None)
        app.notify(
            tr(
                "{user} is forgotten: {records:,} records are removed",
                user=result["user"],
                records=result["records"],
            )
        )
