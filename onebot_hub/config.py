"""The config file as a whole."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast

from pydantic import Field, create_model, model_validator

from hub.addons.spec import Spec, check_specs
from hub.commands.config import CommandsConfig
from hub.config import KeyedError, LinkConfig, RelayConfig, UpstreamConfig
from hub.i18n import Language
from hub.net.address import Address
from observe.config import AdminConfig
from onebot_hub import scaffolding
from onebot_hub.builtin import CORE_OPERATIONS, SPECS
from probes.config import ProbeConfig
from storage.retention import RetentionConfig
from storage.secrets import SECRETS
from storage.section import FILE_ONLY, Section

RESTART_KEYS = ("data_dir", "log_format", "admin.url")

_TABLE_ORDER = (
    *RelayConfig.model_fields,
    *("providers", "agent", "vision", "anime", "bundles", "hearing", "stickers", "imagegen", "tts", "memory"),
    *("cross", "recall", "knowledge", "mcp", "skills", "read_url", "shell", "approval", "code"),
    *("data_dir", "language", "log_format", "admin", "upstream", "downstream", "commands", "retention"),
    *("media", "probe"),
)
"""The order in which forms and the manual show the tables. One that is not named here comes after these."""


AgentSections = scaffolding.agent_sections()


class CoreConfig(AgentSections, RelayConfig):  # type: ignore[misc,valid-type]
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
    probe: ProbeConfig = ProbeConfig()

    def secrets(self) -> Iterator[str]:
        """Yield every token and key in the file."""
        for spec in SPECS:
            yield from spec.config.of(self).secrets()
        yield self.admin.token
        yield from (link.secret for link in self.downstream)
        yield from (upstream.app_secret for upstream in self.upstream)
        yield from getattr(self, "agent_secrets", tuple)()
        for _, endpoint in self._endpoints():
            yield endpoint.token
            if endpoint.url:
                yield endpoint.address.query_token

    def register_secrets(self) -> None:
        """Have this config's secrets masked at every exit of the process."""
        names = [endpoint.name for _, endpoint in self._endpoints()]
        SECRETS.add(self.secrets(), names + [link.bot_name for link in self.downstream])

    def listeners(self) -> Iterator[tuple[str, str, Address]]:
        """Each listener's key in the file, its type and its address."""
        for key, endpoint in self._endpoints():
            if endpoint.listens and getattr(endpoint, "enabled", True):
                yield f"{key}.url", endpoint.type, endpoint.address
        yield "admin.url", "admin", self.admin.address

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
                    f"duplicate name {endpoint.name!r}: {seen[endpoint.name]} has it too. Rename one; "
                    "links of one program share `bot` instead",
                )
        app_ids = [upstream.app_id for upstream in self.upstream]
        for number, app_id in enumerate(app_ids, 1):
            if app_id and app_id in app_ids[: number - 1]:
                raise KeyedError(f"upstream[{number}].app_id", "another upstream is the same bot. Remove one")
        names = [upstream.name for upstream in self.upstream]
        for number, link in enumerate(self.downstream, 1):
            if link.upstream not in names and (link.upstream is not None or len(names) > 1):
                raise KeyedError(f"downstream[{number}].upstream", f"set it to one of: {', '.join(names)}")
        return self

    @model_validator(mode="after")
    def _check_addons(self) -> Self:
        getattr(self, "check_across_tables", list)([upstream.name for upstream in self.upstream])
        for spec in SPECS:
            spec.config.of(self).check(SPECS)
        return self

    @model_validator(mode="after")
    def _check_addresses(self) -> Self:
        listeners = list(self.listeners())
        for index, (key, kind, address) in enumerate(listeners):
            for other_key, other_kind, other in listeners[:index]:
                if address.endpoint != other.endpoint:
                    continue
                if kind != other_kind and address.port:
                    raise KeyedError(
                        key, f"port {address.port} is in use by {other_key} ({other_kind}). Choose another"
                    )
                if kind == other_kind and address.path == other.path:
                    raise KeyedError(key, f"{other_key} is the same address. Choose another path or port")
        own = {address.endpoint: key for key, _, address in listeners}
        for key, endpoint in self._endpoints():
            dials = endpoint.type in ("ws-dial", "http-post") and getattr(endpoint, "enabled", True)
            if dials and endpoint.address.endpoint in own:
                listener = own[endpoint.address.endpoint]
                raise KeyedError(
                    f"{key}.url", f"this is the hub's own port, {listener}. Give the other program's"
                )
        return self


def _with_tables_of(specs: Sequence[Spec]) -> type[CoreConfig]:
    """Return the model of the whole file. Raises LoadError if the specs contradict each other."""
    tables: dict[str, Any] = {
        name: (info.annotation, info) for spec in specs for name, info in spec.config.owned().items()
    }
    core_tables = CoreConfig.model_fields.keys() - (
        tables.keys() & {*AgentSections.model_fields, "media", "probe"}
    )
    check_specs(specs, core_tables, (operation.name for operation in CORE_OPERATIONS))
    # A model's fields stand in the order in which its last base names them.
    order: dict[str, Any] = {name: Any for name in _TABLE_ORDER if name in tables or name in core_tables}
    bases: tuple[Any, ...] = (CoreConfig, create_model("Order", __base__=Section, **order))
    return cast(type[CoreConfig], create_model("Config", __base__=bases, **tables))


if TYPE_CHECKING:
    Config = CoreConfig  # an addon's tables are read through its own view: `MemoryTables.of(config)`
else:
    Config = _with_tables_of(SPECS)
