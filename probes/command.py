"""`/probe` in QQ."""

from collections.abc import Callable, Iterator

from hub.commands.registry import Command, Invocation
from hub.madeup import is_made_up
from hub.onebot.classes import POSTS
from hub.onebot.codec import Json, as_object
from hub.onebot.message import to_cq
from hub.operations import OperationError
from observe.turns.model import STATUS_WORDS
from probes.catalog import NOT_CONNECTED
from probes.config import Isolation, without_posting
from probes.replaying import Call


def probe_command(
    ask: Call, configured: Callable[[], Isolation], disregard: Callable[[int], None]
) -> Command:
    """Make the command. `disregard` is told the number of each message that gives it."""

    async def run(call: Invocation) -> str:
        if not (text := to_cq(call.arguments)):
            return call.tr(f"用法：{call.prefix}probe <消息>", f"Usage: {call.prefix}probe <text>")
        disregard(call.record.seq)
        isolation = configured()
        try:
            result = await ask("probe", {"text": text, **_stage(call, isolation)})
        except OperationError as error:
            if error.status != 409:
                raise
            setting = f" (probe.isolation = {isolation})" * (isolation in ("link", "time"))
            return call.tr("现在没有可以探测的 bot。", "No bot can be probed right now.") + setting
        # The terms first: a long reply is cut at its end.
        return "\n".join([*_terms(result, call), *_posts(result, call), *_answers(result, call)])

    summary = (
        "看各个 bot 会怎么回答，并截下它们的回答",
        "see what bots would answer, with their answers held back",
    )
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


def _terms(result: Json, call: Invocation) -> Iterator[str]:
    yield call.tr("探针结果", "Probe") + f" ({result['isolation']})"
    if result["posted"]:
        yield call.tr(
            "注意：探测期间有内容发到了 QQ，hub 分不清它是否在回应真实消息。插件自己的状态会改变。",
            "Warning: something was posted during the probe, and the hub cannot tell whether it answers "
            "a real message. Plugins' own state does change.",
        )
    else:
        yield call.tr(
            "以下都没有发到 QQ；插件自己的状态会改变，探测结束后再发往真实会话的消息拦不住。",
            "None of this was posted; plugins' own state does change, and a later send to a real chat posts.",
        )
    shared = ", ".join(b["bot"] for b in result["bots"] if b["isolation"] == "virtual" and not b["skipped"])
    if shared:
        yield call.tr(f"{shared} 看到的是替身而不是你。", f"{shared} saw a stand-in instead of you.")


def _posts(result: Json, call: Invocation) -> Iterator[str]:
    for row in result["posted"]:
        # It may be a real answer in somebody else's chat, which a group must not read.
        is_readable = call.event.chat in (row["chat"], f"private:{call.event.user}")
        text = f": {row['text'][:100]}" if is_readable else ""
        outcome = call.tr(*STATUS_WORDS.get(row["status"], ("成功", "ok")))
        what = f"{row['bot']} {row['action']} → {row['chat'] or 'QQ'} ({outcome}){text}"
        yield call.tr("已发出：", "Posted: ") + what


def _answers(result: Json, call: Invocation) -> Iterator[str]:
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
        if not bot["skipped"]:
            yield f"{bot['bot']}: " + call.tr("没有反应", "silent")
        elif bot["skipped"] == NOT_CONNECTED:
            yield f"{bot['bot']}: " + call.tr("不在线", "offline")
        else:  # the reason can name addresses
            yield f"{bot['bot']}: " + call.tr("未能探测", "could not be probed")
