"""The model of the whole config file: the core's keys, and the tables that the addons' specs add."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast
from urllib.parse import parse_qs, urlsplit

from pydantic import BaseModel, Field, create_model, model_validator

from hub.addons.faults import type_and_place
from hub.addons.spec import Spec, check_specs
from hub.commands.config import CommandsConfig
from hub.config import FilterSource, KeyedError, LinkConfig, RelayConfig, UpstreamConfig
from hub.filters.language import FilterError, lists_named, require_lists
from hub.filters.matching import parse_link_filter
from hub.governing.config import ListTables
from hub.i18n import Language
from hub.net.address import Address
from observe.config import AdminConfig
from onebot_hub.builtin import CORE_OPERATIONS, SPECS
from onebot_hub.third_party.spec import AddonTables, secrets_in
from storage.retention import RetentionConfig
from storage.secrets import SECRETS
from storage.section import FILE_ONLY, Section
from storage.translatable import msg, text_of

RESTART_KEYS = ("data_dir", "log_format", "admin.url")

_TABLE_ORDER = (
    *RelayConfig.model_fields,
    *("providers", "agent", "vision", "anime", "bundles", "hearing", "stickers", "imagegen", "tts", "memory"),
    *("cross", "recall", "knowledge", "mcp", "skills", "read_url", "shell", "approval", "code"),
    *("data_dir", "language", "log_format", "admin", "upstream", "downstream", "rules", "commands"),
    *("retention", "backfill", "media", "probe"),
)
"""The order in which forms and the manual show the tables. One that is not named here comes after these."""


class CoreConfig(RelayConfig):
    """The keys of the file that no addon owns."""

    data_dir: Annotated[str, FILE_ONLY] = Field(default="data", min_length=1)
    """Holds all state. Relative to the config file."""
    language: Language = "zh"
    """What the hub speaks in QQ and in the inspector: `zh` or `en`."""
    log_format: Annotated[Literal["text", "json"], FILE_ONLY] = "text"
    """How `hub.log` and the console are written: `text`, or `json` for one object a line."""
    admin: Annotated[AdminConfig, FILE_ONLY] = AdminConfig()
    upstream: list[UpstreamConfig] = Field(min_length=1)
    downstream: list[LinkConfig] = []
    commands: CommandsConfig = CommandsConfig()
    retention: RetentionConfig = RetentionConfig()
    addons: Annotated[AddonTables, FILE_ONLY] = {}
    """The third-party addons to run, each as `[addons.NAME]` with its own keys. `enabled = false` keeps one
    off, and `in_relay = true` runs it in the relay's process, which it can then hold up."""

    def secrets(self) -> Iterator[str]:
        """Yield every token and key in the file."""
        for spec in SPECS:
            yield from spec.config.of(self).secrets()
        yield self.admin.token
        for table in self.addons.values():
            yield from secrets_in(table)
        yield from (link.secret for link in self.downstream)
        yield from (upstream.app_secret for upstream in self.upstream)
        for _, endpoint in self._endpoints():
            yield endpoint.token
            if endpoint.url:
                yield endpoint.address.query_token
                yield from parse_qs(urlsplit(endpoint.url).query).get("token", ())  # as some bots take it

    def register_secrets(self) -> None:
        """Have this config's secrets masked at every exit of the process."""
        names = [endpoint.name for _, endpoint in self._endpoints()]
        SECRETS.add(self.secrets(), names + [link.bot_name for link in self.downstream])

    def listeners(self) -> Iterator[tuple[str, str, Address]]:
        """Yield each listener's key in the file, its type and its address."""
        for key, endpoint in self._endpoints():
            if endpoint.listens and getattr(endpoint, "enabled", True):
                yield f"{key}.url", endpoint.type, endpoint.address
        yield "admin.url", "admin", self.admin.address

    def filters(self) -> Iterator[tuple[str, str]]:
        """Yield each filter in the file, after its key."""
        return _filters_in(self, "")

    def _endpoints(self) -> list[tuple[str, UpstreamConfig | LinkConfig]]:
        tables: dict[str, Sequence[UpstreamConfig | LinkConfig]] = {
            "upstream": self.upstream,
            "downstream": self.downstream,
        }
        return [(f"{table}[{n}]", row) for table, rows in tables.items() for n, row in enumerate(rows, 1)]

    @model_validator(mode="before")
    @classmethod
    def _name_upstreams(cls, document: Any) -> Any:
        rows = document.get("upstream") if isinstance(document, dict) else None
        if not isinstance(rows, list):
            return document
        named = [
            {"name": f"upstream{n}", **row} if n > 1 and isinstance(row, dict) else row
            for n, row in enumerate(rows, 1)
        ]
        return {**document, "upstream": named}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        seen: dict[str, str] = {}
        for key, endpoint in self._endpoints():
            if seen.setdefault(endpoint.name, key) != key:
                raise KeyedError(
                    f"{key}.name",
                    msg(
                        "duplicate name {name}: {other} has it too. Rename one; "
                        "links of one program share `bot` instead",
                        name=repr(endpoint.name),
                        other=seen[endpoint.name],
                    ),
                )
        app_ids = [upstream.app_id for upstream in self.upstream]
        for number, app_id in enumerate(app_ids, 1):
            if app_id and app_id in app_ids[: number - 1]:
                cure = msg("another upstream is the same bot. Remove one")
                raise KeyedError(f"upstream[{number}].app_id", cure)
        names = [upstream.name for upstream in self.upstream]
        for number, link in enumerate(self.downstream, 1):
            if link.upstream not in names and (link.upstream is not None or len(names) > 1):
                cure = msg("set it to one of: {names}", names=", ".join(names))
                raise KeyedError(f"downstream[{number}].upstream", cure)
        return self

    @model_validator(mode="after")
    def _check_lists(self) -> Self:
        for key, source in self.filters():
            try:
                require_lists(lists_named(parse_link_filter(source)), ListTables.of(self).lists)
            except FilterError as error:
                raise KeyedError(key, text_of(error)) from None
        return self

    @model_validator(mode="after")
    def _check_addons(self) -> Self:
        """Try every hook of each addon's tables, so that a config on which one raises is never used."""
        for spec in SPECS:
            tables = spec.config.of(self)
            try:
                tables.check(SPECS)
                _ = tables.is_on, list(tables.secrets())
            except KeyedError:
                raise
            except Exception as error:
                # The error's message is left out, since this config's secrets are not masked yet.
                problem = type_and_place(error)
                text = msg("the addon {name} failed: {error}", name=spec.name, error=problem)
                raise KeyedError(next(iter(tables.owned()), ""), text) from None
        return self

    @model_validator(mode="after")
    def _check_addresses(self) -> Self:
        listeners = list(self.listeners())
        for index, (key, kind, address) in enumerate(listeners):
            for other_key, other_kind, other in listeners[:index]:
                if address.endpoint != other.endpoint:
                    continue
                if kind != other_kind and address.port:
                    cure = msg(
                        "port {port} is in use by {other} ({type}). Choose another",
                        port=address.port,
                        other=other_key,
                        type=other_kind,
                    )
                    raise KeyedError(key, cure)
                if kind == other_kind and address.path == other.path:
                    cure = msg("{other} is the same address. Choose another path or port", other=other_key)
                    raise KeyedError(key, cure)
        own = {address.endpoint: key for key, _, address in listeners}
        for key, endpoint in self._endpoints():
            dials = endpoint.type in ("ws-dial", "http-post") and getattr(endpoint, "enabled", True)
            if dials and endpoint.address.endpoint in own:
                listener = own[endpoint.address.endpoint]
                cure = msg(
                    "this is the hub's own port, {listener}. Give the other program's", listener=listener
                )
                raise KeyedError(f"{key}.url", cure)
        return self


def _filters_in(value: object, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, FilterSource):
        yield key.removeprefix("."), value
    elif isinstance(value, BaseModel | dict):
        for name, item in dict(value).items():
            yield from _filters_in(item, f"{key}.{name}")
    elif isinstance(value, list) and value and type(value[0]) is not str:  # a list of numbers can be long
        for number, item in enumerate(value, 1):
            yield from _filters_in(item, f"{key}[{number}]")


def _with_tables_of(specs: Sequence[Spec]) -> type[CoreConfig]:
    """Return the model of the whole file. Raises LoadError if the specs contradict each other."""
    tables: dict[str, Any] = {
        name: (info.annotation, info) for spec in specs for name, info in spec.config.owned().items()
    }
    core_tables = CoreConfig.model_fields
    check_specs(specs, core_tables, (operation.name for operation in CORE_OPERATIONS))
    # A model's fields stand in the order in which its last base names them.
    order: dict[str, Any] = {name: Any for name in _TABLE_ORDER if name in tables or name in core_tables}
    bases: tuple[Any, ...] = (CoreConfig, create_model("Order", __base__=Section, **order))
    return cast(type[CoreConfig], create_model("Config", __base__=bases, **tables))


if TYPE_CHECKING:
    Config = CoreConfig  # an addon's tables are read through its own view: `MemoryTables.of(config)`
else:
    Config = _with_tables_of(SPECS)
