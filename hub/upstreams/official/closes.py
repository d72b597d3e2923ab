"""What to do after each way in which the gateway closes."""

from typing import Literal, NamedTuple

from storage.translatable import msg

Step = Literal["resume", "identify", "new token", "fewer intents", "stop"]

ROUTINE = 4009


class Close(NamedTuple):
    step: Step
    meaning: str
    wait_s: float = 0.0
    """At least this long before the next connection."""


# No later attempt is likely to fare better, but a bot must not stay offline for one odd close.
_DISAGREEMENT = Close(
    "identify", msg("it does not understand the hub, which may need an upgrade"), wait_s=600
)
_NO_MESSAGES = msg("the bot may not receive group and private messages. Enable them in the console")

_CLOSES = {
    ROUTINE: Close("resume", msg("the connection has aged out, as it does every half hour")),
    4008: Close("resume", msg("the hub sent too fast"), wait_s=10),
    4004: Close("new token", msg("it refused the access token")),
    **dict.fromkeys((4000, 4003, 4005, 4006, 4007), Close("identify", msg("the session is no longer valid"))),
    **dict.fromkeys(range(4900, 4914), Close("identify", msg("it had an internal error"))),
    **dict.fromkeys((4001, 4002, 4010, 4011, 4012), _DISAGREEMENT),
    **dict.fromkeys((4013, 4014), Close("fewer intents", _NO_MESSAGES)),
    4914: Close("stop", msg("the bot is not listed, so only the sandbox takes it. Set sandbox = true")),
    4915: Close("stop", msg("the bot is banned. See the platform's console")),
}


def close_for(code: int | None) -> Close:
    return _CLOSES.get(code or 0, Close("resume", msg("the connection ended")))
