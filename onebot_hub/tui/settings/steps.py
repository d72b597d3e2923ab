"""Leads through the dialogs behind each key of the settings view. Any step may raise OperationError."""

from typing import Any

from rich.text import Text
from textual.app import App

from agent.core.operations import PERSONAS
from hub.i18n import tr
from hub.operations import OperationError
from observe.health_labels import with_cure
from observe.operations.catalog import CHATS
from onebot_hub.settings.spec import LINK_TEST, PROVIDER_MODELS, PROVIDER_TEST, RULES_PREVIEW, Node
from onebot_hub.tui import look
from onebot_hub.tui.dialogs import Confirm, Prompt
from onebot_hub.tui.form import Field, Values
from onebot_hub.tui.routes import preview_lines
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.settings import rows, whitelist
from onebot_hub.tui.settings.dialogs import Picker, ReportDialog, field_for, fill_in, first_text
from onebot_hub.tui.settings.staging import Staging, path_of
from onebot_hub.tui.settings.tables import naming_of

_MARKS = {"ok": "✓", "warning": "!", "error": "✗"}
_NAME, _VALUE = "entry name", "entry value"
"""The names of the form's fields that are not keys of the entry."""


class Steps:
    def __init__(self, app: App[Any], session: InspectorSession, staging: Staging) -> None:
        self._app, self._session, self._staging = app, session, staging

    async def edit(self, node: Node) -> None:
        path, shown = path_of(node), node["value"] or node["default"]
        if node["kind"] == "boolean":
            await self._set(node, "false" if shown == "true" else "true")
        elif (path[0], path[-1], node["kind"]) == ("agent", "persona", "text"):
            await self._choose_persona(node)
        elif choices := node["choices"]:
            first = choices.index(shown) if shown in choices else 0
            about = plain(rows.description(node), look.MUTED)
            at = await self._app.push_screen_wait(Picker(node["key"], [*map(plain, choices)], first, about))
            if at is not None and choices[at] != shown:
                await self._set(node, choices[at])
        else:

            async def submit(values: Values) -> None:
                [text] = values.values()
                # Emptied, a key has its default, unless that is the text which was just deleted.
                is_unset = not text.strip() and not (node["kind"] == "text" and node["default"])
                if text != first_text(node):
                    await self._staging.stage({path: None if is_unset else text})

            await fill_in(self._app, node["key"], {_VALUE: field_for(node, "")}, submit)

    async def _choose_persona(self, node: Node) -> None:
        """Offer a list of the personas. They have their own file, so the config would accept any text."""
        personas = (await self._session.client.run(PERSONAS))["items"]
        keys = [None, *(one["key"] for one in personas)]
        lines = [plain(tr("unset"), look.MUTED)] + [
            plain(one["key"]) + plain("" if one["name"] == one["key"] else f"  {one['name']}", look.MUTED)
            for one in personas
        ]
        first = keys.index(node["value"]) if node["value"] in keys else 0
        about = plain(rows.description(node), look.MUTED)
        if (at := await self._app.push_screen_wait(Picker(node["key"], lines, first, about))) is not None:
            await self._staging.stage({path_of(node): keys[at]})

    async def _set(self, node: Node, text: str) -> None:
        """Stage a value. A key that the file lacks is not added if the value is its default."""
        is_unset = text == node["default"] and not node["was_set"]
        await self._staging.stage({path_of(node): None if is_unset else text})

    async def add(self, table: Node) -> None:
        path, entry, is_named = path_of(table), table["entry"], table["kind"] == "named"
        fields = {key["name"]: field_for(key, key["name"]) for key in entry["children"]}
        if rows.is_leaf(entry):
            described = entry.copy()
            described["description"] = table["description"]
            fields[_VALUE] = field_for(described, tr("value"))
        if is_named:
            label, meaning = naming_of(path)
            fields = {_NAME: Field(label, about=plain(meaning)), **fields}

        async def submit(values: Values) -> None:
            step = _new_name(table, values[_NAME]) if is_named else self._staging.free_row(path)
            keys = {key["name"]: values[key["name"]] or None for key in entry["children"]}
            await self._staging.stage({(*path, step): values.get(_VALUE, keys)})
            self._staging.cursor = (*path, step)

        await fill_in(self._app, tr("Add to {table}", table=table["key"]), fields, submit)

    async def find(self) -> None:
        staging = self._staging
        nodes = [node for path, node in staging.nodes.items() if path and not staging.is_removed(path)]
        lines = [plain(f"{node['key']}  ") + plain(rows.description(node), look.FAINT) for node in nodes]
        if (at := await self._app.push_screen_wait(Picker(tr("Find a key"), lines))) is not None:
            self._staging.cursor = path_of(nodes[at])

    async def choose_chats(self) -> None:
        staging, upstreams = self._staging, self._session.upstreams
        chats = whitelist.candidates(staging, (await self._session.client.run(CHATS))["items"], upstreams)
        if not chats:
            raise OperationError(tr("No chat has been seen yet. Add one by its number under agent.groups."))
        flipped = await self._app.push_screen_wait(whitelist.WhitelistDialog(chats)) or []
        others = []
        for chat in flipped:
            if chat.row and not chat.is_listed:  # so that it keeps its own keys
                await staging.undo(path_of(chat.row))
            else:
                others.append(chat)
        await staging.stage(whitelist.edits_for(staging, others))

    async def test_link(self, name: str) -> None:
        async def lines() -> list[Text]:
            findings = (await self._staging.ask(LINK_TEST, name=name))["items"]
            return [_finding(one["level"], one["text"], one["cure"]) for one in findings]

        await self._app.push_screen_wait(ReportDialog(tr("Test {name}", name=name), lines))

    async def list_models(self, provider: str) -> None:
        self._app.notify(tr("Asking {name} for its models…", name=provider), timeout=2)
        models = (await self._staging.ask(PROVIDER_MODELS, name=provider))["items"]
        if not models:
            raise OperationError(tr("It lists no models. Press t to type a name."))
        picker = Picker(tr("Models of {name}: choose one to test", name=provider), [*map(plain, models)])
        if (at := await self._app.push_screen_wait(picker)) is not None:
            await self._test_model(provider, models[at])

    async def test_provider(self, provider: str) -> None:
        used, _, model = self._staging.value("agent", "model").partition("/")
        question = tr("Which model of {name}? One call is billed", name=provider)
        prompt = Prompt(question, model if used == provider else "")
        if model := (await self._app.push_screen_wait(prompt) or "").strip():
            await self._test_model(provider, model)

    async def _test_model(self, provider: str, model: str) -> None:
        async def lines() -> list[Text]:
            result = await self._staging.ask(PROVIDER_TEST, name=provider, model=model)
            tokens = result["usage"]["input"] + result["usage"]["output"]
            took = look.millis(result["latency_ms"])
            answered = tr("answered in {took}, with {tokens} tokens", took=took, tokens=tokens)
            if result["calls_tools"]:
                return [_finding("ok", answered), _finding("ok", tr("it calls tools"))]
            warning = tr("it did not call the tool as asked, and the agent speaks only through one")
            return [_finding("ok", answered), _finding("warning", warning)]

        name = f"{provider}/{model}"
        verb = "" if self._staging.value("agent", "model") == name else tr("Use as agent.model")
        if await self._app.push_screen_wait(ReportDialog(tr("Test {name}", name=name), lines, verb)):
            await self._staging.stage({("agent", "model"): name})

    async def preview(self) -> None:
        async def lines() -> list[Text]:
            return list(preview_lines(await self._staging.ask(RULES_PREVIEW)))

        await self._app.push_screen_wait(ReportDialog(tr("What it would have changed"), lines))

    async def save(self) -> None:
        async def lines() -> list[Text]:
            return list(rows.diff_lines(self._staging.diff))

        if not self._staging.diff:
            self._app.notify(tr("There is nothing to save."))
        elif problems := self._staging.problems:
            self._staging.cursor = path_of(problems[0])
            raise OperationError(tr("Mend this first: {problem}", problem=rows.problem_text(problems[0])))
        elif await self._app.push_screen_wait(
            ReportDialog(tr("Changes to save"), lines, tr("Save and apply"))
        ):
            await self._staging.save()
            self._app.notify(tr("Saved and applied."), timeout=3)

    async def discard(self) -> bool:
        question = tr("Discard the unsaved changes ({count})?", count=len(self._staging.diff))
        if agreed := await self._app.push_screen_wait(Confirm(tr("Discard"), question)):
            await self._staging.undo(())
        return bool(agreed)


def _new_name(table: Node, typed: str) -> str:
    """Return the name typed for a new entry. Raises OperationError if it is empty or taken."""
    name = typed.strip()
    if not name:
        raise OperationError(tr("Give it a name."))
    if any(child["name"] == name for child in table["children"]):
        raise OperationError(tr("There is a {name} already.", name=name))
    return name


def _finding(level: str, text: str, cure: str = "") -> Text:
    return plain(f"{_MARKS[level]} ", look.colour_of(level)) + plain(with_cure(text, cure))
