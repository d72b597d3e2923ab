"""What the platform's failures mean, and what an operator can do about each."""

from hub.onebot.codec import Json
from hub.onebot.replies import ActionError, Retcode
from hub.upstreams.official.values import as_count, as_text
from storage.translatable import join, msg

TOKEN_REFUSED = frozenset({11241, 11242, 11243, 11244, 11201, 40012001})
ADDRESS_REFUSED = frozenset({11298, 40023002})
WINDOW_CLOSED = frozenset({40034005, 304103, 304027, 40034128, 40034024, 40034025, 40034026, 40034027})
SEQ_USED = frozenset({40054005})
TOO_FAST = frozenset({40034100, 22009, 100001})
TOO_LONG = frozenset({40054007, 40054018})
NO_MARKDOWN = frozenset({304036, 40034127, 50056})
STALE_UPLOAD = frozenset({304080})
TRANSFER_FAILED = frozenset({850026, 850027, 40093001, 40034004, 304082, 304083})
SEND_FAILED = frozenset({50055001, 50055002})
IN_REVIEW = frozenset({304023, 304024})
NOT_OPENED = frozenset({11253})

_MEANINGS: list[tuple[frozenset[int] | set[int], str]] = [
    (
        ADDRESS_REFUSED,
        msg("this machine's public IP address is not on the bot's allowlist. Add it in the console"),
    ),
    (TOKEN_REFUSED, msg("the access token was refused. Check that api_url and token_url belong together")),
    (
        {100016},
        msg("app_id or app_secret is wrong. Copy them again, or run `onebot-hub admin official bind`"),
    ),
    ({100007, 10004}, msg("there is no such bot, or it is banned or deleted. Check app_id")),
    (NOT_OPENED, msg("the platform has not opened this API to this bot")),
    (WINDOW_CLOSED, msg("the reply window has closed")),
    (SEQ_USED, msg("that msg_seq was used already. Is another program answering as this bot?")),
    (TOO_FAST, msg("too many requests, or the quota of active messages is spent")),
    (
        {40034105},
        msg("active messages are not allowed here. In a group, switch on the bot's 主动发言 setting"),
    ),
    ({40054013}, msg("the user has switched off this bot's active messages")),
    ({40054004}, msg("the user has not added the bot as a friend")),
    ({40054002, 850018}, msg("the bot is muted")),
    ({40054003, 40034101}, msg("the bot is not in that group")),
    ({40054016}, msg("the bot is offline")),
    ({40034006}, msg("the content was refused")),
    ({40054010, 304003}, msg("a link was refused. Register its domain in the console")),
    (TOO_LONG, msg("the text is too long")),
    ({22006, 340069, 304061}, msg("this kind of message was refused")),
    (NO_MARKDOWN, msg("this bot may not send markdown")),
    ({850019}, msg("the file's format was refused")),
    ({850031}, msg("the file is too large")),
    ({40093002}, msg("today's upload volume is spent")),
    (STALE_UPLOAD, msg("the upload is no longer valid")),
    (TRANSFER_FAILED, msg("the platform could not take in the file")),
    (SEND_FAILED, msg("the platform had a passing error while sending")),
    (IN_REVIEW, msg("the message is held for review, and appears only if it passes")),
    ({40064004}, msg("it is too late: a message can be recalled for two minutes")),
    ({40062003}, msg("the bot is not permitted to. It may need to be an admin of the group")),
]


class PlatformError(ActionError):
    """The platform refused a request, or could not be asked. Its codes never become the retcode."""

    def __init__(self, reason: str, codes: frozenset[int] = frozenset(), status: int = 0) -> None:
        is_rate = status == 429 or bool(codes & TOO_FAST)
        super().__init__(Retcode.TOO_MANY if is_rate else Retcode.FAILED, reason)
        self.codes, self.status = codes, status

    def has(self, codes: frozenset[int]) -> bool:
        return bool(self.codes & codes)

    @property
    def refuses_token(self) -> bool:
        # An address that is not allowed is a 401 too, and no new token helps with that.
        return not self.has(ADDRESS_REFUSED) and (
            self.has(TOKEN_REFUSED) or (self.status == 401 and not self.codes)
        )


class OutcomeUnknownError(PlatformError):
    """The request may have been carried out."""

    def __init__(
        self, reason: str, retcode: Retcode = Retcode.UPSTREAM_LOST, codes: frozenset[int] = frozenset()
    ) -> None:
        super().__init__(reason, codes)
        self.retcode = retcode


def failure_in(status: int, body: Json) -> PlatformError | None:
    """Return an answer's error, if any. The token service fails with 200, and 201 and 202 carry errors."""
    given = [body[key] for key in ("code", "err_code") if body.get(key) not in (None, 0, "0", "")]
    if status in (200, 204) and not given:
        return None
    codes = frozenset(filter(None, map(as_count, given)))
    meaning = next((text for known, text in _MEANINGS if codes & known), "")
    facts = f"HTTP {status}"
    if codes:
        facts = msg("code {codes}, HTTP {status}", codes="/".join(map(str, sorted(codes))), status=status)
    said = as_text(body.get("message"))[:150]
    detail = join(": ", [facts, said]) if said else facts
    if codes & (IN_REVIEW | SEND_FAILED) or (not meaning and (status >= 500 or 200 < status < 300)):
        meaning = meaning or msg("the platform had an error")
        return OutcomeUnknownError(msg("{meaning} ({detail})", meaning=meaning, detail=detail), codes=codes)
    meaning = meaning or msg("the platform refused")
    return PlatformError(msg("{meaning} ({detail})", meaning=meaning, detail=detail), codes, status)
