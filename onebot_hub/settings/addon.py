"""Answers the settings operations. The hub keeps no draft: each call brings its edits."""

import asyncio
import contextlib
import tomllib
from collections.abc import AsyncIterator, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

from agent.providers.config import ProviderConfig
from hub.addons.addon import Handling, handle
from hub.addons.in_relay import RelayAddon, RelayContext
from hub.config import LinkConfig
from hub.operations import OPERATOR, Caller, OperationError
from observe.routes.spec import Preview
from onebot_hub.config import Config
from onebot_hub.reload import LiveConfig
from onebot_hub.settings import spec
from onebot_hub.settings.draft import Draft
from onebot_hub.settings.file import ConfigFile, Snapshot
from onebot_hub.settings.form import Form
from onebot_hub.settings.links import findings_on
from onebot_hub.settings.preview import edits_in, preview
from storage.atomic import DraftFile
from storage.toml_edit import rewritten
from storage.translatable import msg, text_of

Model = TypeVar("Model", bound=BaseModel)

NO_FILE = "no file"
"""The version of a hub that was started without one, such as the demo."""


class Settings(RelayAddon[spec.NoTables]):
    def __init__(self, ctx: RelayContext, config: spec.NoTables) -> None:
        super().__init__(ctx, config)
        self._live = ctx.part(LiveConfig)
        self._file = ConfigFile(self._live.path)
        self._saving = asyncio.Lock()

    def handlers(self) -> Iterable[Handling]:
        return (
            handle(spec.SETTINGS, lambda caller, asked: asyncio.to_thread(self._describe, asked)),
            handle(spec.SAVE, self._save),
            handle(spec.RULES_PREVIEW, self._preview),
            handle(spec.LINK_TEST, self._test_link),
            handle(spec.PROVIDER_MODELS, self._list_models),
            handle(spec.PROVIDER_TEST, self._test_model),
        )

    def _open(self, asked: spec.Staged) -> tuple[Snapshot, Draft]:
        if self._file.path.exists():
            snapshot = self._file.read()
        else:
            snapshot = Snapshot("", self._live.current.model_dump(exclude_defaults=True), NO_FILE)
        if asked.edits and not asked.version:
            text = msg("version: missing. Give the one that `settings` returned")
            raise OperationError(text, field="version")
        if asked.version and asked.version != snapshot.version:
            raise self._file.changed()
        return snapshot, Draft(snapshot.document, asked.edits)

    def _describe(self, asked: spec.Staged) -> spec.SettingsTree:
        snapshot, draft = self._open(asked)
        file = "" if snapshot.version == NO_FILE else str(self._file.path)
        return Form(draft, self._live.current.language).tree(file, snapshot.version)

    async def _save(self, caller: Caller, asked: spec.Staged) -> spec.Saved:
        async with self._saving:
            snapshot, draft = await asyncio.to_thread(self._open, asked)
            if not draft.changes():
                return {"diff": []}
            config, text = await asyncio.to_thread(_rewrite, snapshot, draft)
            written = await asyncio.to_thread(self._file.write_beside, text)
            try:
                await self._apply_then_save(config, written, snapshot.version, draft)
            finally:
                await asyncio.to_thread(written.discard)
            return {"diff": list(Form(draft, "en").diff())}

    async def _apply_then_save(self, config: Config, written: DraftFile, version: str, draft: Draft) -> None:
        """Apply the config and then save it, so that a file whose port is taken is never left behind."""
        running = self._live.current
        if problem := await self._live.reload(config):
            raise OperationError(_nothing_saved(draft.redactor.message(problem)), "not_saved")
        try:
            await asyncio.to_thread(self._file.replace_with, written, version)
        except OperationError:
            await self._live.reload(running)
            raise
        self._live.problem = ""

    async def _preview(self, caller: Caller, asked: spec.PreviewQuery) -> Preview:
        return await preview(self.ctx, await asyncio.to_thread(self._drafted, asked), asked)

    def _drafted(self, asked: spec.PreviewQuery) -> Config:
        if bool(asked.toml.strip()) == bool(asked.edits):
            raise OperationError(msg("toml: give the rules to try, either here or as edits"), field="toml")
        snapshot, draft = self._open(asked)
        if not asked.edits:
            draft = Draft(snapshot.document, edits_in(asked.toml, snapshot.document))
        if isinstance(draft.outcome, list):
            raise OperationError(draft.outcome[0].message)
        return draft.outcome

    async def _test_link(self, caller: Caller, asked: spec.StagedEntry) -> spec.LinkTest:
        _, draft = await asyncio.to_thread(self._open, asked)
        rows = draft.root.fields["downstream"].opened(draft.after.get("downstream")).values()
        table = next((row for row in rows if isinstance(row, dict) and row.get("name") == asked.name), None)
        link = _entry(draft, LinkConfig, table, msg("name: there is no such link"))
        findings = await findings_on(link, self.ctx, self._live.current)
        return {"items": [{**one, "text": draft.redactor.message(one["text"])} for one in findings]}

    async def _list_models(self, caller: Caller, asked: spec.StagedEntry) -> spec.ModelNames:
        async with self._provider(asked) as config:
            return await self.ctx.call(spec.LIST_MODELS, OPERATOR, name=asked.name, provider=config)

    async def _test_model(self, caller: Caller, asked: spec.StagedModel) -> spec.ModelTest:
        async with self._provider(asked) as config:
            return await self.ctx.call(
                spec.TRY_MODEL, OPERATOR, name=asked.name, provider=config, model=asked.model
            )

    @contextlib.asynccontextmanager
    async def _provider(self, asked: spec.StagedEntry) -> AsyncIterator[ProviderConfig]:
        """Yield the provider as the edits would leave it, and mask its secrets in an error of the block."""
        _, draft = await asyncio.to_thread(self._open, asked)
        table = draft.root.fields["providers"].opened(draft.after.get("providers")).get(asked.name)
        config = _entry(draft, ProviderConfig, table, msg("name: there is no such provider"))
        try:
            yield config
        except OperationError as error:
            raise OperationError(draft.redactor.message(text_of(error)), error.code) from None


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
    """Return the edited config and the file's new text, once that text is seen to mean this config."""
    if snapshot.version == NO_FILE:
        why = msg("this hub runs without a config file. Write one with `onebot-hub init`")
        raise OperationError(why, "not_saved")
    if isinstance(draft.outcome, list):
        raise OperationError(_nothing_saved(draft.outcome[0].message))
    with contextlib.suppress(ValueError, LookupError):
        text = rewritten(snapshot.text, draft.changes())
        if draft.validated(Config, tomllib.loads(text.removeprefix("\ufeff"))) == draft.outcome:
            return draft.outcome, text
    why = msg("the way this table is written cannot be edited safely. Change it in the file")
    raise OperationError(why, "not_saved")
