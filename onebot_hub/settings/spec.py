"""Declares the addon that edits the config file. No chat and no model may call its operations."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field, JsonValue, StrictInt, StrictStr, field_validator
from typing_extensions import TypedDict

from agent.providers.config import ProviderConfig
from hub.addons.spec import Spec, Tables
from hub.operations import Access, Code, Operation
from observe.operations.catalog import Moment, Span
from observe.operations.results import FindingItem
from observe.routes.spec import Preview
from storage.encoding import encode
from storage.section import Section
from storage.translatable import msg

MAX_EDITS = 1000
MAX_ROWS = 1000
MAX_VALUE_BYTES = 20_000

Kind = Literal["table", "rows", "named", "text", "integer", "number", "boolean", "choice", "list", "any"]
"""`rows` is a list of tables, and `named` a table whose keys the user chooses."""
Step = Annotated[StrictInt, Field(ge=0, lt=MAX_ROWS)] | Annotated[StrictStr, Field(max_length=200)]


class Edit(Section):
    path: list[Step] = Field(min_length=1, max_length=8)
    value: JsonValue
    """Text is read as it would be typed. None removes the key or the entry."""

    @field_validator("value")
    @classmethod
    def _check_size(cls, value: JsonValue) -> JsonValue:
        if len(encode(value)) > MAX_VALUE_BYTES:
            raise ValueError(msg("longer than {limit} bytes. Write it in the file", limit=MAX_VALUE_BYTES))
        return value


class Staged(Section):
    edits: list[Edit] = Field(default=[], max_length=MAX_EDITS)
    """The changes, each with the `path` of a key and its new `value`."""
    version: str = ""
    """The `version` that `settings` returned before the edits were made. Required with edits."""


class StagedEntry(Staged):
    name: str
    """The name of the link or the provider, after the edits."""


class StagedModel(StagedEntry):
    model: str = Field(min_length=1, max_length=200)
    """The provider's name for the model."""


class PreviewQuery(Staged, Span):
    toml: str = Field(default="", max_length=2_000_000)
    """A whole config, or a piece to lay over the file: [[rules]] to add, or a link's name and new keys."""
    since: Moment | None = None
    """From this time: 10m, 2h, 3d, 08:30, 2026-01-31 08:30, or Unix seconds. By default 2d."""
    limit: int = Field(default=100_000, ge=1, le=1_000_000)
    """How many of the newest events are tried."""
    examples: int = Field(default=3, ge=0, le=100)
    """How many messages are shown for each change."""


class KeyFacts(TypedDict):
    """What the config models say of a key or a table."""

    name: str
    kind: Kind
    description: str
    default: str | None
    limits: str
    choices: list[str]
    is_required: bool
    is_secret: bool
    is_file_only: bool


class NewEntry(KeyFacts):
    children: list[KeyFacts]
    """The keys to ask for."""


class Node(KeyFacts):
    """A key or a table, as the edits would leave it."""

    path: list[str | int]
    key: str
    """Its name in error messages, such as `downstream[1].url`."""
    is_set: bool
    was_set: bool
    is_changed: bool
    value: NotRequired[str | None]
    """As it would be typed, with secrets masked. A table has `children` instead."""
    children: NotRequired[list["Node"]]
    entry: NotRequired[NewEntry]
    """Present if entries can be added."""


class KeyProblem(TypedDict):
    key: str
    text: str
    path: list[str | int]


class DiffLine(TypedDict):
    table: str
    name: str
    old: str | None
    new: str | None


class SettingsTree(TypedDict):
    file: str
    """Empty if the hub runs without one."""
    version: str
    root: Node
    problems: list[KeyProblem]
    diff: list[DiffLine]


class Saved(TypedDict):
    diff: list[DiffLine]


class LinkTest(TypedDict):
    items: list[FindingItem]


class ModelNames(TypedDict):
    items: list[str]


class ModelTestUsage(TypedDict):
    input: int
    cached: int
    output: int
    cost: float
    estimated: bool


class ModelTest(TypedDict):
    model: str
    latency_ms: int
    calls_tools: bool
    usage: ModelTestUsage


_PERSON = Access(models=False)
_FILE: tuple[Code, ...] = ("conflict", "not_saved")

SETTINGS = Operation(
    "settings",
    Staged,
    SettingsTree,
    msg("Every config key as the edits would leave it, with the diff and any problems."),
    access=_PERSON,
    errors=_FILE,
)
SAVE = Operation(
    "settings_save",
    Staged,
    Saved,
    msg("Write the edits to the config file, and apply it."),
    "changes",
    _PERSON,
    errors=_FILE,
)
RULES_PREVIEW = Operation(
    "rules_preview",
    PreviewQuery,
    Preview,
    msg("What rules that are not saved would have changed in recorded traffic."),
    access=_PERSON,
    errors=_FILE,
)
LINK_TEST = Operation(
    "link_test",
    StagedEntry,
    LinkTest,
    msg("Try a link, saved or not."),
    "probes",
    _PERSON,
    errors=(*_FILE, "not_found"),
)
PROVIDER_MODELS = Operation(
    "provider_models",
    StagedEntry,
    ModelNames,
    msg("List a provider's models, saved or not."),
    "probes",
    _PERSON,
    errors=(*_FILE, "not_found", "bad_gateway"),
)
PROVIDER_TEST = Operation(
    "provider_test",
    StagedModel,
    ModelTest,
    msg("Make one small model call, which is billed."),
    "probes",
    _PERSON,
    errors=PROVIDER_MODELS.errors,
)


class NoTables(Tables):
    @property
    def is_on(self) -> bool:
        """Return False, so that the addon is not loaded until one of its operations is called."""
        return False


SPEC = Spec(
    "settings",
    "onebot_hub.settings.addon:Settings",
    summary=msg("Read, try and save a running hub's settings."),
    config=NoTables,
    operations=(SETTINGS, SAVE, RULES_PREVIEW, LINK_TEST, PROVIDER_MODELS, PROVIDER_TEST),
)


class Trial(Section):
    name: str
    provider: ProviderConfig
    model: str = ""


_INTERNAL = Access(internal=True)
LIST_MODELS = Operation("trial_models", Trial, ModelNames, PROVIDER_MODELS.summary, "probes", _INTERNAL)
TRY_MODEL = Operation("trial_model", Trial, ModelTest, PROVIDER_TEST.summary, "probes", _INTERNAL)
TRIALS = Spec(
    "provider_trials",
    "onebot_hub.settings.trials:ProviderTrials",
    config=NoTables,
    operations=[LIST_MODELS, TRY_MODEL],
    in_worker=True,
)
