"""Shows a waiting call in QQ, and takes `/approve` and `/deny`."""

import asyncio
import math
import time
import unicodedata
from collections.abc import Callable
from functools import partial

from agent.abilities.approval.request import PendingCall, Verdict
from agent.core.chat import REMEMBERED, Shared
from hub.commands.registry import Command, Invocation
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import plain_text, quoted, text_segment
from hub.relay.action import Origin
from storage.secrets import SECRETS

MAX_SHOWN_CHARS = 1200
LATE_ANSWER_S = 30
"""For this long after a call has ended, a bare `/approve` may still be meant for it."""

_NOTICE = {
    "zh": "智能体请求批准（{chat}，来自 {askers}）：\n{call}\n超级用户在 {seconds} 秒内发送 {answers}",
    "en": "The agent asks for approval ({chat}, for {askers}):\n{call}\nSuperusers: {answers} in {seconds} s",
}
_NOT_SHOWN = {
    "zh": "这个调用太长或含有密钥，只能在检查器里或用 onebot-hub approvals 查看并批准。",
    "en": "It is too long or holds a secret. See and approve it in the inspector or by onebot-hub approvals.",
}


class ChatNotices:
    def __init__(self, shared: Shared, waiting: Callable[[], list[PendingCall]]) -> None:
        self._shared, self._waiting, self._origin = shared, waiting, Origin("hub", "hub")
        self._stored_ends = shared.relay.state.map("approval-ends", REMEMBERED)
        offset = time.monotonic() - time.time()
        self._last_ends = {key: end + offset for key, end in self._stored_ends.items()}
        """By chat, when the last call that was shown there ended or will at the latest. Monotonic."""

    def commands(self) -> list[Command]:
        return [
            Command(name, (alias,), "[code]", summary, partial(self._answer, outcome))
            for name, alias, summary, outcome in (
                ("approve", "批准", ("批准智能体的调用", "let the agent's waiting call run"), "approved"),
                ("deny", "拒绝", ("拒绝智能体的调用", "refuse the agent's waiting call"), "denied"),
            )
        ]

    async def show(self, request: PendingCall) -> None:
        # A masked call is not the exact one: what looks like a token could hide a command.
        is_plain = SECRETS.mask(request.call) == request.call
        request.is_shown_whole = is_plain and len(request.call) <= MAX_SHOWN_CHARS
        await asyncio.gather(*(self._post(request, place) for place in self._places(request)))

    def ended(self, request: PendingCall) -> None:
        for place in self._places(request):
            self._set_end(f"{request.run.chat.self_id}/{place}", 0)

    def _set_end(self, key: str, in_s: float) -> None:
        self._last_ends[key] = time.monotonic() + in_s
        self._stored_ends.put(key, time.time() + in_s)

    def _places(self, request: PendingCall) -> list[str]:
        settings, chat = self._shared.settings, request.run.chat
        privates = [f"private:{user}" for user in settings.superusers]
        where = settings.sections.approval.ask_in
        if where == "nowhere" or not privates:
            return []
        return [chat.id] if where == "chat" and (chat.is_group or chat.id in privates) else privates

    async def _post(self, request: PendingCall, place: str) -> None:
        chat = request.run.chat
        key = f"{chat.self_id}/{place}"
        request.needs_code |= time.monotonic() < self._last_ends.get(key, -math.inf) + LATE_ANSWER_S
        self._set_end(key, request.seconds_left)
        params = chat_params(place) | {"message": [text_segment(self._notice(request))]}
        cause = request.run.cause_seq if place == chat.id else None
        status, reply = await chat.account.gate.perform(self._origin, "send_msg", params, cause)
        if status == "ok":
            request.notices[place] = as_id(reply.message_id)
        else:
            problem = f"call {request.code} may not have been shown in {place}: {reply.reason or status}"
            chat.account.stream.note("approval", "agent", problem, account=chat.self_id, warn=True)

    def _notice(self, request: PendingCall) -> str:
        language, prefix = self._shared.settings.language, self._shared.commands.prefix
        verbs = ("approve", "deny") if request.is_shown_whole else ("deny",)
        return _NOTICE[language].format(
            chat=request.run.chat.id,
            askers=", ".join(request.askers[:10]),
            call=request.call if request.is_shown_whole else _NOT_SHOWN[language],
            seconds=math.ceil(request.seconds_left),
            answers=(" 或 " if language == "zh" else " or ").join(
                f"{prefix}{verb} {request.code}" for verb in verbs
            ),
        )

    async def _answer(self, outcome: str, call: Invocation) -> str:
        code = unicodedata.normalize("NFKC", plain_text(call.arguments)).strip()
        quote, place = quoted(call.event.segments), call.event.chat
        waiting = [one for one in self._waiting() if one.run.chat.self_id == call.record.account]
        if code:
            meant = [one for one in waiting if one.code == code]
        else:
            meant = [one for one in waiting if place in one.notices and quote in ("", one.notices[place])]
        if not meant:
            return call.tr(
                "没有这样的调用在等待：它可能已被处理或已过期。",
                "No such call is waiting. It may have been answered, or have expired.",
            )
        request, approves = meant[0], outcome == "approved"
        if len(meant) > 1 or (approves and request.needs_code and not (code or quote)):
            return call.tr(
                "请带上调用的编号，或引用它的那条消息。", "Give the call's code, or quote its message."
            )
        if approves and not request.is_shown_whole:
            return _NOT_SHOWN[call.language]
        request.verdict.set_result(Verdict(outcome, call.event.user))
        if approves:
            return call.tr(f"已批准 {request.code}。", f"Approved {request.code}.")
        return call.tr(f"已拒绝 {request.code}。", f"Denied {request.code}.")
