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
from onebot_hub.settings.draft import Draft
from onebot_hub.settings.file import ConfigFile, Snapshot
from onebot_hub.settings.form import Form
from onebot_hub.settings.links import findings_on
from storage.atomic import DraftFile
from storage.toml_edit import rewritten
from storage.translatable import msg, text_of

if TYPE_CHECKING:
    from onebot_hub.hub import Hub

Model = TypeVar("Model", bound=BaseModel)

NO_FILE = "no file"
"""The version of a hub that was started without one, such as the demo."""


class SettingsService:
    def __init__(self, hub: "Hub", path: Path) -> None:
        self._hub, self._file = hub, ConfigFile(path)
        self._saving = asyncio.Lock()

    def handlers(self) -> dict[str, Callable[[Any], Awaitable[Any]]]:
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
            raise OperationError(
                msg("version: missing. Give the one that `settings` returned"), field="version"
            )
        if asked.version and asked.version != snapshot.version:
            raise self._file.changed()
        return snapshot, Draft(snapshot.document, asked.edits)

    def _describe(self, asked: catalog.Staged) -> catalog.SettingsTree:
        snapshot, draft = self._open(asked)
        file = "" if snapshot.version == NO_FILE else str(self._file.path)
        return Form(draft, self._hub.config.language).tree(file, snapshot.version)

    async def _save(self, asked: catalog.Staged) -> catalog.Saved:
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
            return {"diff": list(Form(draft, "en").diff())}

    async def _put_to_use(self, config: Config, written: DraftFile, version: str, draft: Draft) -> None:
        """Apply the config and then save it, so that a file whose port is taken is never left behind."""
        hub, running = self._hub, self._hub.config
        if problem := await apply_config(hub, config, self._file.path):
            raise OperationError(_nothing_saved(draft.redactor.message(problem)), "not_saved")
        try:
            await asyncio.to_thread(self._file.replace_with, written, version)
        except OperationError:
            await apply_config(hub, running, self._file.path)
            raise
        hub.config_problem = ""

    async def _test_link(self, asked: catalog.StagedEntry) -> catalog.LinkTest:
        _, draft = await asyncio.to_thread(self._open, asked)
        rows = draft.root.fields["downstream"].opened(draft.after.get("downstream")).values()
        table = next((row for row in rows if isinstance(row, dict) and row.get("name") == asked.name), None)
        findings = await findings_on(
            _entry(draft, LinkConfig, table, msg("name: there is no such link")), self._hub
        )
        return {"items": [{**one, "text": draft.redactor.message(one["text"])} for one in findings]}

    async def _list_models(self, asked: catalog.StagedEntry) -> Json:
        return await self._ask_provider("list_models", asked)

    async def _test_model(self, asked: catalog.StagedModel) -> Json:
        return await self._ask_provider("try_model", asked, asked.model)

    async def _ask_provider(self, question: str, asked: catalog.StagedEntry, *more: str) -> Json:
        _, draft = await asyncio.to_thread(self._open, asked)
        table = draft.root.fields["providers"].opened(draft.after.get("providers")).get(asked.name)
        config = _entry(draft, ProviderConfig, table, msg("name: there is no such provider"))
        module = await asyncio.to_thread(importlib.import_module, "onebot_hub.settings.providers")
        try:
            answer: Json = await getattr(module, question)(asked.name, config, *more)
        except OperationError as error:
            raise OperationError(draft.redactor.message(text_of(error)), error.code) from None
        return answer


def _nothing_saved(problem: str) -> str:
    return msg("{problem}. Nothing was saved", problem=problem)


def _entry(draft: Draft, model: type[Model], table: Any, missing: str) -> Model:
    """Validate one link or provider alone, so that it can be tried while the rest is unfinished."""
    if table is None:
        raise OperationError(missing, "not_found", "name")
    found = draft.validated(model, table)
    if isinstance(found, list):
        raise OperationError(found[0].message)
    return found


def _rewrite(snapshot: Snapshot, draft: Draft) -> tuple[Config, str]:
    if snapshot.version == NO_FILE:
        raise OperationError(
            msg("this hub runs without a config file. Write one with `onebot-hub init`"), "not_saved"
        )
    if isinstance(draft.outcome, list):
        raise OperationError(_nothing_saved(draft.outcome[0].message))
    try:
        text = rewritten(snapshot.text, draft.changes())
        if draft.validated(Config, tomllib.loads(text.removeprefix("\ufeff"))) == draft.outcome:
            return draft.outcome, text
    except (ValueError, LookupError):
        pass
    raise OperationError(
        msg("the way this table is written cannot be edited safely. Change it in the file"), "not_saved"
    )
