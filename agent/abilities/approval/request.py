"""A call that waits for approval. It lives in memory only, so no restart leaves one that could still run."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from typing import Literal

from agent.abilities.approval.spec import WaitingCall
from agent.core.run import Run
from agent.core.tools.toolbox import Intent

# Unicode counts these as printable letters and marks, but they show nothing.
_BLANK = frozenset(map(chr, (0x34F, 0x115F, 0x1160, 0x2800, 0x3164, 0xFFA0, *range(0xFE00, 0xFE10))))


@dataclass(frozen=True)
class Decision:
    outcome: Literal["approved", "denied", "expired"]
    by: str = ""


@dataclass(eq=False)
class PendingCall:
    code: str
    run: Run
    call: str
    expires: float
    """When it expires by the wall clock, which is only shown."""
    deadline: float
    """When it expires by the monotonic clock."""
    decision: asyncio.Future[Decision]
    notices: dict[str, str] = field(default_factory=dict)
    """By the chats in which it has been shown, the id of that message."""
    is_shown_whole: bool = False
    """Its notice holds the exact call. Otherwise only the operator may approve it."""
    needs_code: bool = False
    """It came so soon after another call that a bare `/approve` could be meant for that one."""

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def askers(self) -> list[str]:
        """Everybody who had a say in its run."""
        return list(
            dict.fromkeys(line.speaker.user if line.speaker else line.address for line in self.run.batch)
        )

    def to_result(self) -> WaitingCall:
        return {
            "code": self.code,
            "run": self.run.record.id,
            "account": self.run.chat.self_id,
            "chat": self.run.chat.id,
            "askers": self.askers,
            "call": self.call,
            "expires": self.expires,
        }


def format_call(tool: str, intent: Intent) -> str:
    """Return the call as one line in which every character can be seen."""
    text = json.dumps(intent.arguments, ensure_ascii=False)  # display_json would replace half an emoji
    visible = "".join(
        one if one.isprintable() and one not in _BLANK else json.dumps(one)[1:-1] for one in text
    )
    return f"{intent.action or tool} {visible}"
