"""The fixed words in a turn, and how each is shown to a person."""

from typing import Literal

from storage.translatable import msg, msg_in

Evidence = Literal["quote", "mention", "trigger", "asker", "timing", "run", "unprompted"]
Silence = str
"""Why a bot did not answer: a key of SILENCE_LABELS."""

SILENCE_LABELS: dict[Silence, str] = {
    "ignored": msg("delivered and ignored"),
    "filtered": msg_in("silence", "filtered out"),
    "offline": msg_in("silence", "bot offline"),
    "dropped": msg("could not be delivered"),
    "off": msg("switched off in this chat"),
    "access": msg("kept out by [access]"),
    "expired": msg("this group has expired"),
    "command_rule": msg("withheld by a command rule"),
    "chat_rule": msg("withheld by a rule of this chat"),
    "standby": msg_in("silence", "standing by"),
    "solo": msg("not relayed under the solo preset"),
    "refused": msg("its action was refused"),
    # The rest are the agent's.
    "asleep": msg("asleep, and not addressed"),
    "observer": msg_in("silence", "only observing"),
    "answered": msg("a bot had answered"),
    "command": msg("it is a hub command"),
    "ignored_user": msg("it ignores this sender"),
    "recovered": msg("it was recovered later, and wakes no agent"),
    "shadow": msg("no model is called under the shadow preset"),
    "quota": msg("the quota is spent"),
    "loop": msg("the sender seems to be another bot"),
    "flood": msg("skipped in a flood of messages"),
    "waiting": msg("waiting for a run"),
    "running": msg("its run is under way"),
    "chose_silence": msg("read it and did not answer"),
    "run_failed": msg("its run failed"),
    "cancelled": msg("its run was cancelled"),
}
EVIDENCE_LABELS: dict[str, str] = {
    "quote": msg_in("evidence", "quote"),
    "mention": msg_in("evidence", "mention"),
    "trigger": msg_in("evidence", "learned trigger"),
    "asker": msg("names the asker"),
    "timing": msg_in("evidence", "timing alone"),
    "run": msg("woken by it"),
    "unprompted": msg_in("evidence", "unprompted"),
}
STATUS_LABELS: dict[str, str] = {
    "pending": msg_in("action status", "pending"),
    "failed": msg_in("action status", "failed"),
    "refused": msg_in("action status", "refused"),
    "unknown": msg_in("action status", "outcome unknown"),
    "captured": msg("not sent to QQ"),
}
"""By an action's status, except `ok`."""
