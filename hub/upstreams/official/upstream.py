"""Joins the parts into an upstream that takes OneBot actions and gives OneBot events."""

import asyncio
import re
from functools import partial

from hub.config import UpstreamConfig
from hub.onebot.codec import Json, dumps, raw
from hub.onebot.events import read_envelope
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.onebot.requests import Request, parse_request
from hub.records import Direction
from hub.relay.account import Account
from hub.upstreams.base import Upstream
from hub.upstreams.official.actions import Actions
from hub.upstreams.official.api import Api
from hub.upstreams.official.directory import Directory, kept
from hub.upstreams.official.errors import PlatformError
from hub.upstreams.official.events import MAX_KEPT_REQUESTS, Translator
from hub.upstreams.official.gateway import DELAYS_S, MEMBERS, Gateway
from hub.upstreams.official.groups import Groups
from hub.upstreams.official.http import Http
from hub.upstreams.official.intake import MAX_SEEN_EVENTS, Intake
from hub.upstreams.official.lookups import Lookups
from hub.upstreams.official.messages import Messages
from hub.upstreams.official.sending import PartlySentError, Sender
from hub.upstreams.official.token import Tokens
from hub.upstreams.official.webhook import Webhook, WebhookPorts
from hub.upstreams.official.windows import MAX_CHATS, Windows
from storage.background import Background
from storage.log import get_logger
from storage.translatable import msg, text_of

log = get_logger(__name__)

_AUTH_TOKEN = re.compile(r'(auth_token(?:=|\\u003[dD]))(?:[^"\\]|\\[^"])*')
"""A credential that the platform puts into each message event."""
_OPENID = re.compile(r"\b[0-9A-F]{32}\b", re.ASCII)


class OfficialUpstream(Upstream):
    limitations = (
        "This account is an official QQ bot. In most groups it hears only the messages that mention it. "
        "It can answer a message only a few times and for a few minutes, so prefer one message to several; "
        "speaking unprompted may be refused. "
        "User and group numbers are stand-ins, not real QQ numbers. "
        "It cannot see history from before it was listening. "
        "Group names, full member lists and kicking work only if the platform has opened them to this bot; "
        "otherwise a group's name is empty and a member list has only those who have been seen. "
        "It cannot poke, react, or send stickers, cards or forwarded bundles, "
        "and a mention may show as plain text."
    )

    def __init__(self, config: UpstreamConfig, account: Account, ports: WebhookPorts) -> None:
        self._running = False
        super().__init__(config, account)
        self._ports = ports
        self._background = Background()
        self._unanswered_bytes = 0
        state, app_id, self_id = account.state, config.app_id, config.self_id or config.app_id
        # Through `self.config`, which a reload replaces.
        self._directory = directory = Directory(state, app_id, self_id, lambda: self.config.pins)
        windows = Windows(kept(state, app_id, "windows", MAX_CHATS), lambda: self.config.windows)
        self._messages = messages = Messages(state, app_id, directory)
        requests = kept(state, app_id, "requests", MAX_KEPT_REQUESTS)
        seen = kept(state, app_id, "seen", MAX_SEEN_EVENTS)
        translator = Translator(directory, messages, windows, requests)
        self._intake = Intake(account, translator, seen, self._record)
        http = Http()
        self._api = api = Api(config, http, Tokens(config, http), self._record)
        self._gateway = None if config.listens else Gateway(api, self._intake, directory, self)
        sender = Sender(api, directory, messages, windows, lambda: self.config)
        warn = partial(account.stream.warn_rarely, "group_lookup", account.name)
        self._groups = Groups(api, directory, self._background, warn)
        self._actions = Actions(api, directory, messages, sender, requests, self._intake.emit)
        self._lookups = Lookups(directory, messages, self._groups, self._is_online)

    @property
    def config(self) -> UpstreamConfig:
        return self._config

    @config.setter
    def config(self, config: UpstreamConfig) -> None:
        self._config = config
        if self._running:
            self._follow_pins()

    @property
    def takes_actions(self) -> bool:
        """Also while the gateway is away, since actions do not travel over it."""
        return self._running

    @property
    def unsent_bytes(self) -> int:
        return self._unanswered_bytes

    def details(self) -> Json:
        intake, gateway = self._intake, self._gateway
        official = {
            "mode": "gateway" if gateway else "webhook",
            "member_events": bool(gateway.intents & MEMBERS) if gateway else None,
            "lost_sessions": gateway.lost_sessions if gateway else None,
            "duplicates": intake.duplicates,
            "unreadable_events": intake.unreadable,
            "closed_apis": sorted(self._groups.closed),
        }
        return {"official": official, "unknown_events": dict(intake.unknown)}

    def forget(self, user: str) -> None:
        self._messages.forget(user, self._directory.forget(user))

    def start(self) -> None:
        self._running = True
        self.account.identify(self._directory.self_id)
        self._follow_pins()
        self._background.supervise(f"renewing the access token of {self.name}", self._api.tokens.keep_fresh)
        if self._gateway:
            self.url = str(self._api.base)
            self._background.supervise(f"the gateway connection of {self.name}", self._gateway.run)
        else:
            webhook = Webhook(self.config.app_secret, self._intake, self)
            self.url = str(self._ports.add(self.config.address, webhook))
            self.report("listening", f"listening on {self.url} for the official platform's webhook")
            self._background.supervise(f"asking for the bot's name on {self.name}", self._learn_own_name)
        self.account.gate.upstream_ready()

    async def stop(self, reason: str) -> None:
        self._running = False
        if not self._gateway:
            self._ports.remove(self.config.address)
        await self._background.close()
        await self._api.http.aclose()
        self.account.gate.upstream_lost(reason)

    def send(self, frame: bytes) -> None:
        request, limits = parse_request(frame), self.account.config.limits
        timeout_s = limits.transfer_timeout_s if request.moves_media else limits.action_timeout_s
        self._unanswered_bytes += len(frame)
        answering = self._answer(request, self.account.loop.time() + timeout_s, len(frame))
        self._background.spawn(f"answering an action on {self.name}", answering)

    def _is_online(self) -> bool:
        """Count a listening webhook as online too, since a bot that is told "offline" may not even send."""
        return self.state == "connected" or (self.state == "listening" and not self.problem)

    def _record(self, direction: Direction, kind: str, frame: bytes) -> None:
        """Put one of the platform's own frames into the raw ledger, without the credentials in it."""
        text = _AUTH_TOKEN.sub(r"\1***", self._api.tokens.mask(frame.decode("latin-1"))).rstrip(" \t\r\n")
        # Searching the ledger for a person, and forgetting them, go by the number.
        numbers = {one: self._directory.number(one, remember=False) for one in _OPENID.findall(text)}
        if numbers and text.endswith("}"):
            text = f'{text[:-1]},"hub_numbers":{dumps(numbers).decode()}}}'
        self.account.record_frame(self.name, direction, f"official.{kind}", text.encode("latin-1"))

    def _follow_pins(self) -> None:
        for openid, old, new in self._directory.numbers.follow_pins():
            text = (
                f"pins: {openid} is now {new}, and was {old}. Its history, memory, quotas and plugins' data "
                f"stay under {old}. Where the config names {old}, as in whitelists and grants, write {new}"
            )
            self.account.stream.note("renumbered", self.name, text, warn=True)

    async def _answer(self, request: Request, deadline: float, size: int) -> None:
        perform = self._actions.handlers.get(request.verb, self._lookups.answer)
        try:
            reply = Reply.success(await perform(request, deadline))
        except ActionError as error:
            reply = Reply.failure(error.retcode, f"onebot-hub: {error}")
            if isinstance(error, PartlySentError):
                reply.fields["data"] = raw({"message_id": int(error.number)})
        except Exception:
            log.exception("could not handle an action", link=self.name, action=request.name)
            reply = Reply.failure(Retcode.INTERNAL, "onebot-hub: an error in the hub; see its log")
        self._unanswered_bytes -= size
        frame = reply.frame(request.echo)
        self.account.receive(frame, read_envelope(frame))

    async def _learn_own_name(self) -> None:
        """Ask for the bot's name. This also shows wrong credentials now, and not only at the first send."""
        while True:
            try:
                self._directory.met_self(await self._api.call("GET", "/users/@me"))
                break
            except PlatformError as error:
                self.report(self.state, text_of(error), is_problem=True)
            await asyncio.sleep(DELAYS_S[-1])
        if self.problem:
            self.report(self.state, msg("the platform's API can be reached again"))
