"""Translates the hub's short words, such as states. Results hold them in English, for programs to compare."""

from hub.filters.language import KEYS
from hub.i18n import lookup, tr, translate
from observe.turns.labels import EVIDENCE_LABELS, SILENCE_LABELS, STATUS_LABELS
from storage.translatable import msg_in

_WORDS = (
    # Peers
    msg_in("term", "connected"),
    msg_in("term", "connecting"),
    msg_in("term", "listening"),
    msg_in("term", "waiting"),
    msg_in("term", "offline"),
    msg_in("term", "off"),
    # Actions and frames
    msg_in("term", "ok"),
    msg_in("term", "pending"),
    msg_in("term", "failed"),
    msg_in("term", "refused"),
    msg_in("term", "unknown"),
    msg_in("term", "captured"),
    msg_in("term", "sent"),
    msg_in("term", "dropped"),
    msg_in("term", "filtered"),
    msg_in("term", "held"),
    msg_in("term", "standby"),
    msg_in("term", "solo"),
    # Why a frame was dropped
    msg_in("term", "expired"),
    msg_in("term", "closed"),
    msg_in("term", "unconfirmed"),
    msg_in("term", "rejected"),
    msg_in("term", "too_deep"),
    msg_in("term", "outbox_full"),
    msg_in("term", "catch_up_full"),
    msg_in("term", "preset"),
    # Probes and capabilities
    msg_in("term", "auto"),
    msg_in("term", "link"),
    msg_in("term", "virtual"),
    msg_in("term", "time"),
    msg_in("term", "member"),
    msg_in("term", "admin"),
    msg_in("term", "owner"),
    msg_in("term", "candidate"),
    msg_in("term", "active"),
    msg_in("term", "confirmed"),
    msg_in("term", "faded"),
    msg_in("term", "removed"),
    msg_in("term", "learned"),
    msg_in("term", "code"),
    # The agent
    msg_in("term", "awake"),
    msg_in("term", "asleep"),
    msg_in("term", "queued"),
    msg_in("term", "running"),
    msg_in("term", "waiting_approval"),
    msg_in("term", "spoke"),
    msg_in("term", "silent"),
    msg_in("term", "cancelled"),
    msg_in("term", "interrupted"),
    msg_in("term", "quota"),
    msg_in("term", "observer"),
    msg_in("term", "assist"),
    # Why a task did not run
    msg_in("term", "only observing"),
    # What woke it
    msg_in("term", "mention"),
    msg_in("term", "quote"),
    msg_in("term", "name"),
    msg_in("term", "private"),
    msg_in("term", "chatter"),
    msg_in("term", "tick"),
    msg_in("term", "task"),
    msg_in("term", "relay"),
    # What a model was called for
    msg_in("term", "answer"),
    msg_in("term", "compaction"),
    msg_in("term", "embedding"),
    msg_in("term", "vision"),
    msg_in("term", "recognition"),
    msg_in("term", "transcription"),
    msg_in("term", "drawing"),
    msg_in("term", "speech"),
    # Who wrote something
    msg_in("term", "agent"),
    msg_in("term", "operator"),
    msg_in("term", "system"),
    msg_in("term", "user"),
    msg_in("term", "assistant"),
)
TERMS: dict[str, str] = {word: word for word in _WORDS}


def term(word: str) -> str:
    """Return one of the hub's short words in the current language. An unknown one stays as it is.

    A sentence that the hub has stored in English, such as why a task did not run, is looked up too.
    """
    return translate(TERMS[word]) if word in TERMS else lookup(word)


def silence(why: str) -> str:
    """Return why a bot did not answer, in words."""
    return translate(SILENCE_LABELS.get(why, why))


def pairing(evidence: str) -> str:
    """Return why a response is taken to belong to its turn, in words."""
    told = tr("paired by {evidence}", evidence=EVIDENCE_LABELS.get(evidence, evidence))
    return {"unprompted": "", "run": tr("sent by the run that it woke")}.get(evidence, told)


def ending(status: str) -> str:
    """Return how an action ended, in words."""
    return translate(STATUS_LABELS.get(status, status))


def filter_meaning(key: str) -> str:
    """Return what a key of the filter language selects."""
    return lookup(KEYS[key]).replace("`", "")
