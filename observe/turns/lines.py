"""Writes turns as lines of the ledger, and reads them back.

A turn is written whole at each change. For a turn with many responses that would grow with the square of
their number, so such a turn goes on in partial lines, which list only the responses that changed.
"""

from collections.abc import Iterable

import msgspec

from hub.onebot.codec import Json
from observe.turns.model import Response, Turn, TurnLine, seq_of

MAX_WHOLE_RESPONSES = 8


class PartialLine(TurnLine, gc=False):
    """A line whose `responses` are the new and changed ones. The first after a whole line has them all."""

    partial: bool = True
    removed: list[int] = []
    """The `seq` of each response that has turned out to belong to another turn."""


def line_of(turn: Turn, changes: dict[int, Response | None]) -> TurnLine:
    """Return the line that records a change. `changes` has the responses by `seq`; None is a removed one."""
    if not turn.answers or (count := len(turn.responses)) <= MAX_WHOLE_RESPONSES:
        return turn.line()
    may_follow_a_whole_line = count - len(changes) <= MAX_WHOLE_RESPONSES
    changed = sorted(filter(None, changes.values()), key=seq_of)
    line = turn.line(None if may_follow_a_whole_line else changed)
    removed = sorted(seq for seq, response in changes.items() if response is None)
    return PartialLine(**msgspec.structs.asdict(line), removed=removed)


def whole_turn(lines: Iterable[Json]) -> Json:
    """Return the turn that these lines, all of one turn, add up to.

    The result is a valid line. It keeps `partial` if the last line has it, so a changed copy can be appended
    to the ledger without losing responses from lines that were not given here.
    """
    # By number, since a clock that steps back over midnight puts later lines in an earlier file.
    ordered = sorted(lines, key=lambda line: line["seq"])
    last = ordered[-1]
    if not last.get("partial"):
        return last
    responses: dict[int, Json] = {}
    for line in ordered:
        if not line.get("partial"):
            responses.clear()
        for seq in line.get("removed", ()):
            responses.pop(seq, None)
        responses.update((response["seq"], response) for response in line["responses"])
    return last | {"responses": [responses[seq] for seq in sorted(responses)], "removed": []}
