"""The parts of the config file that the agent owns."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, field_validator, model_validator

from agent.providers.config import ProviderConfig
from hub.config import Id, KeyedError, qq_number
from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS, class_of
from storage.section import Section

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
    """Asked when the first cannot answer."""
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
    """For its clock, quotas and tasks, such as `Asia/Shanghai`. Defaults to the system's."""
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

    def rows(self) -> Iterator[tuple[str, str, ChatRow]]:
        """Each row with its key in the file and its chat."""
        for kind, rows in (("group", self.groups), ("private", self.privates)):
            for number, row in enumerate(rows, 1):
                yield f"agent.{kind}s[{number}]", f"{kind}:{row.id}", row

    def check_against(self, providers: Mapping[str, ProviderConfig], upstreams: list[str]) -> None:
        """What only the whole file can tell."""
        named = [("agent.model", self.model), ("agent.fallback_model", self.fallback_model)]
        for key, model in named + [("agent.models", model) for model in self.models]:
            check_model(key, model, providers)
        seen = set()
        for key, chat, row in self.rows():
            upstream, model = row.upstream or self.upstream or upstreams[0], row.model or self.model
            check_model(f"{key}.model", row.model or "", providers)
            if upstream not in upstreams:
                raise KeyedError(
                    f"{key if row.upstream else 'agent'}.upstream",
                    f"set it to one of: {', '.join(upstreams)}",
                )
            if (upstream, chat) in seen:
                raise KeyedError(key, f"{chat} is listed twice. Keep one row")
            if not model and (row.mode or self.mode) != "observer":
                raise KeyedError("agent.model", 'missing. Name one, such as "deepseek/deepseek-flash"')
            if row.permission and row.permission not in self.presets:
                raise KeyedError(f"{key}.permission", f"set it to one of: {', '.join(self.presets)}")
            for used in filter(None, (model, self.fallback_model)):
                if (row.quota.cost_per_day or row.quota.cost_per_month) and not has_price(used, providers):
                    raise KeyedError(
                        f"{key}.quota", f"a cost quota needs the price of {used} in its provider's `prices`"
                    )
            seen.add((upstream, chat))

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        try:
            if name:
                ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError('not a time zone. Write it like "Asia/Shanghai"') from None
        return name

    @model_validator(mode="after")
    def _check_permissions(self) -> Self:
        if self.permission not in self.presets:
            raise KeyedError("permission", f"set it to one of: {', '.join(self.presets)}")
        for name, actions in self.permissions.items():
            for action in actions:
                if class_of(action) not in ("send", "manage") or action in MESSAGE_SENDS | FORWARD_SENDS:
                    raise KeyedError(
                        f"permissions.{name}",
                        f"{action} cannot be given to the agent. List known actions of the classes send and "
                        "manage; messages and files go through its reply tool",
                    )
        return self


def check_model(key: str, model: str, providers: Mapping[str, ProviderConfig]) -> None:
    provider, _, name = model.partition("/")
    if model and not name:
        raise KeyedError(key, 'write it as provider/model, such as "deepseek/deepseek-flash"')
    if model and provider not in providers:
        raise KeyedError(key, f"there is no [providers.{provider}] table. Add one with base_url and api_key")


def has_price(model: str, providers: Mapping[str, ProviderConfig]) -> bool:
    provider, _, name = model.partition("/")
    return provider in providers and name in providers[provider].prices
