"""Finds what a link's filter keeps out although its author may not expect it. These are only warnings."""

from collections.abc import Iterator
from functools import cache, partial

from hub.filters.kinds import EVENT_KINDS, is_part_of
from hub.filters.language import Filter, Term, folded, signed_terms
from hub.filters.matching import evaluate
from hub.filters.texts import EMPTY_MESSAGE
from hub.onebot.faces import FACE_NAMES
from hub.onebot.message import segment
from hub.onebot.reading import read_notice, read_segments

_ABOUT_THE_ACCOUNT = ("request.friend", "request.group.invite", "notice.bot_offline")
_SEGMENTS = "image record video reply forward json file music location contact dice rps poke redbag miniapp"


def cautions(tree: Filter, is_confined: bool) -> Iterator[str]:
    """Yield the warnings for a link's filter. A confined link is meant to miss what is outside its chats."""
    if not is_confined and all(_is_lost_by_chat(tree, kind) for kind in _ABOUT_THE_ACCOUNT):
        yield (
            "it keeps out friend requests, invitations to other groups and bot_offline, which come from none "
            "of its chats. If this bot handles them, add: or kind:request.friend,request.group.invite,"
            "bot_offline. If not, say so by adding: -kind:request.friend"
        )
    for term, is_negated in signed_terms(tree):
        if is_negated and (wording := _own_wording_in(term)):
            yield (
                f"-{term.source} also keeps out what the timeline shows as {wording}. "
                f'For typed text alone, write -re:"{term.values[0]}"; if it is meant, write -"{wording}"'
            )


def _is_lost_by_chat(tree: Filter, kind: str) -> bool:
    """Tell whether an event of this kind is kept out just for being in none of the chats that are named."""

    def holds(in_named_chat: bool | None, term: Term) -> bool | None:
        if term.key == "kind":
            return any(is_part_of(value, kind) for value in term.values)
        return {"chat": in_named_chat, "text": False, "re": False}.get(term.key)

    outside, anywhere = (evaluate(tree, partial(holds, known)) for known in (False, None))
    return outside is False and anywhere is not False


def _own_wording_in(term: Term) -> str:
    """Return a placeholder or a notice's wording that holds the term's word."""
    if term.key != "text":
        return ""
    found = [wording for wording in _own_wordings() if term.values[0] in folded(wording)]
    return "" if term.values[0] in map(folded, found) else next(iter(found), "")


@cache
def _own_wordings() -> list[str]:
    segments = [*map(segment, _SEGMENTS.split()), *(segment("face", id=face) for face in FACE_NAMES)]
    notices = (read_notice(kind, {"user_id": 1}, lambda user: "") for kind in EVENT_KINDS)
    return [
        EMPTY_MESSAGE,
        *(read_segments([one]) for one in segments),
        *(part for text in notices if not text.startswith("[") for part in text.split()),
    ]
