"""The config table and the operations of alerts."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator
from typing_extensions import TypedDict

from hub.addons.spec import Spec
from hub.addons.zoned import ZonedTables
from hub.inputs import Nothing
from hub.operations import Operation
from observe.alerts.urls import checked_url, secrets_in
from storage.section import FILE_ONLY, Section
from storage.translatable import msg

MAX_URLS = 20


class AlertsConfig(Section):
    # File-only, since some services' URLs can name a local file to send.
    urls: Annotated[list[Annotated[str, AfterValidator(checked_url)]], FILE_ONLY] = Field(
        default=[], max_length=MAX_URLS, repr=False
    )
    """Where alerts go, as Apprise URLs. Each gets every alert. Without any, there are no alerts."""
    name: str = Field(default="onebot-hub", min_length=1, max_length=50)
    """Opens each alert's title, to tell several hubs apart."""
    after_s: float = Field(default=60, ge=0)
    """How long a trouble must have lasted, in all, before its alert."""
    recovered_after_s: float = Field(default=120, ge=0)
    """How long it must stay away to be over. If it comes back sooner, that is the same episode."""
    ignore: list[str] = []
    """Codes of findings, and names of links, bots or upstreams, that never cause an alert."""
    also: list[str] = []
    """Codes of further warnings that cause one, such as `upstream_quiet`."""

    @field_validator("urls", mode="before")
    @classmethod
    def _take_one_alone(cls, urls: Any) -> Any:
        return [urls] if isinstance(urls, str) else urls


class AlertsTables(ZonedTables):
    alerts: AlertsConfig = AlertsConfig()

    @property
    def is_on(self) -> bool:
        return bool(self.alerts.urls)

    def secrets(self) -> Iterable[str]:
        return [secret for url in self.alerts.urls for secret in secrets_in(url)]


class AlertItem(TypedDict):
    id: int
    code: str
    """Of the finding with which it began."""
    subject: str
    title: str
    """The trouble in a few words. This and `text` are in the language that the hub had then."""
    text: str
    began: float
    ended: float | None
    """Null while it lasts."""
    owed: list[int]
    """The `number` of each destination that has yet to be told of it, or of its end."""


class Destination(TypedDict):
    number: int
    """Its place in `alerts.urls`, from 1."""
    scheme: str
    """What its URL starts with, such as `mailtos`. The rest is secret."""
    problem: str
    """Why the last attempt failed. Empty if it did not."""


class AlertList(TypedDict):
    items: list[AlertItem]
    """The episodes, the newest first."""
    destinations: list[Destination]


class AlertsTested(TypedDict):
    ok: bool
    """Whether every destination took the test."""
    destinations: list[Destination]


ALERTS = Operation("alerts", Nothing, AlertList, msg("The recent alerts, and whether they were delivered."))
TEST = Operation(
    "alerts_test",
    Nothing,
    AlertsTested,
    msg("Send a test to every URL in [alerts]."),
    "changes",
    errors=("conflict",),
)
SPEC = Spec(
    "alerts",
    "observe.alerts.addon:Alerts",
    summary=msg("Reports trouble by mail, webhook, DingTalk and the like."),
    config=AlertsTables,
    operations=[ALERTS, TEST],
)
