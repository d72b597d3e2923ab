"""Describes an addon without importing it. Every process imports every spec, so a spec must stay light."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Self, TypeVar, cast

from pydantic.fields import FieldInfo

from hub.operations import Operation
from storage.integrity import Row
from storage.section import Section

T = TypeVar("T")

TOOL_PREFIX = "onebot_"

_BORROWED = "borrowed"
Borrowed = Annotated[T, _BORROWED]
"""Marks a field of `Tables` that the core or another addon owns: `language: Borrowed[Language]`."""


class LoadError(Exception):
    """Addons contradict each other, as by using one name twice."""


class Tables(Section):
    """An addon's view of the config file. Each field is a top-level table or key of the file.

    The addon owns a field, which adds it to the file, unless the field is `Borrowed`.
    """

    @classmethod
    def of(cls, config: object) -> Self:
        """Return this view of a whole, validated config."""
        return cast(Self, cls.model_construct(**{name: getattr(config, name) for name in cls.model_fields}))

    @classmethod
    def owned(cls) -> dict[str, FieldInfo]:
        """Return the fields that are not borrowed."""
        return {name: info for name, info in cls.model_fields.items() if _BORROWED not in info.metadata}

    @property
    def is_on(self) -> bool:
        """Whether this config switches the addon on. All that it needs must be on too."""
        return True

    def secrets(self) -> Iterable[str]:
        """Return the values that must be masked in all that the hub writes or shows."""
        return ()

    def check(self, specs: "Sequence[Spec]") -> None:
        """Raise KeyedError if tables contradict each other. It is called whether the addon is on or off."""


class Settings(Tables):
    """A third-party addon's config. Each field is a key of its table, `[addons.NAME]`."""

    @classmethod
    def of(cls, config: Any) -> Self:
        return cast(Self, config.settings)


@dataclass(frozen=True)
class DataFile:
    """A SQLite file that an addon keeps in the data folder."""

    name: str
    """Its path inside the data folder, with forward slashes."""
    holds: str
    """What is lost with it, in words for the operator."""
    readers: Mapping[str, Callable[[Row], object]] = field(default_factory=dict)
    """By table, a function that raises ValueError or TypeError for a row with a damaged value."""
    _: KW_ONLY
    is_index: bool = False
    """The addon builds it again from the ledgers, so `doctor` and `repair` leave it alone."""
    expires: bool = False
    """Retention applies to it: while it exists, the addon is loaded for `prune` even if it is off."""


@dataclass(frozen=True, eq=False)
class Spec:
    """All that the hub knows of an addon before it imports it."""

    name: str
    path: str
    """The addon's class, as `module:Class`."""
    _: KW_ONLY
    summary: str = ""
    """What it does, in one line made by `msg`."""
    config: type[Tables] = Tables
    needs: Sequence[str] = ()
    """The addons that it extends. They come before it in the list, and it is on only while they are."""
    operations: Sequence[Operation[Any, Any]] = ()
    tools: Sequence[str] = ()
    """The only tools that it may offer a model, as `onebot_` and an operation's name. One may end in `*`."""
    files: Sequence[DataFile] = ()
    in_worker: bool = False
    """It runs in the worker, and so do the addons that need it."""
    spaces: Sequence[str] = ()
    """The spaces of the stored state that it uses, if it runs in the worker. One may end in `*`."""
    filter: str = ""
    """A link's filter. With one, `on_records` gets only the events that it admits, and no other records."""
    order: int = 0
    """Rules with a lower number run first."""
    agent_tools: Sequence[Operation[Any, Any]] = ()
    """The operations of a third-party addon that the agent may call."""
    api: int = 1
    """The lowest `API_VERSION` that a third-party addon works with."""
    home: str = ""
    """A third-party addon's folder inside the data folder. The hub sets it."""

    def names_tool(self, name: str) -> bool:
        """Return whether `tools` has this name, or a pattern that fits it."""
        return any(_covers(pattern, name) for pattern in self.tools)

    def keeps(self, space: str) -> bool:
        """Return whether `spaces` has this name, or a pattern that fits it."""
        return any(_covers(pattern, space) for pattern in self.spaces)


def by_process(specs: Sequence[Spec]) -> tuple[list[Spec], list[Spec]]:
    """Return the specs of the relay's addons, and those of the worker's."""
    in_worker: dict[str, Spec] = {}
    for spec in specs:
        if spec.in_worker or in_worker.keys() & spec.needs:
            in_worker[spec.name] = spec
    return [spec for spec in specs if spec.name not in in_worker], list(in_worker.values())


def check_specs(specs: Sequence[Spec], tables: Iterable[str], operations: Iterable[str]) -> None:
    """Raise LoadError unless the specs fit each other and the core, which has these tables and operations."""
    owners = {("table", name): "the core" for name in tables}
    owners |= {("operation", name): "the core" for name in operations}
    for spec in specs:
        for needed in spec.needs:
            if ("addon", needed) not in owners:
                raise LoadError(f"the addon {spec.name} needs {needed}, which is not listed before it")
        for kind, name in (
            ("addon", spec.name),
            *(("table", name) for name in spec.config.owned()),
            *(("operation", operation.name) for operation in spec.operations),
            *(("file", file.name) for file in spec.files),
        ):
            if (kind, name) in owners:
                raise LoadError(f"the {kind} {name} is declared by {owners[kind, name]} and by {spec.path}")
            owners[kind, name] = spec.path
    for spec in specs:
        for name in spec.config.model_fields:
            if ("table", name) not in owners:
                raise LoadError(f"the addon {spec.name} borrows the table {name}, which nobody owns")
    _check_tools(specs)


def _check_tools(specs: Sequence[Spec]) -> None:
    owners: dict[str, str] = {}
    for spec in specs:
        for name in spec.tools:
            if not name.startswith(TOOL_PREFIX):
                raise LoadError(f"the tool {name} of the addon {spec.name} must be {TOOL_PREFIX}{name}")
            for other, owner in owners.items():
                if _covers(name, other) or _covers(other, name):
                    raise LoadError(f"the tool {name} is declared by {owner} and by {spec.path}")
            owners[name] = spec.path


def _covers(pattern: str, name: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
