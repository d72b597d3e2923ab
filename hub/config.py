"""The parts of the config file that the relay owns."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from hub.filters.matching import parse_link_filter
from hub.net.address import Address, is_loopback
from hub.net.failures import diagnose
from hub.net.tls import CaFileError, tls_context
from hub.onebot.classes import CLASS_OF, CLASSES, verb_of
from hub.onebot.paths import FilePath
from storage.section import FILE_ONLY, Section
from storage.translatable import msg, msg_in, text_of

Preset = Literal["relay", "solo", "shadow", "bridge", "fabric"]
MAX_OPENING = 200


def qq_number(value: Any) -> str:
    text = str(value).strip()
    if not text.isdecimal() or not 0 < int(text) < 2**63:
        raise ValueError(msg("must be a QQ number, such as 10001"))
    return str(int(text))


def checked_token(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        cure = msg("may hold only ASCII letters, digits and punctuation, since it travels in a header")
        raise ValueError(cure)
    return value.strip()


def _name(value: str) -> str:
    if not value or len(value) > 40 or not all(one.isalnum() or one in "_-." for one in value):
        raise ValueError(msg("must be 1 to 40 letters, digits, dots, dashes or underscores"))
    if value in ("hub", "operator", "agent"):
        raise ValueError(
            msg(
                "{value!r} is what the ledgers call a part of the hub itself. Choose another name",
                value=value,
            )
        )
    return value


def _opening(value: str) -> str:
    text = value.lstrip()
    if not 0 < len(text) <= MAX_OPENING:
        raise ValueError(msg("must be 1 to {most} characters, and not just spaces", most=MAX_OPENING))
    return text


class FilterSource(str):
    """The text of a filter in the config. By this type the config finds the lists that it must have."""


def _filter(source: str) -> str:
    parse_link_filter(source)
    return FilterSource(source)


FilterText = Annotated[str, AfterValidator(_filter)]
Id = Annotated[str, BeforeValidator(qq_number)]
Token = Annotated[str, AfterValidator(checked_token)]
Name = Annotated[str, AfterValidator(_name)]
Opening = Annotated[str, AfterValidator(_opening)]
"""A prefix or a command. Spaces in front are dropped, as they are from a message."""
Aliases = dict[Opening, Annotated[str, Field(max_length=MAX_OPENING)]]


class KeyedError(ValueError):
    """A fault that involves several keys, laid at the one to change."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def check_url(url: str, kind: str, schemes: tuple[str, ...], listens: bool) -> Address:
    if not url.lower().startswith(tuple(f"{scheme}://" for scheme in schemes)):
        wanted, *others = (f"{scheme}://" for scheme in schemes)
        for other in others:
            wanted = msg("{one} or {other}", one=wanted, other=other)
        raise KeyedError("url", msg("{kind} needs a URL that starts with {wanted}", kind=kind, wanted=wanted))
    try:
        address = Address.parse(url)
    except ValueError as error:
        raise KeyedError("url", text_of(error)) from None
    if listens and "?" in url:
        raise KeyedError("url", msg("a listener's URL has no ? part. Put the token in `token`"))
    return address


def check_platform_url(key: str, url: str) -> None:
    try:
        address = check_url(url, msg_in("url", "it"), ("https", "http"), listens=False)
    except KeyedError as error:
        raise KeyedError(key, text_of(error)) from None
    if address.scheme == "http" and not is_loopback(address.host):
        cure = msg("credentials travel to it, so it needs https:// unless it is on this machine")
        raise KeyedError(key, cure)
    if "?" in url:
        raise KeyedError(key, msg("it may not have a ? part"))


class Endpoint(Section):
    """What upstreams and links have in common."""

    type: str
    url: str = ""
    """Where the hub dials, listens or posts. A listener on any address but loopback needs a token."""
    token: Token = ""
    """The access token that both ends share."""
    ca_file: Annotated[str, FILE_ONLY] = ""
    """For `wss://` and `https://`: the whole path of a PEM file with the peer's self-signed certificate, or
    with that of its CA. It is trusted in place of the system's certificates."""

    @property
    def listens(self) -> bool:
        return self.type in ("ws-listen", "http-api") or (self.type == "official" and bool(self.url))

    @property
    def address(self) -> Address:
        return Address.parse(self.url)

    @model_validator(mode="after")
    def _check_ca_file(self) -> Self:
        if not self.ca_file or self.type == "sandbox":
            return self
        if not Path(self.ca_file).is_absolute():
            raise KeyedError("ca_file", msg("give the file's whole path"))
        try:
            context = tls_context(self.url, self.ca_file)
        except CaFileError as error:
            raise KeyedError("ca_file", diagnose(error).text) from None
        if context is None:
            cure = msg("only a wss:// or https:// url has a certificate to check. Remove it")
            raise KeyedError("ca_file", cure)
        return self

    @model_validator(mode="after")
    def _check_endpoint(self) -> Self:
        if self.type == "official":
            return self
        if self.type == "sandbox":
            if self.url:  # unused, but left in by whoever only changes `type` to try the sandbox
                check_url(self.url, msg("an upstream"), ("ws", "wss"), listens=False)
            return self
        plain = self.type.partition("-")[0]
        schemes = (plain,) if self.listens else (plain, f"{plain}s")
        address = check_url(self.url, self.type, schemes, self.listens)
        if self.listens and not self.token and not is_loopback(address.host):
            cure = msg(
                "a listener on {host} can be reached from other machines, so it needs a token. Set one, or "
                "listen on 127.0.0.1",
                host=address.host,
            )
            raise KeyedError("token", cure)
        return self


class ReplyWindows(Section):
    """How long and how often the official platform lets a bot answer one message. It has changed before."""

    group_s: float = Field(default=300, gt=0)
    """How long a group message can be answered."""
    group_replies: int = Field(default=5, gt=0)
    """How many answers one group message allows."""
    private_s: float = Field(default=3600, gt=0)
    """How long a private message can be answered."""
    private_replies: int = Field(default=4, gt=0)
    """How many answers one private message allows."""


OFFICIAL_RULE_KEYS = (
    "windows",
    "active_messages",
    "markdown",
    "captions",
    "pins",
    "file_dirs",
    "local_hosts",
)
"""These take effect without a new connection."""
_OFFICIAL_KEYS = ("app_id", "app_secret", "api_url", "token_url", "sandbox", *OFFICIAL_RULE_KEYS)


class UpstreamConfig(Endpoint):
    name: Name = "upstream"
    """What links and logs call this account."""
    type: Literal["ws-listen", "ws-dial", "sandbox", "official"]
    """`ws-listen`: the implementation dials the hub. `ws-dial`: the hub dials it. `sandbox`: no QQ at all.
    `official`: the [QQ official bot platform](../guide/official-platform.md), by its gateway, or by a
    webhook on `url`."""
    self_id: Id | None = None
    """Accept only this account. Bots can then connect before the implementation has.
    For `official`: the number that bots know the account by, in place of `app_id`."""
    max_action_mib: float = Field(default=50, gt=0, le=1024)
    """A larger action fails alone. NapCat would drop the whole connection at 50 MiB."""
    app_id: Token = ""
    """`official` only: the bot's AppID."""
    app_secret: Token = Field(default="", repr=False)
    """`official` only: the bot's AppSecret."""
    api_url: str = ""
    """`official` only: the platform's API. Defaults to `https://api.bot.qq.com`."""
    token_url: str = "https://api.bot.qq.com/app/getAppAccessToken"
    """`official` only: where access tokens come from. A bare host gets the usual path."""
    sandbox: bool = False
    """`official` only: make `api_url` default to the platform's sandbox, which only test chats reach."""
    windows: ReplyWindows = ReplyWindows()
    active_messages: bool = True
    """`official` only: with no reply window left, try an active message. With false the send fails."""
    markdown: bool = False
    """`official` only: send texts that have an `at` as markdown, the one form in which it notifies."""
    captions: bool = True
    """`official` only: send a picture and the text beside it as one message, which saves a reply."""
    pins: dict[str, Id] = {}
    """`official` only: openids of users or groups, each with the real QQ number that bots should see."""
    file_dirs: Annotated[list[str], FILE_ONLY] = []
    """`official` only: absolute folders whose files bots may send by path. Pictures, voice and video
    need no entry."""
    local_hosts: Annotated[list[str], FILE_ONLY] = []
    """`official` only: hosts that the platform cannot reach, whose media URLs the hub downloads itself."""

    @model_validator(mode="before")
    @classmethod
    def _default_url(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.get("type") == "ws-listen":
            return {"url": "ws://127.0.0.1:8765/onebot/v11/ws", **table}
        return table

    @model_validator(mode="after")
    def _check_official(self) -> Self:
        if self.type != "official":
            for key in _OFFICIAL_KEYS:
                if getattr(self, key) != type(self).model_fields[key].default:
                    cure = msg('only type = "official" has this key, and this is "{type}"', type=self.type)
                    raise KeyedError(key, cure)
            return self
        for key in ("app_id", "app_secret"):
            if not getattr(self, key):
                cure = msg(
                    "missing. Run `onebot-hub admin official bind`, or copy it from the platform's console"
                )
                raise KeyedError(key, cure)
        if not self.app_id.isdecimal() or not 0 < int(self.app_id) < 2**53:
            raise KeyedError("app_id", msg("must be the bot's AppID, a number such as 102000001"))
        if self.url:
            webhook = msg("the webhook (without `url`, the gateway is used)")
            check_url(self.url, webhook, ("http",), listens=True)
        if self.token:
            cure = msg("the official platform has none. Remove it; `app_secret` does its job")
            raise KeyedError("token", cure)
        if self.api_url:
            check_platform_url("api_url", self.api_url)
        check_platform_url("token_url", self.token_url)
        for openid, number in self.pins.items():
            if openid.isdecimal() and len(openid) < 20:
                cure = msg("{openid} is no openid. `onebot-hub admin official ids` lists them", openid=openid)
                raise KeyedError("pins", cure)
            if len(number) > 11 or number == (self.self_id or self.app_id):
                cure = msg("{number} must be a real QQ number, and not the bot's own", number=number)
                raise KeyedError("pins", cure)
        if not all(Path(folder).is_absolute() for folder in self.file_dirs):
            raise KeyedError("file_dirs", msg("give each folder's whole path"))
        return self


class LinkConfig(Endpoint):
    name: Name
    """What logs, ledgers and queries call this link."""
    type: Literal["ws-dial", "ws-listen", "http-api", "http-post"]
    """`ws-dial`: the hub dials. `ws-listen`: the bot dials. `http-api`: actions. `http-post`: events."""
    secret: str = ""
    """`http-post` only: signs each event. Defaults to `token`, as in NapCat."""
    bot: Name | None = None
    """Links with the same `bot` are one program. Defaults to `name`."""
    pool: Name | None = None
    """Links with the same `pool` are [replicas](../guide/pools.md) of one bot of that name, and share its
    chats between them."""
    upstream: str | None = None
    """The name of the account that this link serves. Needed when there are several."""
    enabled: bool = True
    """Set to false to keep the link in the file but not run it."""
    delivery: Literal["transparent", "replay", "synthesize"] = "transparent"
    """Each event's own bytes; readdressed to `self_id`; or rebuilt as a strictly standard event."""
    self_id: Id | None = None
    """The account that this bot is told it has. Defaults to the real one."""
    message_format: Literal["array", "string"] = "array"
    """The form of messages under `synthesize`."""
    virtualize_message_id: bool = False
    """Give this bot small positive message ids, and map them back in its actions."""
    filter: FilterText = ""
    """The events that this link gets, in the filter language. Empty is all of them."""
    aliases: Aliases = {}
    """What people type first, each with what this bot gets in its place. `""` takes a prefix away."""
    owns: list[Opening] = []
    """Commands that no other bot gets. See [Command rules](../guide/rules.md)."""
    require_prefix: list[Opening] = []
    """This bot gets only the messages that open with one of these."""
    ignore_prefix: list[Opening] = []
    """This bot gets no message that opens with one of these, unless a longer alias fits."""
    allow: list[str] | None = None
    """The classes or names of the actions that this link may use. Absent is all of them."""
    only_filtered_chats: bool = False
    """Refuse actions about chats that `filter` does not admit."""
    catch_up_s: float = Field(default=60, ge=0, le=86400)
    """How long events are kept for the bot while it is away. 0 keeps none."""
    catch_up_mib: float = Field(default=8, ge=0, le=1024)
    """How much is kept for it; the oldest go first."""
    catch_up_pace_s: float = Field(default=1, ge=0, le=20)
    """The gap between one chat's commands while the bot catches up. 0 gives it all that was kept at once."""
    max_frame_mib: float | None = Field(default=None, gt=0)
    """A larger reply becomes a failure, for bots that would drop the connection instead."""
    probe_self_id: Id | None = None
    """The account under which probes open their own connection to this bot. Made up when absent."""
    probe_only: bool = False
    """The link gets probes and nothing else, and none of its actions can change anything on QQ."""
    map_paths: dict[str, str] = {}
    """Folders as the bot names them, each with its path on the implementation's machine. See
    [Send files across machines](../guide/files.md)."""
    carry_files: Annotated[list[str] | dict[str, str], FILE_ONLY] = []
    """Folders from which the hub reads the bot's files, and sends them as base64. A table gives each folder
    as the bot names it, with its path on the hub's machine."""

    @property
    def bot_name(self) -> str:
        return self.pool or self.bot or self.name

    @property
    def carried_folders(self) -> dict[str, str]:
        folders = self.carry_files
        return folders if isinstance(folders, dict) else {folder: folder for folder in folders}

    @field_validator("map_paths", "carry_files", mode="before")
    @classmethod
    def _check_folders(cls, folders: Any) -> Any:
        folders = [folders] if isinstance(folders, str) else folders
        paths = [*folders, *folders.values()] if isinstance(folders, dict) else folders
        for path in paths if isinstance(paths, list) else [paths]:
            FilePath.of(path)
        return folders

    @model_validator(mode="after")
    def _check_carried_folders(self) -> Self:
        mapped = set(map(FilePath.of, self.map_paths))
        for folder, here in self.carried_folders.items():
            if not Path(here).is_absolute():
                cure = msg(
                    "{path} is no path of the hub's system. Give a table of the bot's folders and the hub's",
                    path=here,
                )
                raise KeyedError("carry_files", cure)
            if FilePath.of(folder) in mapped:
                raise KeyedError("carry_files", msg("{path} is in map_paths too. Keep one", path=folder))
        return self

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: str, info: ValidationInfo) -> str:
        if secret and info.data.get("type", "http-post") != "http-post":
            raise ValueError(msg("only an http-post link signs with a secret. Did you mean `token`?"))
        return secret

    @field_validator("allow")
    @classmethod
    def _check_allow(cls, entries: list[str] | None) -> list[str] | None:
        for entry in entries or ():
            # Implementations add actions of their own, so any name that looks like one passes.
            if entry not in CLASSES and entry not in CLASS_OF and ("_" not in entry or "*" in entry):
                raise ValueError(_no_such_action(entry))
        return entries and [verb_of(entry) for entry in entries]


def _no_such_action(entry: str) -> str:
    hint = msg("The classes: {classes}", classes=", ".join(CLASSES))
    if nearest := difflib.get_close_matches(entry, [*CLASSES, *CLASS_OF], 1):
        hint = msg("Did you mean {nearest!r}?", nearest=nearest[0])
    return msg("{entry!r} is neither a class nor the name of an action. {hint}", entry=entry, hint=hint)


class Limits(Section):
    action_timeout_s: float = Field(default=25, gt=0)
    """How long upstream may take to answer. Just under NoneBot's own 30 s; a bot's `_timeout` extends it."""
    transfer_timeout_s: float = Field(default=170, gt=0)
    """The same for actions that move pictures, voice, video or files."""
    upstream_wait_s: float = Field(default=5, ge=0)
    """How long an action waits for an upstream that is away."""
    dead_after_s: float = Field(default=60, gt=0)
    """A socket that is silent for this long, pings included, is closed."""
    outbox_mib: float = Field(default=64, gt=0)
    """Events queued for a connected bot that is not reading; the oldest go first."""
    pending_actions: int = Field(default=4096, gt=0)
    """Unanswered actions per link."""
    connections: int = Field(default=16, gt=0)
    """Sockets per `ws-listen` link."""


class SendBudgetConfig(Section):
    per_chat: int = Field(default=0, ge=0)
    """Posts to one chat within `window_s`, by all bots together. 0 is no limit."""
    per_account: int = Field(default=0, ge=0)
    """Posts to all chats of one account within `window_s`. 0 is no limit."""
    window_s: float = Field(default=60, gt=0)
    """The sliding window that the two limits count in."""
    max_wait_s: float = Field(default=10, ge=0)
    """How long a post queues for room before it is refused."""


class RelayConfig(Section):
    preset: Preset = "relay"
    """What the hub does with events and sends: see [Presets](../guide/limit-bots.md#presets)."""
    broadcast: bool = True
    """With false, each event goes only to the first connected bot, and the others stand by."""
    limits: Limits = Limits()
    send_budget: SendBudgetConfig = SendBudgetConfig()
