"""The chat command `/probe`, which calls the operation and puts its result in words."""

from collections.abc import Callable, Iterator

from hub.addons.context import Context
from hub.commands.command import Command, Invocation
from hub.madeup import is_made_up
from hub.onebot.classes import POSTS
from hub.onebot.codec import Json, as_object
from hub.onebot.message import to_cq
from hub.operations import OPERATOR, OperationError
from observe.turns.labels import STATUS_LABELS
from probes.catalog import NOT_CONNECTED, PROBE, ProbeResult
from probes.config import Isolation, ProbeTables, without_posting
from storage.translatable import msg, msg_in

_SUCCEEDED = msg_in("a probe's post", "ok")
_SILENT, _OFFLINE = msg_in("a probed bot", "silent"), msg_in("a probed bot", "offline")


def probe_command(ctx: Context, disregard: Callable[[int], None]) -> Command:
    """Make the command. `disregard` is told the number of each message that gives it."""

    async def run(call: Invocation) -> str:
        if not (text := to_cq(call.arguments)):
            return call.tr("Usage: {prefix}probe <text>", prefix=call.prefix)
        disregard(call.record.seq)
        isolation = ctx.read(ProbeTables).probe.isolation
        try:
            result = await ctx.call(PROBE, OPERATOR, text=text, **_stage(call, isolation))
        except OperationError as error:
            if error.code != "conflict":
                raise
            setting = f" (probe.isolation = {isolation})" if isolation in ("link", "time") else ""
            return call.tr("No bot can be probed right now.") + setting
        # The terms first: a long reply is cut at its end.
        return "\n".join([*_terms(result, call), *_posts(result, call), *_answers(result, call)])

    summary = msg("see what bots would answer, with their answers held back")
    return Command("probe", ("探针",), "<text>", summary, run)


def _stage(call: Invocation, configured: Isolation) -> Json:
    event, role = call.event, as_object(call.event.envelope.sender).get("role")
    return {
        # Only `time` needs the real group. A made-up one is safe from late answers too.
        "chat": event.chat if configured == "time" else event.chat.partition(":")[0],
        "user": event.user,
        "nickname": event.sender_name[:60] or event.user,
        "role": role if role in ("admin", "owner") else "member",
        "isolation": without_posting(configured),
        "upstream": call.account.name,
    }


def _terms(result: ProbeResult, call: Invocation) -> Iterator[str]:
    yield call.tr("Probe ({isolation})", isolation=result["isolation"])
    if result["posted"]:
        yield call.tr(
            "Warning: something was posted during the probe, and the hub cannot tell whether it answers "
            "a real message. Plugins' own state does change."
        )
    else:
        yield call.tr(
            "None of this was posted; plugins' own state does change, and a later send to a real chat posts."
        )
    shared = ", ".join(b["bot"] for b in result["bots"] if b["isolation"] == "virtual" and not b["skipped"])
    if shared:
        yield call.tr("{bots} saw a stand-in instead of you.", bots=shared)


def _posts(result: ProbeResult, call: Invocation) -> Iterator[str]:
    for row in result["posted"]:
        # It may be a real answer in somebody else's chat, which a group must not read.
        is_readable = call.event.chat in (row["chat"], f"private:{call.event.user}")
        text = f": {row['text'][:100]}" if is_readable else ""
        outcome = call.translate(STATUS_LABELS.get(row["status"], _SUCCEEDED))
        what = f"{row['bot']} {row['action']} → {row['chat'] or 'QQ'} ({outcome}){text}"
        yield call.tr("Posted: {what}", what=what)


def _answers(result: ProbeResult, call: Invocation) -> Iterator[str]:
    for bot in result["bots"]:
        own = [response for response in result["responses"] if response["bot"] == bot["bot"]]
        for response in own:
            # What it would have sent anywhere else is not for this chat to read.
            chat = response["chat"]
            is_here = response["action"] in POSTS and chat == bot["chat"]
            target = "" if not chat or is_made_up(chat) else f" → {chat}"
            shown = response["text"] if is_here else response["action"] + target
            yield f"{bot['bot']} ({response['latency_ms']:.0f} ms): {shown}"
        if own or any(row["bot"] == bot["bot"] for row in result["posted"]):
            continue
        # Never `skipped` itself, which can name addresses.
        label = {"": _SILENT, NOT_CONNECTED: _OFFLINE}.get(bot["skipped"], msg("could not be probed"))
        yield f"{bot['bot']}: {call.translate(label)}"
