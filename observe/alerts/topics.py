"""Picks the findings that deserve an alert, and says which of them are one trouble."""

from typing import NamedTuple

from observe.alerts.spec import AlertsConfig
from observe.health_labels import ABSENT
from observe.operations.results import FindingItem, HubStatus

WARNINGS = (
    "bot_stopped_answering",
    "posts_refused",
    "daily_posts_near",
    "disk_nearly_full",
    "quota_nearly_spent",
)
"""The warnings that cause an alert. Every error does."""

_AWAY = "away"
_AWAY_CODES = (
    *ABSENT,
    *("qq_logged_out", "heartbeats_stopped", "actions_unanswered", "no_action_socket"),
    *("bot_stalled", "events_rejected"),
)
"""One outage passes through several of these, as when QQ logs out and its implementation is restarted."""


class Topic(NamedTuple):
    """What an episode is about."""

    kind: str
    subject: str


def topic_of(code: str, subject: str) -> Topic:
    return Topic(_AWAY if code in _AWAY_CODES else code, subject)


def troubles(status: HubStatus, config: AlertsConfig) -> dict[Topic, FindingItem]:
    """Return the worst finding of each topic that deserves an alert."""
    bots = {link["name"]: link["bot"] for link in status["links"]}
    found: dict[Topic, FindingItem] = {}
    for finding in status["health"]["findings"]:
        code, subject = finding["code"], finding["subject"]
        is_wanted = finding["level"] == "error" or code in WARNINGS or code in config.also
        if is_wanted and {code, subject, bots.get(subject)}.isdisjoint(config.ignore):
            found.setdefault(topic_of(code, subject), finding)
    return found


def is_hidden(topic: Topic, status: HubStatus) -> bool:
    """Return whether the hub cannot see this topic now, so that the lack of a finding proves nothing."""
    findings = status["health"]["findings"]
    if topic.kind == _AWAY:  # a link that waits for the account, or a cause that the operator ignores
        return any(topic_of(one["code"], one["subject"]) == topic for one in findings)
    if topic.kind in ("posts_refused", "daily_posts_near"):
        return any(one["name"] == topic.subject and not one["account"] for one in status["upstreams"])
    if topic.kind == "quota_nearly_spent" and not all(one["account"] for one in status["upstreams"]):
        return True
    is_agents = topic.kind == "quota_nearly_spent" or topic.subject == "agent"
    return is_agents and any(one["code"] == "worker_down" for one in findings)
