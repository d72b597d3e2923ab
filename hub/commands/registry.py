"""The one registry of chat commands, and the rules of who may give them and where."""

from collections import deque
from collections.abc import Callable

from hub.action import Origin
from hub.commands.admins import admin_rank
from hub.commands.command import Command, CommandList, Invocation, answer_of
from hub.commands.config import CommandsConfig
from hub.facts import AccountInfo, LinkInfo
from hub.i18n import Language
from hub.onebot.events import Event
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import Segment, segment, text_segment, value_text
from hub.onebot.opening import after_address
from hub.operations import Rank
from hub.records import EventRecord, Record
from hub.relay.account import Account
from hub.relay.relay import Relay
from storage.background import Background
from storage.translatable import msg

MAX_RUNNING = 16
ADMIN_COMMANDS_PER_MINUTE = 20
"""In one group. Anyone can found a group, and must not be able to make the account flood it."""
SAME_MESSAGE_S = 10


class Commands(CommandList):
    """Holds the chat commands. As a subscriber of the stream, it answers those who may give them."""

    def __init__(self, relay: Relay, settings: Callable[[], tuple[CommandsConfig, Language]]) -> None:
        self._relay, self._settings = relay, settings
        super().__init__()
        self.lets_admin: Callable[[EventRecord, str], bool] | None = None
        """Tells whether the group's admin who wrote a message may use the command of this name."""
        self._running = Background()
        self._recent: deque[Invocation] = deque(maxlen=1000)
        self._origin = Origin("hub", "hub")
        self.add(Command("help", ("帮助", "?", "？"), "", msg("list the commands"), self._help))

    def __call__(self, records: list[Record]) -> None:
        config, language = self._settings()
        if not (config.superusers or self.lets_admin) or not self._relay.preset.hub_posts:
            return
        for record in records:
            if not isinstance(record, EventRecord) or (rank := self._rank_of(record.event, config)) is None:
                continue
            account = self._relay.accounts.get(record.link)
            # Only what a person typed in QQ: no probe, and nothing that a bot can cause.
            if account is None or record.probe or record.shown_for or record.event.is_own:
                continue
            if (found := self.parse(record.event, record.account)) is None:
                continue
            command, arguments = found
            call = Invocation(
                describe_account(account), record, arguments, language, config.prefix, command, rank
            )
            record.is_command = self._may_use(call, command)
            if not record.is_command or self._has_run_elsewhere(call):
                continue
            if record.recovered:
                text = "a command was not run: it was typed while the hub was not connected"
                account.record_note(record.link, "command_skipped", text, [record.seq])
                continue
            if len(self._running.tasks) >= MAX_RUNNING:
                text = f"a command got no answer: {MAX_RUNNING} others are still running"
                self._relay.stream.warn_rarely("command_skipped", record.link, text)
                continue
            if self._is_flooding(call):
                text = f"a command got no answer: the admins of {record.event.chat} give too many"
                self._relay.stream.warn_rarely("command_skipped", record.link, text)
                continue
            self._recent.append(call)
            answering = self._answer(account, command, call, config.max_reply_chars)
            self._running.spawn(f"the chat command {command.name}", answering)

    def parse(self, event: Event, self_id: str) -> tuple[Command, list[Segment]] | None:
        """Return the command that a message gives and its arguments, whoever typed it, or None."""
        config, _ = self._settings()
        segments = after_address(event.segments, self_id)
        if not segments or segments[0]["type"] != "text" or not event.chat.startswith(("group:", "private:")):
            return None
        text = value_text(segments[0]["data"].get("text")).lstrip()
        is_bypassed = config.bypass_prefix and text.startswith(config.bypass_prefix)
        if is_bypassed or not text.startswith(config.prefix):
            return None
        body = text.removeprefix(config.prefix)
        name = body.split(maxsplit=1)[0] if body[:1].strip() else ""
        for command in self:
            if name.lower() in command.names:
                rest = body.removeprefix(name).lstrip()
                return command, [text_segment(rest), *segments[1:]] if rest else segments[1:]
        return None

    async def close(self) -> None:
        """Cancel the commands that are still running."""
        await self._running.close()

    def _rank_of(self, event: Event, config: CommandsConfig) -> Rank | None:
        if event.user in config.superusers:
            return Rank.SUPERUSER
        rank = admin_rank(event) if self.lets_admin else None
        # Another of the hub's accounts can be an admin, and a bot could be made to speak for it.
        if rank and any(account.self_id == event.user for account in self._relay.accounts.values()):
            return None
        return rank

    def _may_use(self, call: Invocation, command: Command) -> bool:
        return call.rank is Rank.SUPERUSER or bool(
            self.lets_admin and self.lets_admin(call.record, command.name)
        )

    def _lately(self, call: Invocation, seconds: float) -> list[Invocation]:
        """Return the commands that were run in the same chat in the time before this one."""
        since, chat = call.record.tick - seconds, call.event.chat
        return [one for one in self._recent if one.record.tick > since and one.event.chat == chat]

    def _has_run_elsewhere(self, call: Invocation) -> bool:
        if not call.command.is_for_all_accounts or call.is_private:
            return False
        return any(
            one.record.account != call.record.account
            and (one.event.user, one.event.text) == (call.event.user, call.event.text)
            for one in self._lately(call, SAME_MESSAGE_S)
        )

    def _is_flooding(self, call: Invocation) -> bool:
        by_admins = sum(one.rank < Rank.SUPERUSER for one in self._lately(call, 60))
        return call.rank < Rank.SUPERUSER and by_admins >= ADMIN_COMMANDS_PER_MINUTE

    async def _answer(self, account: Account, command: Command, call: Invocation, max_chars: int) -> None:
        text = await answer_of(command, call, self._relay.state)
        if len(text) > max_chars:
            text = text[: max_chars - 1] + "…"
        asked = as_id(call.event.envelope.message_id)
        message = [segment("reply", id=asked), text_segment(text)] if asked else [text_segment(text)]
        await account.gate.call(self._origin, "send_msg", chat_params(call.event.chat) | {"message": message})

    async def _help(self, call: Invocation) -> str:
        heading, usages, lines = call.tr("Commands of onebot-hub:"), [], []
        for command in filter(lambda one: self._may_use(call, one), self):
            aliases = f" ({command.aliases[0]})" if command.aliases and call.language == "zh" else ""
            usage = f"{call.prefix}{command.name} {command.usage}".strip()
            lines.append(f"{usage}{aliases} - {call.translate(command.summary)}")
            usages.append(usage + aliases)
        whole = "\n".join([heading, *lines])
        # Without their summaries, rather than with the last commands cut off.
        return whole if len(whole) <= self._settings()[0].max_reply_chars else "\n".join([heading, *usages])


def describe_account(account: Account) -> AccountInfo:
    """Return a snapshot of the account, its upstream and its links."""
    upstream = account.upstream
    links = tuple(
        LinkInfo(link.name, link.bot, link.config.type, link.state, link.carries_events)
        for link in account.links.values()
    )
    if upstream is None:
        return AccountInfo(account.name, account.self_id, links=links)
    is_online = upstream.takes_actions and account.qq_online is not False
    return AccountInfo(
        account.name,
        account.self_id,
        upstream.config.type,
        upstream.state,
        is_online,
        upstream.limitations,
        links,
    )
