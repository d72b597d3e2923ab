"""Builds a probe's result, with the caveats of the isolation that it got."""

from collections.abc import Iterator

from hub.madeup import without_bulk
from hub.onebot.classes import SECRET_REQUESTS
from hub.records import Note, OutcomeRecord, Record
from hub.relay.link import DROP_REASONS
from observe.ledgers.timeline import LONGEST_TEXT, read_action
from probes.catalog import ProbeResponse, ProbeResult
from probes.config import Isolation
from probes.pacing import LONGEST_STEP_S, is_answer
from probes.scene import ProbeScene
from probes.targets import MAX_RESPONSES, Observed, ProbeTarget
from storage.translatable import msg

PASSED_NOTE = "probe_passed"
"""The kind of note that marks a write which was let through in doubt."""

_ALWAYS = msg("The plugin's own state does change: counters, cool-downs, games, its database.")
_CAVEATS = {
    "link": msg(
        "A send to a real chat that comes after the probe, through the real account (NoneBot's "
        "get_bot()), would post."
    ),
    "virtual": msg("A send to some other real chat that comes after the probe would post."),
    "time": msg(
        "A send to a real chat that comes after the window would post, and one to another chat "
        "may post once this result is given. A very late answer to a real message is taken for "
        "the probe's, unless it quotes that message or names its sender."
    ),
    "off": msg("There was no isolation: the answers were really posted."),
}
_WEAKEST_FIRST: tuple[Isolation, ...] = ("off", "time", "virtual", "link")


class ProbeReport:
    """Collects one probe's result. It is subscribed to the stream while the probe runs."""

    def __init__(self, scene: ProbeScene, targets: list[ProbeTarget], remarks: list[str]) -> None:
        self._scene, self._targets, self._first_remarks = scene, targets, remarks
        self._reasons: dict[int, str] = {}

    def __call__(self, records: list[Record]) -> None:
        for record in records:
            if isinstance(record, OutcomeRecord) and record.reason:
                self._reasons[record.action.seq] = record.reason
            elif isinstance(record, Note) and record.kind == "dropped":
                self._dropped(record)

    def result(self) -> ProbeResult:
        played = [target for target in self._targets if target.step_ticks]
        used = [mode for mode in _WEAKEST_FIRST if any(target.isolation == mode for target in played)]
        responses = [self._row(target, one) for target in played for one in _responses(target)]
        posted: list[ProbeResponse] = [
            self._row(target, one) | {"bot": one.action.origin.bot, "doubt": one.doubt}
            for target in self._targets
            for one in _posted(target)
        ]
        return {
            "isolation": used[0],
            "caveats": [_ALWAYS, *(_CAVEATS[mode] for mode in used), *self._remarks(played)],
            "chat": played[0].scene.chat,
            "user": played[0].scene.user,
            "responses": sorted(responses, key=lambda response: response["seq"]),
            "posted": sorted(posted, key=lambda row: row["seq"]),
            "bots": [
                {
                    "bot": target.bot,
                    "link": target.link.name if target.link else "",
                    "chat": target.scene.chat,
                    "user": target.scene.user,
                    "isolation": target.isolation,
                    "skipped": target.skipped,
                }
                for target in self._targets
            ],
        }

    def _dropped(self, note: Note) -> None:
        """Mark a bot that never got the message as skipped, so that it does not pass for a silent one."""
        for target in self._targets:
            link = target.link
            if link and link.name == note.link and not set(note.seqs).isdisjoint(target.event_seqs):
                why = link.problem or DROP_REASONS[note.reason]
                target.skipped = target.skipped or msg("it did not take the event: {why}", why=why)

    def _remarks(self, played: list[ProbeTarget]) -> Iterator[str]:
        yield from self._first_remarks
        for target in played:
            yield from self._unexplained_writes(target)
        if replaced := [target.bot for target in played if target.scene != self._scene]:
            names = ", ".join(replaced)
            yield msg(
                "{bots} saw stand-ins for the real chat and user; only link and time can pose.", bots=names
            )
        for target in played:
            yield from _shortcomings(target)
        if any(target.hold and target.hold.overflowed for target in played):
            yield msg("The window was cut short, because probe.max_queued real events were waiting.")

    def _unexplained_writes(self, target: ProbeTarget) -> Iterator[str]:
        for bot in dict.fromkeys(one.action.origin.bot for one in _posted(target) if one.doubt):
            yield msg(
                "{bot} posted during the probe. The hub cannot tell whether the probe caused it.", bot=bot
            )
        if target.isolation != "off" and any(one.by_timing for one in _responses(target)):
            yield msg(
                "Some writes of {bot} named no message and were held because of their timing. If one was "
                "a scheduled post, it is lost.",
                bot=target.bot,
            )
        for one in target.actions[:MAX_RESPONSES]:
            if one.by_timing and not _is_within_steps(target, one) and not one.action.is_live:
                row = self._row(target, one)
                what = f"{row['action']} {row['chat']} {row['text'][:200]}"
                yield msg(
                    "Held as the second connection to {bot} opened or closed: {what}",
                    bot=target.bot,
                    what=what,
                )

    def _row(self, target: ProbeTarget, observed: Observed) -> ProbeResponse:
        action, request, scene = observed.action, observed.action.request, target.scene
        starts = [start for start in target.step_ticks if start <= observed.tick] or [observed.tick]
        text = read_action(request, lambda user: scene.name if user == scene.user else user)
        return {
            "seq": action.seq,
            "bot": target.bot,
            "action": request.verb,
            "text": text[:LONGEST_TEXT],
            "chat": action.chat,
            "step": len(starts) - 1,
            "latency_ms": round((observed.tick - starts[-1]) * 1000, 1),
            "status": action.status or "pending",
            "reason": self._reasons.get(action.seq, ""),
            "by_timing": observed.by_timing,
            "segments": [item["type"] for item in request.segments],
            "params": {} if request.verb in SECRET_REQUESTS else without_bulk(request.params),
        }


def _shortcomings(target: ProbeTarget) -> Iterator[str]:
    bot = target.bot
    if target.why_no_link:
        yield msg("{bot} was probed over its real link: {why}.", bot=bot, why=target.why_no_link)
    if max(len(target.actions), len(target.passed)) >= MAX_RESPONSES:
        yield msg("Only the first {count} actions of {bot} are shown.", count=MAX_RESPONSES, bot=bot)
    if target.was_cut_off:
        yield msg(
            "{bot} had not finished after {seconds} s. What it does next may post.",
            bot=bot,
            seconds=LONGEST_STEP_S,
        )


def _responses(target: ProbeTarget) -> list[Observed]:
    return [
        one
        for one in target.actions[:MAX_RESPONSES]
        if is_answer(one.action) and _is_within_steps(target, one)
    ]


def _is_within_steps(target: ProbeTarget, observed: Observed) -> bool:
    """Return whether the action can be an answer, and not the work of a connect or disconnect hook."""
    return observed.tick >= target.step_ticks[0] and not (observed.by_timing and observed.tick > target.ended)


def _posted(target: ProbeTarget) -> list[Observed]:
    """Return the writes that went to QQ, or are on their way, and that the probe may have caused."""
    live = [one for one in target.actions if one.action.is_live and is_answer(one.action)]
    return [one for one in (*live, *target.passed) if one.action.status not in ("captured", "refused")]
