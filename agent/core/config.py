"""The tables of the config file that the agent owns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, field_validator, model_validator

from agent.providers.config import ProviderConfig
from hub.addons.spec import Borrowed, Spec, Tables
from hub.commands.config import CommandsConfig
from hub.config import Id, KeyedError, Preset, UpstreamConfig, qq_number
from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS, class_of
from storage.section import FILE_ONLY, Section
from storage.translatable import msg

Mode = Literal["observer", "assist", "active"]
ALL = "all"

_INTERACT = ["send_poke", "group_poke", "friend_poke", "send_like", "set_msg_emoji_like"]
_MODERATE = ["delete_msg", "set_group_ban", "set_group_whole_ban", "set_group_kick", "set_group_card"]
PERMISSIONS = {
    "read-only": [],
    "interact": _INTERACT,
    "moderate": [*_INTERACT, *_MODERATE, "set_essence_msg", "delete_essence_msg", "set_group_special_title"],
}


class Quota(Section):
    tokens_per_day: int = Field(default=0, ge=0)
    """Input, cached and output together. 0 is no limit."""
    tokens_per_month: int = Field(default=0, ge=0)
    """The same for a calendar month."""
    cost_per_day: float = Field(default=0, ge=0)
    """In the currency of the provider's `prices`. 0 is no limit."""
    cost_per_month: float = Field(default=0, ge=0)
    """The same for a calendar month."""

    @property
    def is_set(self) -> bool:
        return any(limit for _, limit in self)


def _number_or_all(value: Any) -> str:
    return ALL if value == ALL else qq_number(value)


class ChatRow(Section):
    id: Annotated[str, BeforeValidator(_number_or_all)]
    """The group's or the person's number, or "all" for all the others. It may stand alone in the list."""
    mode: Mode | None = None
    """Instead of `agent.mode`."""
    persona: str | None = None
    """Instead of `agent.persona`."""
    model: str | None = None
    """Instead of `agent.model`."""
    permission: str | None = None
    """Instead of `agent.permission`."""
    upstream: str | None = None
    """Instead of `agent.upstream`."""
    quota: Quota = Quota()


def _as_row(value: Any) -> Any:
    return value if isinstance(value, dict | ChatRow) else {"id": value}


Rows = Annotated[
    list[Annotated[ChatRow, BeforeValidator(_as_row)]],
    BeforeValidator(lambda rows: [ALL] if rows == ALL else rows),
]


class AgentConfig(Section):
    model: str = ""
    """As `provider/model`, where the provider is a `[providers.NAME]` table."""
    fallback_model: str = ""
    """The model that is asked when the first cannot answer."""
    models: list[str] = []
    """Further models for `/model` to list."""
    groups: Rows = []
    """The groups in which the agent may wake. With `privates` empty too, no model is ever called."""
    privates: Rows = []
    """The people with whom it may talk in private."""
    upstream: str | None = None
    """The account whose chats these are. Defaults to the first."""
    trusted_privates: list[Id] | None = None
    """Private chats that may read other chats. Defaults to `commands.superusers`."""
    mode: Mode = "assist"
    """`observer`: never wakes. `assist`: wakes when addressed. `active`: also looks in by itself."""
    persona: str = ""
    """A key of `personas.toml` in the data folder. Defaults to its first."""
    names: list[str] = []
    """It is addressed by these, besides its persona's name."""
    keywords: list[str] = []
    """A message with one of these wakes it too."""
    ignore_users: list[Id] = []
    """These never wake it. List other bots' accounts here."""
    permission: str = "read-only"
    """The write actions that it may use: `read-only`, `interact`, `moderate`, or a preset of your own."""
    permissions: dict[str, list[str]] = {}
    """Presets of your own, each a list of action names."""
    timezone: str = ""
    """Such as `Asia/Shanghai`, for all of the hub's days, quotas and tasks. Defaults to the system's."""
    grace_ms: int = Field(default=1500, ge=0)
    """How long the bots have to answer first. Not waited when none is connected."""
    batch_size: int = Field(default=10, ge=1, le=100)
    """While awake, chatter starts a run at this many messages…"""
    batch_ms: int = Field(default=20_000, ge=0)
    """…or this long after the first of them."""
    awake_ms: int = Field(default=300_000, ge=0)
    """It falls asleep after this long without a message, or after two silent runs."""
    active_tick_ms: int = Field(default=300_000, ge=100)
    """How often it looks in under `active`, if something is new."""
    max_streak: int = Field(default=60, ge=1)
    """After this many runs in a row for one who always answers within seconds, it takes them for a bot."""
    max_concurrent_runs: int = Field(default=3, ge=1)
    """Over all chats."""
    max_steps: int = Field(default=8, ge=1, le=100)
    """Model calls in one run."""
    deadline_s: float = Field(default=90, gt=0)
    """For one model call, with its retries and fallback."""
    compact_at_tokens: int = Field(default=32_000, ge=1000)
    """A transcript is summarised when a request reaches this size."""
    speak_assistant_text: bool = False
    """Post the model's plain text when it has not used the reply tool."""
    reply_max_text: int = Field(default=3, ge=1)
    """Text messages in one reply; the rest is merged into the last."""
    reply_max_images: int = Field(default=9, ge=0)
    """Pictures in one reply."""
    reply_gap_ms: int = Field(default=400, ge=0)
    """The pause between the messages of a reply."""
    quota_line: str = ""
    """Said when it is addressed and the quota is spent. Defaults to a line in `language`."""
    quota_line_cooldown_s: float = Field(default=600, ge=0)
    """That line is not repeated within this time."""
    max_tasks: int = Field(default=10, ge=0)
    """Scheduled tasks per chat."""

    @property
    def is_on(self) -> bool:
        return bool(self.groups or self.privates)

    @property
    def presets(self) -> dict[str, list[str]]:
        return PERMISSIONS | self.permissions

    @property
    def zone(self) -> tzinfo:
        from tzlocal import get_localzone  # a plain relay reads this config too, and needs no zone

        return ZoneInfo(self.timezone) if self.timezone else get_localzone()

    def rows(self) -> Iterator[tuple[str, str, ChatRow]]:
        """Yield each row, after its key in the file and its chat."""
        for kind, rows in (("group", self.groups), ("private", self.privates)):
            for number, row in enumerate(rows, 1):
                yield f"agent.{kind}s[{number}]", f"{kind}:{row.id}", row

    def check_against(self, providers: Mapping[str, ProviderConfig], upstreams: list[str]) -> None:
        """Raise KeyedError for a model, upstream or preset that the rest of the file does not have."""
        named = [("agent.model", self.model), ("agent.fallback_model", self.fallback_model)]
        for key, model in named + [("agent.models", model) for model in self.models]:
            check_model(key, model, providers)
        seen = set()
        for key, chat, row in self.rows():
            upstream, model = row.upstream or self.upstream or upstreams[0], row.model or self.model
            check_model(f"{key}.model", row.model or "", providers)
            if upstream not in upstreams:
                raise KeyedError(f"{key if row.upstream else 'agent'}.upstream", _one_of(upstreams))
            if (upstream, chat) in seen:
                raise KeyedError(key, msg("{chat} is listed twice. Keep one row", chat=chat))
            if not model and (row.mode or self.mode) != "observer":
                raise KeyedError("agent.model", msg('missing. Name one, such as "deepseek/deepseek-flash"'))
            if row.permission and row.permission not in self.presets:
                raise KeyedError(f"{key}.permission", _one_of(self.presets))
            for used in filter(None, (model, self.fallback_model)):
                if (row.quota.cost_per_day or row.quota.cost_per_month) and not has_price(used, providers):
                    raise KeyedError(
                        f"{key}.quota",
                        msg("a cost quota needs the price of {model} in its provider's `prices`", model=used),
                    )
            seen.add((upstream, chat))

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        try:
            if name:
                ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(msg('not a time zone. Write it like "Asia/Shanghai"')) from None
        return name

    @model_validator(mode="after")
    def _check_permissions(self) -> Self:
        if self.permission not in self.presets:
            raise KeyedError("permission", _one_of(self.presets))
        for name, actions in self.permissions.items():
            for action in actions:
                if class_of(action) not in ("send", "manage") or action in MESSAGE_SENDS | FORWARD_SENDS:
                    raise KeyedError(
                        f"permissions.{name}",
                        msg(
                            "{action} cannot be given to the agent. List known actions of the classes send "
                            "and manage; messages and files go through its reply tool",
                            action=action,
                        ),
                    )
        return self


# The core owns this table, since `trusted_hosts` also holds for a picture's URL in a reply.
class ReadUrlConfig(Section):
    enabled: bool = False
    """Let the agent read public web pages."""
    trusted_hosts: Annotated[list[str], FILE_ONLY] = []
    """Hosts whose pages and pictures anybody may have it fetch, on every port, though not public."""


class AgentTables(Tables):
    providers: dict[str, ProviderConfig] = {}
    agent: AgentConfig = AgentConfig()
    read_url: ReadUrlConfig = ReadUrlConfig()
    upstream: Borrowed[list[UpstreamConfig]]
    commands: Borrowed[CommandsConfig]
    preset: Borrowed[Preset]

    @property
    def is_on(self) -> bool:
        return self.agent.is_on

    def secrets(self) -> Iterator[str]:
        for provider in self.providers.values():
            yield from provider.secrets()

    def check(self, specs: Sequence[Spec]) -> None:
        self.agent.check_against(self.providers, [upstream.name for upstream in self.upstream])


def _one_of(names: Iterable[str]) -> str:
    return msg("set it to one of: {names}", names=", ".join(names))


def check_model(key: str, model: str, providers: Mapping[str, ProviderConfig]) -> None:
    """Raise KeyedError unless `model` is empty or names a provider's model."""
    provider, _, name = model.partition("/")
    if model and not name:
        raise KeyedError(key, msg('write it as provider/model, such as "deepseek/deepseek-flash"'))
    if model and provider not in providers:
        raise KeyedError(
            key, msg("there is no [providers.{name}] table. Add one with base_url and api_key", name=provider)
        )


def has_price(model: str, providers: Mapping[str, ProviderConfig]) -> bool:
    provider, _, name = model.partition("/")
    return provider in providers and name in providers[provider].prices
