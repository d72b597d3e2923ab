"""Turns the result of a probe or a prediction into lines."""

from collections.abc import Iterator, Sequence

from rich import get_console
from rich.text import Text

from hub.i18n import tr
from hub.onebot.classes import POSTS
from observe.operations.results import ResponseItem
from onebot_hub.terms import term
from onebot_hub.tui import look
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.safe import paragraph, plain
from onebot_hub.tui.view import heading
from probes.catalog import ProbeResponse, ProbeResult


def answers(responses: list[ResponseItem]) -> Iterator[Text]:
    """Yield the lines of recorded responses."""
    for response in sorted(responses, key=lambda response: response["bot"]):
        yield from _response(response)
    if not responses:
        yield plain(tr("No answer."), look.MUTED)


def bot_actions(result: ProbeResult) -> Iterator[Text]:
    """Yield the lines of what each bot did in a probe: first what reached QQ, then what was captured."""
    posted = result.get("posted", [])
    for row in posted:
        outcome = tr("posted to {chat}: {status}", chat=row["chat"] or "QQ", status=term(row["status"]))
        yield from _response(row, plain(outcome, f"bold {look.BAD}"), row["reason"], row["doubt"])
    shown = {row["seq"] for row in posted}
    own_chats = {bot["bot"]: bot.get("chat") for bot in result["bots"]}
    for response in sorted(result["responses"], key=lambda response: response["bot"]):
        if response["seq"] not in shown:
            is_astray = response.get("by_timing") and response["chat"] not in ("", own_chats[response["bot"]])
            held = plain(tr("held on its way to {chat}", chat=response["chat"]), look.WARN)
            yield from _response(response, held) if is_astray else _response(response)
    active = {row["bot"] for row in (*posted, *result["responses"])}
    for bot in result["bots"]:
        if bot["skipped"]:
            skipped = plain(tr("skipped: {reason}", reason=bot["skipped"]), look.WARN)
            yield dotted(look.bot(bot["bot"]), skipped)
        elif bot["bot"] not in active:
            yield dotted(look.bot(bot["bot"]), tr("silent"))


def _response(row: ResponseItem | ProbeResponse, *remarks: Text | str) -> Iterator[Text]:
    action = plain(row["action"], look.MUTED if row["action"] in POSTS else look.ACCENT)
    yield dotted(look.bot(row["bot"]), action, look.millis(row["latency_ms"]))
    if remarks:
        yield dotted(*remarks)
    yield from (paragraph(look.short_quote(row["text"]), look.BRIGHT), Text())


def caveats(result: ProbeResult, width: int) -> Iterator[Text]:
    """Yield the lines on how the probe was isolated, and what that cannot promise."""
    yield heading(tr("What this cannot promise"), width)
    yield dotted(
        plain(tr("isolation {isolation}", isolation=term(result["isolation"])), look.VIOLET),
        tr("as {user} in {chat}", user=result["user"], chat=result["chat"]),
    )
    if result.get("posted") == []:  # an older hub does not say
        yield plain(tr("Nothing was posted."), look.GOOD)
    for caveat in result["caveats"]:
        lines = plain(caveat, look.MUTED).wrap(get_console(), max(width, 20) - 2)
        yield from (plain("  " if at else "· ", look.MUTED) + line for at, line in enumerate(lines))


def outcome(result: ProbeResult, width: int) -> Iterator[Text]:
    yield heading(tr("Answers"), width)
    lines = list(bot_actions(result))
    yield from [*lines, Text()] if lines[-1] else lines
    yield from caveats(result, width)


def prediction(result: ProbeResult, width: int) -> Iterator[Text]:
    yield heading(tr("Links"), width)
    for link in result["links"]:
        if link["reaches"]:
            verdict = plain(tr("would get it"), look.GOOD)
        else:
            verdict = plain(tr("would not get it"), look.WARN)
        yield dotted(plain(link["link"], look.BRIGHT), verdict, link["why"])
    yield from (Text(), heading(tr("Likely answers"), width))
    for answer in result["answers"]:
        why = f"{term(answer['source'])}, {answer['evidence']}"
        yield dotted(look.bot(answer["bot"]), plain(answer["command"], look.BRIGHT), why)
    if not result["answers"]:
        yield plain(tr("No known command fits."), look.MUTED)
    yield from (plain(problem, look.WARN) for problem in result.get("problems", ()))


def verdict(result: ProbeResult) -> Text:
    """Return whether a message that was sent again got the same answer. After a post that is unknown."""
    if result.get("posted"):
        return plain(tr("something was posted"), f"bold {look.BAD}")
    if _gist(result["previous"]) == _gist(result["responses"]):
        return plain(tr("same answer"), look.GOOD)
    return plain(tr("different answer"), look.WARN)  # a mention in a made-up chat may be the difference


def _gist(responses: Sequence[ResponseItem | ProbeResponse]) -> list[tuple[str, str, str]]:
    return sorted(
        (one["bot"], "" if one["action"] in POSTS else one["action"], look.short_quote(one["text"]))
        for one in responses
    )
