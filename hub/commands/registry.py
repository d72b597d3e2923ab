"""The one registry of chat commands, and the rules of who may give them and where."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from hub.commands.config import CommandsConfig
from hub.i18n import Language
from hub.onebot.events import Event
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import Segment, segment, text_segment, value_text
from hub.operations import Caller, OperationError
from hub.records import EventRecord, Record
from hub.relay.account import Account
from hub.relay.action import Origin
from hub.relay.relay import Relay
from storage.background import Background
from storage.folder import StorageError
from storage.log import get_logger

log = get_logger(__name__)

MAX_RUNNING = 16


@dataclass(frozen=True)
class Invocation:
    account: Account
    record: EventRecord
    arguments: list[Segment]
    """What follows the command's name."""
    language: Language
    prefix: str

    @property
    def event(self) -> Event:
        return self.record.event

    @property
    def caller(self) -> Caller:
        return Caller(self.record.account, self.event.chat, self.event.user)

    def tr(self, chinese: str, english: str) -> str:
        return chinese if self.language == "zh" else english


@dataclass(frozen=True)
class Command:
    name: str
    aliases: tuple[str, ...]
    usage: str
    summary: tuple[str, str]
    """In Chinese and in English."""
    run: Callable[[Invocation], Awaitable[str]]
    is_offered: Callable[[], bool] = lambda: True
    """While this is false the command does not exist: it is not listed, and its text is a plain message."""


class Commands:
    def __init__(self, relay: Relay, settings: Callable[[], tuple[CommandsConfig, Language]]) -> None:
        self._relay, self._settings = relay, settings
        self._commands: list[Command] = []
        self.status_lines: list[Callable[[Invocation], str]] = []
        """What other parts add to `/status`."""
        self._running = Background()
        self._origin = Origin("hub", "hub")
        self.add(Command("help", ("帮助", "?", "？"), "", ("列出命令", "list the commands"), self._help))

    @property
    def prefix(self) -> str:
        return self._settings()[0].prefix

    def __iter__(self) -> Iterator[Command]:
        return (command for command in self._commands if command.is_offered())

    def add(self, command: Command) -> None:
        self._commands.append(command)

    def __call__(self, records: list[Record]) -> None:
        config, language = self._settings()
        if not config.superusers or self._relay.config.preset == "shadow":
            return
        for record in records:
            if not isinstance(record, EventRecord) or record.event.user not in config.superusers:
                continue
            account = self._relay.accounts.get(record.link)
            # Only what a person typed in QQ: no probe, and nothing that a bot can cause.
            if account is None or record.probe or record.shown_for or record.event.is_own:
                continue
            if (found := self.parse(record.event, record.account)) is None:
                continue
            if len(self._running.tasks) >= MAX_RUNNING:
                text = f"a command got no answer: {MAX_RUNNING} others are still running"
                self._relay.stream.warn_rarely("command_skipped", record.link, text)
                continue
            command, arguments = found
            call = Invocation(account, record, arguments, language, config.prefix)
            answering = self._answer(command, call, config.max_reply_chars)
            self._running.spawn(f"the chat command {command.name}", answering)

    def parse(self, event: Event, self_id: str) -> tuple[Command, list[Segment]] | None:
        config, _ = self._settings()
        segments = _after_address(event.segments, self_id)
        if not segments or segments[0]["type"] != "text" or not event.chat.startswith(("group:", "private:")):
            return None
        text = value_text(segments[0]["data"].get("text")).lstrip()
        if not text.startswith(config.prefix) or (
            config.bypass_prefix and text.startswith(config.bypass_prefix)
        ):
            return None
        body = text.removeprefix(config.prefix)
        name = body.split(maxsplit=1)[0] if body[:1].strip() else ""
        for command in self:
            if name.lower() in (command.name, *command.aliases):
                rest = body.removeprefix(name).lstrip()
                return command, [text_segment(rest)] * bool(rest) + segments[1:]
        return None

    async def close(self) -> None:
        await self._running.close()

    async def _answer(self, command: Command, call: Invocation, max_chars: int) -> None:
        state = self._relay.state
        changes = state.changes
        try:
            text = await command.run(call)
        except Exception as error:
            # The reason can name paths and addresses, which a group has no business seeing.
            log.warning(
                f"the command {command.name} failed: {error}", exc_info=not isinstance(error, OperationError)
            )
            text = call.tr("命令没能完成，原因见 hub 的日志。", "The command failed; the hub's log says why.")
        try:
            if state.changes != changes:
                await state.saved()
        except StorageError:
            unsaved = (
                "注意：hub 现在无法保存，重启后改动会丢失。",
                "Note: the hub cannot save now, so a restart undoes changes.",
            )
            text = f"{call.tr(*unsaved)}\n{text}"
        if len(text) > max_chars:
            text = text[: max_chars - 1] + "…"
        asked = as_id(call.event.envelope.message_id)
        message = [segment("reply", id=asked)] * bool(asked) + [text_segment(text)]
        await call.account.gate.call(
            self._origin, "send_msg", chat_params(call.event.chat) | {"message": message}
        )

    async def _help(self, call: Invocation) -> str:
        lines = [call.tr("onebot-hub 的命令：", "Commands of onebot-hub:")]
        for command in self:
            aliases = f" ({command.aliases[0]})" if command.aliases and call.language == "zh" else ""
            usage = f"{call.prefix}{command.name} {command.usage}".strip()
            lines.append(f"{usage}{aliases} - {call.tr(*command.summary)}")
        return "\n".join(lines)


def _after_address(segments: list[Segment], self_id: str) -> list[Segment]:
    """Without the quote and the mention of the account that may come first."""
    quoting = False
    for index, item in enumerate(segments):
        kind, data = item["type"], item["data"]
        if kind == "reply":
            quoting = True
        elif kind == "at" and as_id(data.get("qq")) != self_id and quoting:
            quoting = False  # QQ adds a mention of the quoted author by itself
        elif not (kind == "at" and as_id(data.get("qq")) == self_id) and (
            kind != "text" or value_text(data.get("text")).strip()
        ):
            return segments[index:]
    return []
