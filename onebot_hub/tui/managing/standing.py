"""How much of its quota a chat has used."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from rich.text import Text

from agent.core.operations import AgentChat, QuotaLimits
from hub.i18n import tr
from onebot_hub.tui import look
from onebot_hub.tui.safe import plain

Measure = Literal["tokens", "cost"]
Period = Literal["day", "month"]


class Standing(NamedTuple):
    """A chat's use against its limit, in one measure and one period."""

    measure: Measure
    used: float
    limit: float
    """The limit, including `extra`, or 0 for none."""
    extra: float

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit else 0

    @property
    def colour(self) -> str:
        return look.BAD if self.share >= 1 else look.WARN if self.share >= 0.8 else ""

    def brief(self) -> Text:
        if self.measure == "cost":
            return plain(tr("cost {cost:.2f}/{limit:g}", cost=self.used, limit=self.limit), self.colour)
        used = look.count(self.used)
        return plain(f"{used}/{look.count(self.limit)}" if self.limit else used, self.colour)


def granted_measure(quota: QuotaLimits) -> Measure:
    """Return what a grant is counted in: tokens, unless only cost is limited."""
    limits_tokens = quota["tokens_per_day"] or quota["tokens_per_month"]
    return "cost" if any(quota.values()) and not limits_tokens else "tokens"


def standings(chat: AgentChat, period: Period) -> Iterator[Standing]:
    """Yield the chat's standing in tokens, and then in cost."""
    quota, used = chat["quota"], chat["today"] if period == "day" else chat["month"]
    limits: dict[Measure, float] = {
        "tokens": quota["tokens_per_day"] if period == "day" else quota["tokens_per_month"],
        "cost": quota["cost_per_day"] if period == "day" else quota["cost_per_month"],
    }
    for measure, limit in limits.items():
        extra = used["extra"] if limit and measure == granted_measure(quota) else 0
        yield Standing(measure, used[measure], limit + extra, extra)


def nearest(chat: AgentChat, period: Period) -> Standing:
    """Return the chat's standing in tokens or in cost, whichever is nearer its limit."""
    return max(standings(chat, period), key=lambda one: (bool(one.limit), one.share))
