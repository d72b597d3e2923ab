"""Answers the memory tools. They read through a `ChatView`, and change only what their chat wrote."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from agent.abilities.memory import inputs, observed, store
from agent.abilities.memory.items import ACTIVE, Item, Kind, Source
from agent.abilities.memory.view import ChatView
from agent.abilities.memory.visibility import judge
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.tools.toolbox import CORE
from agent.retrieval.sensitive import is_sensitive
from hub.onebot.codec import Json
from hub.operations import ANYONE, Operation, OperationError, Rank
from storage.section import Section

LISTED = 30


class MemoryTools:
    """The tools' handlers. An instance serves one call, on the store's thread."""

    def __init__(self, run: Run, recalled: list[str], heard: list[ChatLine], view: ChatView) -> None:
        """`heard` has the last lines that the model saw in this chat."""
        self.run, self.recalled, self.heard = run, recalled, heard
        self.view, self.db, self.viewer = view, view.db, view.viewer

    def memory(self, asked: inputs.MemoryInput) -> Json:
        if asked.op == "list":
            return self._list("kind = ?" if asked.kind else "kind != ?", asked.kind or "style")
        if asked.shareable and self.run.rank < Rank.SUPERUSER:
            raise OperationError(
                "nothing was saved: only a superuser may have something marked shareable", "forbidden"
            )
        if asked.op == "add":
            return self._add(asked.kind or "event", asked.text, asked, shareable=asked.shareable)
        item = self._own(asked.id)
        if item.kind == "style":
            raise OperationError("a wish is changed with onebot_person, by whoever has it", "forbidden")
        if asked.op == "settle" and item.kind not in ACTIVE:
            raise OperationError("only a running topic or a job can be settled")
        if asked.op == "remove" or (asked.op == "settle" and not asked.text):
            store.remove(self.db, [item.id])
            return {"status": "removed"}
        item.kind = "event" if asked.op == "settle" else item.kind
        return self._update(item, asked.text, asked, asked.shareable)

    def person(self, asked: inputs.PersonToolInput) -> Json:
        viewer, asker = self.viewer, self.run.asker
        if asked.op == "list":
            here = observed.people(self.db, "account = ? AND chat = ?", viewer.account, viewer.chat)
            return {"items": [self._seen(person) for person in here[:LISTED]]}
        user = asked.qq or (asker.user if asker else "")
        if not user:
            raise OperationError("qq: say whom")
        if asked.op == "add":
            return self._add("person", asked.text, inputs.Marks(sensitive=asked.sensitive), subject=user)
        if asked.op == "style":
            if asker is None or user != asker.user or not asked.style:
                raise OperationError(
                    "give `style`; and only a person's own wish, asked for by them alone", "forbidden"
                )
            return self._set_style(user, list(asked.style))
        facts = self._list("kind = 'person' AND subject = ?", user)["items"]
        return {"qq": user, "seen": self._identity(user), "style": self.view.style_of(user), "items": facts}

    def topic(self, asked: inputs.TopicInput) -> Json:
        if asked.op == "list":
            return self._list("kind = ?", "topic")
        if asked.op == "save" and not asked.id:
            if not asked.title:
                raise OperationError("title: give the topic one")
            return self._add("topic", asked.text, asked, subject=asked.title)
        item = self.view.get(asked.id) if asked.op == "get" else self._own(asked.id)
        if item.kind != "topic":
            raise OperationError(f"item {item.id} is no topic")
        if asked.op == "save":
            item.subject = asked.title or item.subject
            return self._update(item, asked.text, asked, shareable=False)
        return {
            "title": item.subject,
            "from": self.view.origin(item),
            "people": item.people,
            "text": item.text,
            "began": self.view.day(item.created),
            "ended": self.view.day(item.updated),
        }

    def audit(self, asked: inputs.AuditInput) -> Json:
        rules = self.viewer.rules
        if not asked.id:
            own = "SELECT kind, count(*) FROM items WHERE account = ? AND chat = ? GROUP BY kind"
            counts = dict(self.db.execute(own, (self.viewer.account, self.viewer.chat)))
            return {
                "isolation": rules.isolation,
                "private_facts": rules.private_facts,
                "written_here": counts,
            }
        item = self.view.get(asked.id)
        result: Json = {"item": self.view.describe(item), "visible_because": judge(item, self.viewer).why}
        if item.chat != self.viewer.chat:  # an earlier wording may have been sensitive
            return result
        earlier = [
            {"text": old.text, "by": old.author, "date": self.view.day(old.time)} for old in item.earlier[-5:]
        ]
        sources = [source.message_id for source in item.sources]
        return result | {"by": item.author, "tags": item.tags, "source_messages": sources, "earlier": earlier}

    def _add(self, kind: Kind, text: str, marks: inputs.Marks, **more: Any) -> Json:
        if not text:
            raise OperationError("text: say what to remember")
        viewer = self.viewer
        new = Item(viewer.account, viewer.chat, kind, text, created=viewer.now, updated=viewer.now, **more)
        self._mark(new, marks)
        item, is_merged = store.add(self.db, new, viewer.rules.max_items)
        return {"status": "known already" if is_merged else "saved", "id": self.view.show(item).id}

    def _update(self, item: Item, text: str, marks: inputs.Marks, shareable: bool) -> Json:
        # Permission to share was for the old words.
        item.shareable = shareable or (
            item.shareable and text in ("", item.text) and not marks.tags and item.kind != "topic"
        )
        item.sensitive |= is_sensitive(item.text, self.viewer.rules.sensitive_words)
        item.reword(text or item.text, "agent", self.viewer.now)
        self._mark(item, marks)
        self.view.show(store.save(self.db, item))
        return {"status": "saved", "id": item.id}

    def _mark(self, item: Item, marks: inputs.Marks) -> None:
        """Add sources and marks to an item. It becomes sensitive if the talk that it came from was."""
        lines = _sources(item.text, self.heard, self.run.shown)
        new = [Source(line.message_id, line.speaker.user) for line in lines if line.speaker]
        if new and all(source.message_id in self.recalled for source in new):
            raise OperationError("nothing was saved: that message has been taken back")
        item.sources = list(dict.fromkeys([*item.sources, *new]))[-20:]
        item.people = list(dict.fromkeys([*item.people, *marks.people]))[:20]
        item.tags, item.expires = marks.tags or item.tags, marks.expires or item.expires
        # Rewording what was said must not get round the word list.
        words = self.viewer.rules.sensitive_words
        theirs = [line for line in self.heard if line.speaker and line.speaker.user in item.everyone]
        item.sensitive |= marks.sensitive or any(
            is_sensitive(line.text, words) for line in (*lines, *self.run.shown, *theirs)
        )

    def _set_style(self, user: str, wishes: list[str]) -> Json:
        viewer = self.viewer
        kept = [wish for wish in self.view.style_of(user).split(", ") if wish and wish != "as usual"]
        for wish in wishes:
            gone = next((pair for pair in inputs.OPPOSITES if wish in pair), set(kept))
            kept = [old for old in kept if old not in gone]
            if wish != "as usual":
                kept.append(wish)
        text = ", ".join(kept) or "as usual"
        new = Item(viewer.account, viewer.chat, "style", text, user, created=viewer.now, updated=viewer.now)
        where = "account = ? AND chat = ? AND kind = 'style' AND subject = ?"
        item = next(store.find(self.db, where, viewer.account, viewer.chat, user), new)
        item.reword(text, "agent", viewer.now)
        item.sources = [
            Source(line.message_id, user)
            for line in self.run.batch
            if line.speaker and line.speaker.user == user
        ][-1:]
        store.save(self.db, item)
        return {"status": "saved", "style": text}

    def _identity(self, user: str) -> Json:
        """Return what was seen of a person in this chat, or else only a nickname that it may know."""
        viewer = self.viewer
        places = observed.people(self.db, "account = ? AND user = ?", viewer.account, user)
        for seen in sorted(places, key=lambda seen: seen["chat"] != viewer.chat):
            if seen["chat"] == viewer.chat:
                return self._seen(seen)
            name = seen.get("nickname", "")
            if name and self.view.sees(Item(viewer.account, seen["chat"], "identity", name)):
                return {"nickname": name}
        return {}

    def _seen(self, person: Json) -> Json:
        when = {"last_seen": self.view.day(person["last_seen"])} if "last_seen" in person else {}
        return {key: value for key, value in person.items() if key != "chat"} | when

    def _list(self, where: str, value: str) -> Json:
        newest = list(islice(self.view.find(f"account = ? AND {where}", self.viewer.account, value), LISTED))
        return {"items": [self.view.describe(self.view.show(item)) for item in reversed(newest)]}

    def _own(self, item_id: int) -> Item:
        """Return an item, if this run may change it."""
        item = self.view.get(item_id)
        if item.chat != self.viewer.chat:
            raise OperationError("another chat wrote this, so it cannot be changed here", "forbidden")
        if item.author == "operator" and self.run.rank < Rank.SUPERUSER:
            raise OperationError("the operator wrote this, so it stays", "forbidden")
        return item


def _sources(text: str, heard: list[ChatLine], in_this_run: list[ChatLine]) -> list[ChatLine]:
    """Guess which messages a note came from: those that share most character pairs, or the run's last."""
    lines = [line for line in heard if line.speaker]
    pairs = {text[at : at + 2] for at in range(len(text) - 1)}
    shared = {line: sum(pair in line.text for pair in pairs) for line in lines}
    best = max(shared.values(), default=0)
    close = [line for line in lines if best * 3 >= len(pairs) > 0 and shared[line] * 3 >= best * 2]
    return (close or [line for line in in_this_run if line.speaker])[-5:]


def _tool(name: str, takes: type[Section], summary: str) -> Operation[Any, Json]:
    return Operation(name, takes, Json, summary, "changes", ANYONE)


_MEMORY = _tool("memory", inputs.MemoryInput, "Keep one-line notes for later days.")
_PERSON = _tool("person", inputs.PersonToolInput, "What you know of a person, and their wishes on style.")
_TOPIC = _tool("topic", inputs.TopicInput, "Longer records of one matter, fetched by id.")
_AUDIT = Operation(
    "memory_audit", inputs.AuditInput, Json, "Where a note came from, and why you see it.", access=ANYONE
)

TOOLS: list[tuple[str, Operation[Any, Any], Callable[[MemoryTools, Any], Json]]] = [
    (CORE, _MEMORY, MemoryTools.memory),
    (CORE, _PERSON, MemoryTools.person),
    ("memory", _TOPIC, MemoryTools.topic),
    ("memory", _AUDIT, MemoryTools.audit),
]
