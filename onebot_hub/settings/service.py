"""The handlers of the settings operations. The hub keeps no draft: each call brings its edits."""

import asyncio
import importlib
import tomllib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from agent.providers.config import ProviderConfig
from hub.config import LinkConfig
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.config import Config
from onebot_hub.reload import apply_config
from onebot_hub.settings import catalog
from onebot_hub.settings.descriptions import translator
from onebot_hub.settings.draft import Draft
from onebot_hub.settings.file import ConfigFile, Snapshot
from onebot_hub.settings.form import Form
from onebot_hub.settings.links import findings_on
from storage.atomic import DraftFile
from storage.toml_edit import rewritten

if TYPE_CHECKING:
    from onebot_hub.hub import Hub

Model = TypeVar("Model", bound=BaseModel)

NO_FILE = "no file"
"""The version of a hub that was started without one, such as the demo."""


class SettingsService:
    def __init__(self, hub: "Hub", path: Path) -> None:
        self._hub, self._file = hub, ConfigFile(path)
        self._saving = asyncio.Lock()

    def handlers(self) -> dict[str, Callable[[Any], Awaitable[Json]]]:
        return {
            catalog.SETTINGS.name: lambda asked: asyncio.to_thread(self._describe, asked),
            catalog.SAVE.name: self._save,
            catalog.LINK_TEST.name: self._test_link,
            catalog.PROVIDER_MODELS.name: self._list_models,
            catalog.PROVIDER_TEST.name: self._test_model,
        }

    def _open(self, asked: catalog.Staged) -> tuple[Snapshot, Draft]:
        if self._file.path.exists():
            snapshot = self._file.read()
        else:
            snapshot = Snapshot("", self._hub.config.model_dump(exclude_defaults=True), NO_FILE)
        if asked.edits and not asked.version:
            raise OperationError("version: missing. Give the one that `settings` returned")
        if asked.version and asked.version != snapshot.version:
            raise self._file.changed()
        return snapshot, Draft(snapshot.document, asked.edits)

    def _describe(self, asked: catalog.Staged) -> Json:
        snapshot, draft = self._open(asked)
        file = "" if snapshot.version == NO_FILE else str(self._file.path)
        form = Form(draft, translator(self._hub.config.language))
        return {"file": file, "version": snapshot.version, **form.tree()}

    async def _save(self, asked: catalog.Staged) -> Json:
        async with self._saving:
            snapshot, draft = await asyncio.to_thread(self._open, asked)
            if not draft.changes():
                return {"diff": []}
            config, text = await asyncio.to_thread(_rewrite, snapshot, draft)
            written = await asyncio.to_thread(self._file.write_beside, text)
            try:
                await self._put_to_use(config, written, snapshot.version, draft)
            finally:
                await asyncio.to_thread(written.discard)
            return {"diff": list(Form(draft, str).diff())}

    async def _put_to_use(self, config: Config, written: DraftFile, version: str, draft: Draft) -> None:
        """Applied first, so that a file whose port is taken is never left for the next start."""
        hub, running = self._hub, self._hub.config
        if problem := await apply_config(hub, config, self._file.path):
            raise OperationError(f"{draft.veil.sentence(problem)}. Nothing was saved", "not_saved")
        try:
            await asyncio.to_thread(self._file.replace_with, written, version)
        except OperationError:
            await apply_config(hub, running, self._file.path)
            raise
        hub.config_problem = ""

    async def _test_link(self, asked: catalog.Entry) -> Json:
        _, draft = await asyncio.to_thread(self._open, asked)
        rows = draft.root.fields["downstream"].opened(draft.after.get("downstream")).values()
        table = next((row for row in rows if isinstance(row, dict) and row.get("name") == asked.name), None)
        findings = await findings_on(_entry(draft, LinkConfig, table, "link"), self._hub)
        return {"items": [one | {"text": draft.veil.sentence(one["text"])} for one in findings]}

    async def _list_models(self, asked: catalog.Entry) -> Json:
        return await self._ask_provider("list_models", asked)

    async def _test_model(self, asked: catalog.Trial) -> Json:
        return await self._ask_provider("try_model", asked, asked.model)

    async def _ask_provider(self, question: str, asked: catalog.Entry, *more: str) -> Json:
        _, draft = await asyncio.to_thread(self._open, asked)
        table = draft.root.fields["providers"].opened(draft.after.get("providers")).get(asked.name)
        config = _entry(draft, ProviderConfig, table, "provider")
        module = await asyncio.to_thread(importlib.import_module, "onebot_hub.settings.providers")
        try:
            answer: Json = await getattr(module, question)(asked.name, config, *more)
        except OperationError as error:
            raise OperationError(draft.veil.sentence(str(error)), error.code) from None
        return answer


def _entry(draft: Draft, model: type[Model], table: Any, what: str) -> Model:
    """By itself, so that it can be tried while the rest of the draft is unfinished."""
    if table is None:
        raise OperationError(f"name: there is no such {what}", "not_found")
    found = draft.validated(model, table)
    if isinstance(found, list):
        raise OperationError(str(found[0]))
    return found


def _rewrite(snapshot: Snapshot, draft: Draft) -> tuple[Config, str]:
    if snapshot.version == NO_FILE:
        raise OperationError(
            "this hub runs without a config file. Write one with `onebot-hub init`", "not_saved"
        )
    if isinstance(draft.outcome, list):
        raise OperationError(f"{draft.outcome[0]}. Nothing was saved")
    try:
        text = rewritten(snapshot.text, draft.changes())
        if draft.validated(Config, tomllib.loads(text.removeprefix("\ufeff"))) == draft.outcome:
            return draft.outcome, text
    except (ValueError, LookupError):
        pass
    raise OperationError(
        "the way this table is written cannot be edited safely. Change it in the file", "not_saved"
    )
