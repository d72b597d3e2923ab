"""How much of its quota a chat has used."""

from typing import NamedTuple

from rich.text import Text

from hub.i18n import tr
from hub.onebot.codec import Json
from onebot_hub.tui import look
from onebot_hub.tui.safe import plain


class Standing(NamedTuple):
    measure: str
    used: float
    limit: float
    """With `extra`. 0 is no limit."""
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
        return plain(look.count(self.used) + f"/{look.count(self.limit)}" * bool(self.limit), self.colour)


def granted_measure(quota: Json) -> str:
    """What is granted on top is tokens, unless only cost is limited."""
    return (
        "cost"
        if any(quota.values()) and not (quota["tokens_per_day"] or quota["tokens_per_month"])
        else "tokens"
    )


def standings(chat: Json, period: str) -> list[Standing]:
    used, found = chat["today" if period == "day" else period], []
    for measure in ("tokens", "cost"):
        limit = chat["quota"][f"{measure}_per_{period}"]
        extra = used["extra"] if limit and measure == granted_measure(chat["quota"]) else 0
        found.append(Standing(measure, used[measure], limit + extra, extra))
    return found


def nearest(chat: Json, period: str) -> Standing:
    """Tokens or money, whichever is nearer its limit."""
    return max(standings(chat, period), key=lambda one: (bool(one.limit), one.share))
