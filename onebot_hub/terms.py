"""Translates the hub's short words, such as states. Results hold them in English, for programs to compare."""

from hub.filters.language import KEYS
from hub.governing.operations import RANKS, Authored
from hub.i18n import lookup, tr, translate
from observe.alerts.spec import AlertItem, Destination
from observe.operations.results import HubStatus
from observe.turns.labels import EVIDENCE_LABELS, SILENCE_LABELS, STATUS_LABELS
from storage.translatable import Translatable, msg, msg_in

_BY_TOPIC = {
    "a peer": ("connected", "connecting", "listening", "waiting", "offline", "off"),
    "an action": ("ok", "pending", "failed", "refused", "unknown", "captured"),
    "a frame": ("sent", "dropped", "filtered", "held", "standby", "solo"),
    "a dropped frame": ("expired", "closed", "unconfirmed", "rejected", "too_deep", "preset", "answered"),
    "a full queue": ("outbox_full", "catch_up_full"),
    "a post or its file": ("unchanged", "rewritten", "blocked", "mapped", "carried"),
    "a replica": ("drained",),
    "a probe": ("auto", "link", "virtual", "time", "member", "admin", "owner"),
    "a bot's command": ("candidate", "active", "confirmed", "faded", "removed", "learned", "code"),
    "the agent in a chat": ("awake", "asleep", "quota", "observer", "assist", "only observing"),
    "a run": ("queued", "running", "waiting_approval", "spoke", "silent", "cancelled", "interrupted"),
    "its cause": ("mention", "quote", "name", "private", "chatter", "tick", "task", "relay"),
    "a task": ("due", "sending", "missed"),
    "a model call": ("answer", "compaction", "embedding"),
    "a model call for media": ("vision", "recognition", "transcription", "drawing", "speech"),
    "the worker and an addon": ("starting", "down", "on"),
    "an author": ("agent", "operator", "system", "user", "assistant"),
}
TERMS = {word for words in _BY_TOPIC.values() for word in words}
"""The catalog has each of these in the context `term`, since most of them also have other meanings."""

COUNT_HEADINGS = {
    "day": msg_in("counts", "day"),
    "account": msg_in("counts", "account"),
    "chat": msg_in("counts", "chat"),
    "bot": msg_in("counts", "bot"),
    "command": msg_in("counts", "command"),
    "user": msg_in("counts", "user"),
    "name": msg_in("counts", "name"),
    "messages": msg_in("counts", "messages"),
    "answered": msg_in("counts", "answered"),
    "posts": msg_in("counts", "posts"),
    "failed": msg_in("counts", "failed"),
}


def marked(word: str) -> str:
    """Return one of the hub's words, or a sentence that it has stored in English, marked for translation."""
    return Translatable(word, {}, "term" if word in TERMS else "")


def term(word: str) -> str:
    """Return what `marked` does, in the current language. An unknown word stays as it is."""
    return translate(marked(word))


def silence(why: str) -> str:
    """Return why a bot did not answer, in words."""
    return translate(SILENCE_LABELS.get(why, why))


def pairing(evidence: str) -> str:
    """Return why a response is taken to belong to its turn, in words."""
    paired = tr("paired by {evidence}", evidence=EVIDENCE_LABELS.get(evidence, evidence))
    return {"unprompted": "", "run": tr("sent by the run that it woke")}.get(evidence, paired)


def ending(status: str) -> str:
    """Return how an action ended, in words."""
    return translate(STATUS_LABELS.get(status, status))


def author(one: Authored | None) -> str:
    """Return who made a change, in words. None stands for the config file."""
    return f"{translate(RANKS[one['rank']])} {one['by']}".strip() if one else tr("the config")


def filter_meaning(key: str) -> str:
    """Return what a key of the filter language selects."""
    return lookup(KEYS[key]).replace("`", "")


def delivery_label(destination: Destination) -> str:
    """Return how the last message to one of the alerts' URLs fared."""
    if destination["problem"]:
        return tr("URL {number} ({scheme}) failed: {problem}", **destination)
    return tr("URL {number} ({scheme}) took the test.", **destination)


def owed_label(alert: AlertItem) -> str:
    """Return which URLs have yet to be told of an alert, or "" if none."""
    return tr("owed to URL {numbers}", numbers=", ".join(map(str, alert["owed"]))) if alert["owed"] else ""


def worker_label(status: HubStatus) -> str:
    """Return a line on the worker, or "" if it is off or the hub is too old to have one."""
    worker = status.get("worker")
    if worker is None or worker["state"] == "off":
        return ""
    state, pid = marked(worker["state"]), worker["pid"] or "-"
    return msg("Worker: {state}, pid {pid}, {count} restarts", state=state, pid=pid, count=worker["restarts"])
