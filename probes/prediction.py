"""Who would get an event and who would likely answer, with nothing delivered."""

import asyncio
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from hub.madeup import MadeUpMessages
from hub.onebot.codec import dumps
from hub.onebot.events import Event
from hub.onebot.message import mentioned
from hub.records import EventRecord
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.routing import choose
from observe.turns.triggers import Triggers, opening_of
from probes.catalog import NOT_CONNECTED, PredictedAnswer, PredictedLink, ProbeInput, ProbeResult
from probes.config import ANY_BOT, ProbeTables
from probes.scene import ProbeScene
from probes.source import Matcher, scan
from storage.state import StateStore
from storage.translatable import msg

_BY_PREFIX = ("on_command", "on_shell_command")
_WHY = {
    "filtered": msg("its filter does not admit it"),
    "off": msg("it is switched off in this chat"),
    "standby": msg("it stands by, since broadcast is false"),
}


async def predict(
    account: Account, bots: list[str], asked: ProbeInput, triggers: Triggers, config: ProbeTables, base: Path
) -> ProbeResult:
    """Return which links the message would reach, and which commands would answer it."""
    scene = ProbeScene.of(asked, account.self_id or "10000")
    scene.check(asked)
    event = Event(dumps(scene.event(asked, MadeUpMessages(StateStore(None).map("", 2)))))
    links = [link for link in account.links.values() if link.carries_events]
    record = EventRecord(account=account.self_id, link="probe", event=event)
    rules, code = account.relay.rules, config.code
    real = {link: rules.watching(link) for link in links if not link.config.probe_only}
    takers = choose(record, real, account.config.broadcast)
    choose(record, {link: rules.watching(link) for link in links if link not in real}, broadcast=True)
    reach = [_reach(link, link in takers, record, scene) for link in links if link.bot in bots]
    addressed = scene.self_id in mentioned(event.segments)
    is_to_me = addressed or not scene.group
    answers = list(_learned(event, addressed, triggers, bots))
    names = {link.bot for link in account.relay.links()}
    problems: list[str] = [
        msg(
            "code.scopes has folders for {name!r}, which is no bot. There are: {bots}",
            name=owner,
            bots=", ".join(sorted(names)),
        )
        for owner in code.scopes
        if owner not in (ANY_BOT, *names)
    ]
    for owner, folders in code.scopes.items():
        bot = owner if owner != ANY_BOT else bots[0] if len({link.bot for link in links}) == 1 else "?"
        for folder in folders if event.is_message and (bot in bots or bot == "?") else ():
            matchers, unread = await asyncio.to_thread(scan, base, folder)
            answers += _in_code(bot, matchers, event.text.strip(), is_to_me, code.command_start)
            problems += unread
    reached = {row["bot"] for row in reach if row["reaches"]} | {"?"}
    for answer in answers:
        answer["reached"] = answer["bot"] in reached
    return {
        "chat": scene.chat,
        "links": reach,
        "answers": answers,
        "problems": problems,
        "isolation": asked.isolation or config.probe.isolation,
    }


def _reach(link: Link, is_taker: bool, record: EventRecord, scene: ProbeScene) -> PredictedLink:
    why = ""
    if record.fates.get(link.name) == "solo":
        why = msg("under the solo preset bots get no events")
    elif link.config.probe_only:
        why = msg("it takes probes only")
    elif not is_taker:
        causes = (record.causes or {}).get(link.name, ())
        cause = next((one for one in causes if one.did == "withheld"), None)
        why = (cause and cause.reason) or _WHY[record.fates[link.name]]
        if cause and cause.rule == "filter" and not scene.is_real_chat:
            why = msg("its filter does not admit it in a made-up chat; name a real one")
    elif link.state != "connected" and (held_s := link.config.catch_up_s):
        why = msg("it is not connected; the event would wait {seconds:g} s for it", seconds=held_s)
    elif link.state != "connected":
        why = NOT_CONNECTED
    return {"link": link.name, "bot": link.bot, "reaches": not why, "why": why}


def _learned(event: Event, addressed: bool, triggers: Triggers, bots: list[str]) -> Iterator[PredictedAnswer]:
    opening = opening_of(event.text) if event.is_message else f"<{event.kind}>"
    for bot, trigger in triggers.matching(opening, addressed).items():
        if bot in bots and trigger.state not in ("removed", "faded"):
            evidence = msg(
                "{state}: answered {hits} of {seen} times",
                state=trigger.state,
                hits=trigger.hits,
                seen=trigger.seen,
            )
            if trigger.latencies:
                usual_ms = statistics.median(trigger.latencies) * 1000
                evidence = msg("{evidence}, in about {ms:.0f} ms", evidence=evidence, ms=usual_ms)
            yield {
                "bot": bot,
                "command": trigger.opening,
                "source": "learned",
                "evidence": evidence,
                "reached": True,
            }


def _in_code(
    bot: str, matchers: list[Matcher], text: str, to_me: bool, command_start: Sequence[str]
) -> Iterator[PredictedAnswer]:
    words = {matcher: matcher.matching_word(text, command_start) or "" for matcher in matchers}
    # Of the commands that a message starts with, NoneBot runs the longest only.
    longest = max((len(word) for one, word in words.items() if one.kind in _BY_PREFIX), default=0)
    for matcher, word in words.items():
        if word and (matcher.kind not in _BY_PREFIX or len(word) == longest):
            evidence = matcher.place
            if matcher.needs_mention and not to_me:
                evidence = msg("{evidence}, but only with a mention", evidence=evidence)
            if matcher.has_permission:
                evidence = msg("{evidence}, if the speaker has its permission", evidence=evidence)
            yield {
                "bot": bot,
                "command": word,
                "source": "code",
                "evidence": evidence,
                "file": str(matcher.file),
                "line": matcher.line,
                "reached": True,
            }
